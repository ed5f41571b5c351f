#include "replay/reference.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

namespace kernhone {

Reference::Reference(Arena& arena, const Types& types, const Module& module) : arena_(arena), types_(types) {
  const std::vector<Allocation>& allocations = arena.workload().allocations;
  for (std::size_t i = 0; i < allocations.size(); ++i) {
    if (!arena.is_as_expected(module, i)) {
      arena.keep(module, i);
      outputs_.try_emplace(i, allocations[i].name, lanes_of(types, allocations[i]), arena.initial(i),
                           arena.expected(i), mixes_precisions());
    }
  }
}

bool Reference::learn(const Module& module) {
  bool same = true;
  for (auto& [i, expectation] : outputs_) {
    if (!arena_.is_as_expected(module, i)) {
      same = expectation.learn(arena_.expected(i), arena_.read(module, i)) && same;
    }
  }
  return same;
}

void Reference::learn_from_wider(std::size_t allocation, const Bytes& wider) {
  outputs_.at(allocation).learn_from_wider(arena_.expected(allocation), wider);
}

bool Reference::nudge(const Module& module, std::uint64_t seed, double steps) {
  Random random(seed);
  bool any = false;
  const std::vector<Allocation>& allocations = arena_.workload().allocations;
  for (std::size_t i = 0; i < allocations.size(); ++i) {
    std::vector<Lane> lanes = lanes_of(types_, allocations[i]);
    std::erase_if(lanes, [](const Lane& lane) { return !is_floating(lane.kind); });
    if (lanes.empty()) {
      continue;
    }
    Bytes bytes = arena_.initial(i);
    for (const Lane& lane : lanes) {
      const std::array factors = {1 - steps * epsilon_of(lane), 1 + steps * epsilon_of(lane)};
      for (std::size_t at = 0; at < lane.count; ++at) {
        store_real(bytes, lane, at, load_real(bytes, lane, at) * factors[random.next() & 1]);
      }
    }
    arena_.write(module, i, bytes);
    any = true;
  }
  return any;
}

void Reference::assume_coarsest_rounding() {
  if (mixes_precisions()) {
    for (auto& [i, expectation] : outputs_) {
      expectation.round_doubles_as_floats();
    }
  }
}

void Reference::apply(const Accuracy& accuracy) {
  for (auto& [i, expectation] : outputs_) {
    for (const std::string& name : {std::string(), arena_.workload().allocations[i].name}) {
      if (const auto chosen = accuracy.tolerances.find(name); chosen != accuracy.tolerances.end()) {
        expectation.set_tolerance(chosen->second);
      }
    }
    if (accuracy.exact) {
      expectation.demand_same_bits();
    }
  }
}

void Reference::excuse_unstable_values() {
  for (auto& [i, expectation] : outputs_) {
    expectation.excuse_unstable_values();
  }
}

std::size_t Reference::changed() const {
  std::size_t count = 0;
  for (const auto& [i, expectation] : outputs_) {
    count += expectation.changed();
  }
  return count;
}

std::size_t Reference::telling() const {
  std::size_t count = 0;
  for (const auto& [i, expectation] : outputs_) {
    count += expectation.telling();
  }
  return count;
}

bool Reference::has_reals() const {
  return std::ranges::any_of(outputs_, [](const auto& output) { return output.second.has_reals(); });
}

bool Reference::mixes_precisions() const {
  std::set<std::size_t> sizes;
  for (const Allocation& allocation : arena_.workload().allocations) {
    for (const Lane& lane : lanes_of(types_, allocation)) {
      sizes.insert(is_floating(lane.kind) ? lane.size : 0);
    }
  }
  return sizes.contains(sizeof(float)) && sizes.contains(sizeof(double));
}

Comparison Reference::compare(std::size_t allocation, const Bytes& actual) const {
  const Bytes expected = arena_.expected(allocation);
  if (const auto output = outputs_.find(allocation); output != outputs_.end()) {
    return output->second.compare(expected, actual);
  }
  const Allocation& input = arena_.workload().allocations[allocation];
  return Expectation(input.name, lanes_of(types_, input), expected, expected).compare(expected, actual);
}

Comparison Reference::compare(const Module& module) const {
  Comparison result;
  for (std::size_t i = 0; i < arena_.workload().allocations.size() && result.agrees(); ++i) {
    if (!arena_.is_as_expected(module, i)) {
      result.add(compare(i, arena_.read(module, i)));
    }
  }
  return result;
}

Comparison Reference::compare_with_captured(const std::function<Bytes(const Allocation&)>& after) const {
  Comparison result;
  const std::vector<Allocation>& allocations = arena_.workload().allocations;
  for (std::size_t i = 0; i < allocations.size() && result.agrees(); ++i) {
    const Allocation& allocation = allocations[i];
    if (!allocation.after.empty() && (is_output(i) || allocation.after != allocation.before)) {
      Bytes captured = after(allocation);
      captured.resize(allocation.size);
      result.add(compare(i, captured));
    }
  }
  return result;
}

}  // namespace kernhone
