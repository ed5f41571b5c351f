#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "kernel/device_info.hpp"
#include "rewrites/flow.hpp"
#include "rewrites/sample.hpp"

namespace kernhone::rewrites {

// Run-time conditions, as `when` lines spell them.
using Guards = std::vector<std::string>;

// What can be made sure of about each written array not overlapping any other array.
struct Separation {
  enum class Level {
    // They were seen to overlap, or some accesses cannot be followed.
    none,
    // Some extents depend on data, so the guards only tell that those pointers differ.
    assumed,
    guarded,
  };

  Level level = Level::none;
  Guards guards;
  // A sentence for the variant's comment, if anything is assumed.
  std::string assumption;
};

// All that the rewrites know of a kernel.
//
// They take it that the original has no race, so that one thread's accesses need no order against another's.
// What they prove, or guard, is that each thread's own accesses keep the order that matters.
struct Analysis {
  Analysis(const Kernel& subject, std::span<const Workload> workloads, DeviceInfo target);
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;

  const Variable& variable(int index) const { return body.variables[index]; }
  Accesses accesses_in(const Node& node) const;
  bool stores(const Node& node) const;
  bool is_written(const std::string& array) const;
  bool is_positive_constant(const std::string& name) const;
  // Whether the loop has no other loop inside it.
  bool innermost(const Loop& loop) const { return find_all(*loop.node, Kind::loop).size() == 1; }
  // The most iterations that the loop has in the sample.
  std::optional<std::int64_t> trips(const Loop& loop) const;

  bool is_opencl() const { return kernel.flags.language == Language::opencl; }
  // OpenCL C has no warps, and this is then only a good number of neighbours.
  std::int64_t warp() const { return std::max(device.warp, 32); }

  const Kernel& kernel;
  const Body& body;
  DeviceInfo device;
  Sample sample;
  Tree tree;
  Flow flow;
  Separation separation;
};

// The most (`side` 1) or least (-1) that a value can be, in uniform atoms, provided that the guards hold.
struct Bound {
  Polynomial value;
  Guards guards;
};
std::optional<Bound> bound(const Analysis& analysis, const Polynomial& value, const Facts& facts, int side);

// The values that may be the greatest (`side` 1) or the least (-1), given some atoms that are positive.
std::vector<Polynomial> extremes(std::vector<Polynomial> values, int side,
                                 const std::set<std::string>& positive = {});
// "max(a, b)" or "min(a, b)".
std::string extreme_text(const std::vector<Polynomial>& values, int side);

Separation separate(const Analysis& analysis);

void add_guards(Guards& guards, const Guards& more);

}  // namespace kernhone::rewrites
