#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "kernel/expression.hpp"
#include "kernel/kernel.hpp"
#include "kernel/workload.hpp"

namespace kernhone::rewrites {

// The launch that takes the most of the kernel's time. It settles choices, and is never relied on.
class Sample {
 public:
  Sample(const Kernel& kernel, std::span<const Workload> workloads);

  // Of an expression as a guard would spell it.
  std::optional<std::int64_t> value(const std::string& expression) const;
  // False only if the guard is seen to be.
  bool holds(const std::string& guard) const { return value(guard).value_or(1) != 0; }
  // In any of the launches, the light ones too.
  bool same_allocation(const std::string& a, const std::string& b) const;

 private:
  void read_arguments(const Kernel& kernel, const Workload& workload);

  std::map<std::string, Value> values_;
  // Each pointer's allocations, as a launch and a place in its list.
  std::map<std::string, std::set<std::pair<const Workload*, std::size_t>>> allocations_;
};

}  // namespace kernhone::rewrites
