#include "mep/fitting.hpp"

#include <algorithm>

#include "mep/resizing.hpp"

namespace kernhone {
namespace {

// Twice the estimate for an empty launch.
constexpr double least_seconds = 2.4e-6;
// A short launch with more threads is a real problem, and a gain at another size would be none for it.
constexpr double token_threads = 1024;
// A size that is chosen here need not come near the limits. This one is still well beyond any L2.
constexpr Limits when_shrunk{.data = std::size_t{256} << 20, .seconds = 1};
constexpr Limits when_enlarged{.data = std::size_t{64} << 20, .seconds = 1};
constexpr double growth_step = 8;

std::string obstacle_to_resizing(const Kernel& kernel, const LaunchSketch& sketch, const Hints& hints) {
  const bool hinted = hints.grid || std::ranges::any_of(hints.arguments, [](const auto& entry) {
                        return entry.second.count || entry.second.integer.value_or(0) > 1;
                      });
  return hinted                      ? "hints set its size"
         : has_sizes(kernel, sketch) ? ""
                                     : "its grid follows none of its arguments";
}

// What a user has to choose anew. Buffers follow the integers, if there are any.
std::vector<std::string> keys_of_size(const LaunchSketch& sketch) {
  std::vector<std::string> keys = {"grid"};
  for (const auto& [path, most] : sketch.integers) {
    if (sketch.known.arguments.at(path).integer.value_or(0) > 1) {
      keys.push_back(path);
    }
  }
  const bool has_integers = keys.size() > 1;
  for (const Allocation& allocation : sketch.workload.allocations) {
    if (allocation.global < 0 && (!has_integers || sketch.known.arguments.at(allocation.name).count)) {
      keys.push_back(allocation.name);
    }
  }
  return keys;
}

double threads_of(const Workload& workload) {
  return static_cast<double>(workload.geometry.grid.volume()) *
         static_cast<double>(workload.geometry.block.volume());
}

// Where a buffer grows more slowly, a stride is compiled in, and threads would overwrite each other.
bool grew_in_step(const Completion& small, const Completion& large, double factor) {
  const std::uint64_t few = small.workload->geometry.grid.volume();
  const std::uint64_t many = large.workload->geometry.grid.volume();
  bool any = false;
  for (std::size_t i = 0; i < small.touched.size(); ++i) {
    const std::size_t before = small.touched[i].end;
    const std::size_t after = large.touched.at(i).end;
    const bool grew = before > 0 && static_cast<double>(after) >= 0.9 * factor * static_cast<double>(before);
    if (!grew && after != before && after * few != before * many) {
      return false;
    }
    any = any || grew;
  }
  return any;
}

}  // namespace

bool is_too_short(const Workload& workload) {
  return workload.seconds > 0 && workload.seconds < least_seconds && threads_of(workload) <= token_threads;
}

Fitted Fitter::fit(const LaunchSketch& sketch) const {
  Completion own = complete(kernel, sketch, snapshots, survey);
  if (!own.too_large) {
    return {.completion = own, .seconds = own.workload ? own.workload->seconds : 0};
  }
  // The launch may use only a part of its allocations.
  if (Completion used = complete(kernel, sketch_again(kernel, sketch, sketch.known), snapshots, survey);
      used.workload) {
    return {.completion = used, .seconds = used.workload->seconds};
  }
  const std::string obstacle = obstacle_to_resizing(kernel, sketch, hints);
  for (double factor = 0.5; obstacle.empty(); factor /= 2) {
    const std::optional<LaunchSketch> smaller = resized(kernel, sketch, factor);
    if (!smaller) {
      break;
    }
    if (Completion made = complete(kernel, *smaller, snapshots, survey, when_shrunk); made.workload) {
      return {made, changed_numbers(sketch, *smaller), own.obstacle,
              made.workload->seconds * threads_of(sketch.workload) / threads_of(*made.workload)};
    }
  }
  own.obstacle += "; it cannot be made smaller, as " +
                  (obstacle.empty() ? "no smaller size of its arguments runs within the limits" : obstacle);
  own.unknown = keys_of_size(sketch);
  return {.completion = own};
}

Fitted Fitter::enlarge(const LaunchSketch& sketch, const Completion& own) const {
  Fitted fitted{.reason = obstacle_to_resizing(kernel, sketch, hints)};
  fitted.reason = fitted.reason.empty() ? obstacle_to_growth(kernel, sketch) : fitted.reason;
  for (double factor = growth_step; fitted.reason.empty(); factor *= growth_step) {
    const std::optional<LaunchSketch> larger = resized(kernel, sketch, factor);
    const Completion made = larger ? complete(kernel, *larger, snapshots, survey, when_enlarged)
                                   : Completion{.obstacle = "a larger size does not fit its argument"};
    if (!made.workload || !grew_in_step(own, made, factor)) {
      fitted.reason = made.workload ? "its buffers do not grow with its arguments" : made.obstacle;
    } else if (made.workload->seconds >= least_seconds) {
      return {made, changed_numbers(sketch, *larger)};
    }
  }
  return fitted;
}

}  // namespace kernhone
