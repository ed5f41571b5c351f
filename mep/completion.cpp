#include "mep/completion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "replay/lanes.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// What a buffer of unknown extent is given while the extent is looked for.
constexpr std::size_t survey_size = std::size_t{4} << 30;
// Data that was filled in after one survey can lead the next one further, as an index or through a branch.
constexpr int survey_limit = 5;

// Each value comes up equally often and neighbours lie far apart, so that as indices they seldom collide.
// Each lane starts elsewhere, or the two ends of every edge would be one node.
void fill_integers(Bytes& bytes, const Lane& lane, std::int64_t least, std::int64_t greatest, bool ascending,
                   Random& random) {
  const auto span = static_cast<std::uint64_t>(greatest - least) + 1;
  auto step = static_cast<std::uint64_t>(static_cast<double>(span) * 0.618) | 1;
  while (std::gcd(step, span) != 1) {
    ++step;
  }
  const double rise =
      static_cast<double>(span - 1) / static_cast<double>(std::max<std::size_t>(lane.count, 2) - 1);
  std::uint64_t scattered = random.next() % span;
  for (std::size_t i = 0; i < lane.count; ++i) {
    scattered = (scattered + step) % span;
    store_integer(bytes, lane, i,
                  least + (ascending ? std::llround(static_cast<double>(i) * rise)
                                     : static_cast<std::int64_t>(scattered)));
  }
}

// Completes a sketch with extents and data.
class Builder {
 public:
  Builder(const Kernel& kernel, const LaunchSketch& sketch, const fs::path& snapshots, const Limits& limits)
      : types_(kernel.instances.at(sketch.workload.instance).types),
        globals_(kernel.instances.at(sketch.workload.instance).globals),
        sketch_(sketch),
        snapshots_(snapshots),
        limits_(limits),
        workload_(sketch.workload) {
    index_limit_ = index_limit();
  }

  Completion complete(const Surveyor& surveyor) {
    for (int round = 0; round < survey_limit; ++round) {
      if (const std::size_t total = total_size(); total > limits_.data) {
        return too_large(
            fmt::format("its data takes {}, and the limit is {}", size_text(total), size_text(limits_.data)));
      }
      Workload roomy = with_data();
      for (std::size_t i = 0; i < roomy.allocations.size(); ++i) {
        roomy.allocations[i].size = is_open(i) ? survey_size : roomy.allocations[i].size;
      }
      const Survey survey = surveyor(roomy);
      if (!survey.failure.empty()) {
        return failed("the original fails on made-up inputs: " + survey.failure);
      }
      if (std::ranges::all_of(survey.touched, [](const Survey::Touched& span) { return span.end == 0; })) {
        return failed("the original touches no memory on made-up inputs");
      }
      if (survey.seconds > limits_.seconds) {
        return too_large(fmt::format("one launch takes an estimated {}, and the limit is {}",
                                     duration_text(survey.seconds), duration_text(limits_.seconds)));
      }
      if (!grow(survey)) {
        workload_.seconds = survey.seconds;
        return {.workload = workload_, .touched = survey.touched};
      }
    }
    return failed("the extents of its buffers depend on their data");
  }

 private:
  Completion failed(std::string obstacle) const {
    return {.obstacle = std::move(obstacle), .unknown = guesses()};
  }

  static Completion too_large(std::string obstacle) {
    return {.obstacle = std::move(obstacle), .too_large = true};
  }

