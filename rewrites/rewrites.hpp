#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernel/device_info.hpp"
#include "kernel/kernel.hpp"
#include "kernel/variant.hpp"
#include "kernel/workload.hpp"

namespace kernhone {

// What the built-in rewrites make of the kernel, the most promising first. The workloads only choose among
// rewrites and order their tunables' values: whatever a variant needs in order to be right is in its guards.
std::vector<Proposal> propose_rewrites(const Kernel& kernel, std::span<const Workload> workloads,
                                       const DeviceInfo& device);

// Tags such as "reduction-loop" and "strided-access", sorted. Pattern stores hold them, so none is renamed.
std::vector<std::string> traits_of(const Kernel& kernel, std::span<const Workload> workloads);

}  // namespace kernhone
