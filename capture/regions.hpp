#pragma once

#include <functional>
#include <string>

#include "kernel/kernel.hpp"
#include "kernel/workload.hpp"

namespace kernhone {

// Given a workload's arguments and its allocations' addresses, follows the parameters' and globals' types
// through memory. Fills in the pointers and each allocation's name and regions, and drops the allocations
// that nothing leads to.
void follow_types(const Kernel& kernel, Workload& workload,
                  const std::function<Bytes(const Allocation&)>& contents);

// Whether the memory that an instance reaches may itself hold pointers.
bool has_pointers_in_memory(const Instance& instance);

}  // namespace kernhone