  // The buffers whose extents or integers were guessed.
  std::vector<std::string> guesses() const {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < workload_.allocations.size(); ++i) {
      if (is_open(i) || (holds_indices(i) && !hint_for(i).values)) {
        names.push_back(workload_.allocations[i].name);
      }
    }
    return names;
  }

  bool is_open(std::size_t i) const { return sketch_.workload.allocations[i].size == 0; }

  std::size_t element_size(std::size_t i) const {
    return sketch_.elements[i] == no_type ? 1 : types_.at(sketch_.elements[i]).size;
  }

  bool holds_indices(std::size_t i) const {
    return sketch_.elements[i] != no_type && workload_.allocations[i].global < 0 &&
           std::ranges::any_of(
               leaves_of(types_, sketch_.elements[i]),
               [&](const Leaf& leaf) { return is_integer(types_.at(leaf.type).kind); });
  }

  Hints::Argument hint_for(std::size_t i) const {
    const auto found = sketch_.known.arguments.find(workload_.allocations[i].name);
    return found != sketch_.known.arguments.end() ? found->second : Hints::Argument();
  }

  std::size_t total_size() const {
    std::size_t total = 0;
    for (const Allocation& allocation : workload_.allocations) {
      total += std::min(allocation.size, survey_size << 20);
    }
    return total;
  }

  // Integers of unknown meaning stay below this, so that they could index any of the buffers.
  std::uint64_t index_limit() const {
    std::uint64_t limit = 0;
    for (std::size_t i = 0; i < workload_.allocations.size(); ++i) {
      const std::uint64_t count =
          is_open(i) ? sketch_.smallest_size : workload_.allocations[i].size / element_size(i);
      limit = count > 1 && (limit == 0 || count < limit) ? count : limit;
    }
    return limit == 0 ? 256 : limit;
  }

  // A survey samples blocks, so a buffer that integers index must be given room for all of their values.
  std::size_t indexed_count() const {
    std::size_t count = 1;
    for (std::size_t i = 0; i < workload_.allocations.size(); ++i) {
      if (const auto values = hint_for(i).values; holds_indices(i)) {
        count = std::max(count, values ? static_cast<std::size_t>(std::clamp(values->second + 1, 0.0, 0x1p24))
                                       : index_limit_);
      }
    }
    return count;
  }

  // Whether another survey is needed.
  bool grow(const Survey& survey) {
    bool grew = false;
    for (std::size_t i = 0; i < workload_.allocations.size(); ++i) {
      const std::size_t touched = i < survey.touched.size() ? survey.touched[i].end : 0;
      const std::size_t count = (touched + element_size(i) - 1) / element_size(i);
      const std::size_t size =
          std::max(count, holds_indices(i) && hint_for(i).ascending ? 1 : indexed_count()) * element_size(i);
      if (Allocation& allocation = workload_.allocations[i]; is_open(i) && size > allocation.size) {
        allocation.size = size;
        allocation.before.clear();
        grew = true;
      }
    }
    if (grew || total_size() > limits_.data) {
      return true;
    }
    with_data();
    return false;
  }

  const Workload& with_data() {
    for (std::size_t i = 0; i < workload_.allocations.size(); ++i) {
      Allocation& allocation = workload_.allocations[i];
      if (allocation.size == 0 || !allocation.before.empty()) {
        continue;
      }
      if (sketch_.elements[i] != no_type) {
        allocation.regions = {{0, allocation.size / element_size(i), sketch_.elements[i]}};
      }
      const Bytes bytes = data_for(i);
      const std::string_view view(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      allocation.before = digest(view);
      if (!fs::exists(snapshots_ / allocation.before)) {
        write_file(snapshots_ / allocation.before, view);
      }
    }
    return workload_;
  }

  Bytes data_for(std::size_t index) const {
    const Allocation& allocation = workload_.allocations[index];
    const Hints::Argument hint = hint_for(index);
    Bytes bytes(allocation.size);
    // By name, so that the launches of a loop share their snapshots.
    Random random(std::stoull(digest(allocation.name).substr(0, 15), nullptr, 16));
    for (const Lane& lane : lanes_of(types_, allocation)) {
      if (is_floating(lane.kind)) {
        const auto [low, high] = hint.values.value_or(std::pair(0.5, 1.5));
        for (std::size_t i = 0; i < lane.count; ++i) {
          store_real(bytes, lane, i, random.between(low, high));
        }
      } else if (is_integer(lane.kind) && (hint.values || allocation.global < 0)) {
        const int bits =
            lane.kind == TypeKind::boolean
                ? 1
                : static_cast<int>(lane.size * 8) - static_cast<int>(lane.kind == TypeKind::signed_integer);
        const auto [low, high] = hint.values.value_or(
            std::pair(0.0, std::min(static_cast<double>(index_limit_), std::ldexp(1, bits)) - 1));
        fill_integers(bytes, lane, std::llround(low), std::llround(high), hint.ascending, random);
      }
    }
    if (allocation.global >= 0) {
      store_known_values(bytes, allocation.name,
                         globals_.at(static_cast<std::size_t>(allocation.global)).type);
    }
    return bytes;
  }

  void store_known_values(Bytes& bytes, const std::string& name, TypeId global) const {
    for (const Leaf& leaf : leaves_of(types_, global)) {
      const auto known = sketch_.known.arguments.find(name + leaf.path);
      const Lane lane{
          .offset = leaf.offset, .size = types_.at(leaf.type).size, .kind = types_.at(leaf.type).kind};
      if (known != sketch_.known.arguments.end() && known->second.integer && is_integer(lane.kind)) {
        store_integer(bytes, lane, 0, *known->second.integer);
      } else if (known != sketch_.known.arguments.end() && known->second.real && is_floating(lane.kind)) {
        store_real(bytes, lane, 0, *known->second.real);
      }
    }
  }

  const Types& types_;
  const std::vector<Global>& globals_;
  const LaunchSketch& sketch_;
  const fs::path& snapshots_;
  Limits limits_;
  std::uint64_t index_limit_ = 0;
  Workload workload_;
};

}  // namespace

Completion complete(const Kernel& kernel, const LaunchSketch& sketch, const fs::path& snapshots,
                    const Surveyor& survey, const Limits& limits) {
  return Builder(kernel, sketch, snapshots, limits).complete(survey);
}

}  // namespace kernhone
