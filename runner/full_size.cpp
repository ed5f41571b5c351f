#include "runner/full_size.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runner/rejection.hpp"
#include "runner/widen.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// Of one workload.
constexpr std::size_t full_size_bytes = std::size_t{272} << 20;
// A variant may make more accesses than the original, as it does by staging data in shared memory.
constexpr double variant_allowance = 3;
constexpr double full_size_time_limit = 300;
// A right variant's sample comes to over half of the original's, by its extent or else by its count.
constexpr double suspect_share = 0.6;

class FullSize {
 public:
  FullSize(const Court& court, std::size_t workload, const Plan& plan, const Module& module)
      : court_(court),
        index_(workload),
        real_(court.job.mep.workloads[workload]),
        original_(court.cases.original(real_)),
        geometry_(court.cases.reference_geometry(real_)),
        plan_(plan),
        module_(module) {}

  std::optional<Comparison> check(const Execution& small, double& budget) {
    Arena& arena = court_.stopwatch.arena(index_);
    const std::optional<Execution> theirs = run_original(arena, Purpose::extents, "a sample");
    if (!theirs) {
      return std::nullopt;
    }
    const Execution ours = run_variant(arena, Purpose::extents);
    std::size_t bytes = 0;
    for (const Allocation& allocation : real_.allocations) {
      bytes += allocation.size;
    }
    if (theirs->accesses <= budget && ours.accesses <= variant_allowance * budget &&
        bytes <= full_size_bytes) {
      budget -= theirs->accesses;
      if (auto comparison = compare()) {
        return comparison;
      }
    }
    require_it_covers(arena, *theirs, ours, small);
    return std::nullopt;
  }

 private:
  using Purpose = RunOptions::Purpose;

  bool begin(std::string_view what) const {
    const std::string step = fmt::format("{} of the whole of {} ({})", what, real_.name, index_ + 1);
    court_.device.begin({step, full_size_time_limit});
    return !court_.job.failed_steps.contains(step);
  }

  std::optional<Execution> run(const Launch& launch, const Arena& arena, Purpose purpose,
                               std::string_view what) const {
    if (!begin(what)) {
      return std::nullopt;
    }
    Execution execution = court_.device.run({&launch, 1}, {purpose, arena.buffers()});
    return execution.status == Execution::Status::ok ? std::optional(std::move(execution)) : std::nullopt;
  }

  std::optional<Execution> run_original(Arena& arena, Purpose purpose, std::string_view what) const {
    arena.restore(original_);
    return run(court_.cases.original_launch(arena, geometry_), arena, purpose, what);
  }

  Execution run_variant(Arena& arena, Purpose purpose) const {
    arena.restore(module_);
    const Plan::Ready ready = plan_.bind(court_.device, module_, arena);
    court_.device.begin({variant_step, full_size_time_limit});
    return court_.device.run(ready.launches, {purpose, ready.buffers});
  }

  std::optional<Comparison> compare() const {
    Arena arena(court_.device, real_, [&](std::size_t i) {
      return court_.snapshots.read(real_.allocations[i].before, real_.allocations[i].size);
    });
    if (!run_original(arena, Purpose::result, "the original")) {
      return std::nullopt;
    }
    Reference reference(arena, instance().types, original_);
    if (reference.changed() == 0) {
      return std::nullopt;
    }
    require_success(run_variant(arena, Purpose::result), real_.name + ", at full size");
    std::map<std::size_t, Bytes> differing;
    for (std::size_t i = 0; i < real_.allocations.size(); ++i) {
      if (!arena.is_as_expected(module_, i)) {
        differing[i] = arena.read(module_, i);
      }
    }
    // Rounding errors grow with the size, so the small case's tolerance would not do. Equal bits need none.
    if (!differing.empty() && reference.has_reals() && !court_.job.accuracy.exact) {
      if (!learn_from_wider(arena, reference)) {
        learn_from_nudge(arena, reference);
      }
      reference.excuse_unstable_values();
    }
    reference.apply(court_.job.accuracy);
    Comparison comparison;
    for (const auto& [i, actual] : differing) {
      comparison.add(comparison.agrees() ? reference.compare(i, actual) : Comparison());
    }
    if (!comparison.agrees()) {
      throw Rejection{Outcome::wrong_result,
                      fmt::format("{} (on {}, at full size)", comparison.difference, real_.name)};
    }
    const bool tells = differing.empty() || reference.telling() > reference.changed() / 2;
    return tells ? std::optional(comparison) : std::nullopt;
  }

  bool learn_from_wider(const Arena& arena, Reference& reference) const {
    const Binary& binary = court_.originals.widened.at(real_.instance);
    if (!binary.ok || real_.needs_addresses) {
      return false;
    }
    const std::unique_ptr<Module> module = court_.device.load(binary);
    Arena wide(court_.device, widened(instance(), real_), [&](std::size_t i) {
      return widened(instance().types, real_.allocations[i], arena.initial(i));
    });
    wide.restore(*module);
    if (!run(widened_launch(instance(), *module, wide, geometry_), wide, Purpose::result,
             "double precision")) {
      return false;
    }
    for (std::size_t i = 0; i < real_.allocations.size(); ++i) {
      if (reference.is_output(i)) {
        reference.learn_from_wider(i, wide.read(*module, i));
      }
    }
    return true;
  }

  void learn_from_nudge(Arena& arena, Reference& reference) const {
    arena.restore(original_);
    reference.nudge(original_, 0);
    if (run(court_.cases.original_launch(arena, geometry_), arena, Purpose::result, "nudged data")) {
      reference.learn(original_);
    }
  }

  // Samples can mislead, so they count only against a variant whose writes follow from its launch alone, and
  // that wrote all that the original did when both ran whole. Data left in scratch is incomplete in a sample.
  void require_it_covers(const Arena& arena, const Execution& theirs, const Execution& ours,
                         const Execution& small) const {
    const Execution& small_original = court_.cases.all()[index_].original;
    if (ours.status != Execution::Status::ok || ours.erratic || theirs.erratic ||
        ours.touched.size() > theirs.touched.size() || small.touched.empty()) {
      return;
    }
    for (std::size_t i = 0; i < theirs.touched.size(); ++i) {
      const std::size_t due = theirs.touched[i].written.size;
      const std::size_t reached = ours.touched[i].written.size;
      const double least = suspect_share * static_cast<double>(due);
      if (reached > 0 && static_cast<double>(reached) < least &&
          ours.touched[i].traffic < std::min(least, suspect_share * theirs.touched[i].traffic) &&
          small.touched[i].written.size >= small_original.touched.at(i).written.size) {
        throw Rejection{Outcome::wrong_result,
                        fmt::format("its blocks, from the first to the last, write within {} of `{}`, and "
                                    "the original's span {} (on a sample of {}, at full size)",
                                    size_text(reached), arena.buffers()[i].name, size_text(due), real_.name)};
      }
    }
  }

  const Instance& instance() const { return court_.job.mep.kernel.instances.at(real_.instance); }

  const Court& court_;
  const std::size_t index_;
  const Workload& real_;
  const Module& original_;
  const Geometry geometry_;
  const Plan& plan_;
  const Module& module_;
};

}  // namespace

std::optional<Comparison> check_full_size(const Court& court, std::size_t workload, const Plan& plan,
                                          const Module& module, const Execution& small, double& budget) {
  return FullSize(court, workload, plan, module).check(small, budget);
}

}  // namespace kernhone
