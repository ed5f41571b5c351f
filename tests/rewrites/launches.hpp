#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernel/device_info.hpp"
#include "kernel/kernel.hpp"
#include "kernel/variant.hpp"
#include "kernel/workload.hpp"

namespace kernhone::rewrites {

// A launch, as a test writes it down.
struct Call {
  Dim3 grid;
  Dim3 block;
  // By parameter or field: a scalar's value, or the number of elements that a pointer points to.
  std::map<std::string, double> arguments;
  // The contents of integer arrays that are not to be random.
  std::map<std::string, std::vector<int>> contents;
};

// The buffers touch each other, so a guard that claims one element too many is false.
Workload workload_of(const Kernel& kernel, const Call& call);

DeviceInfo large_gpu();

// What went wrong when the variant ran against the original on the emulator, or "". With `same_bits`, the
// data is fractions and must come out identical; otherwise it is whole numbers, and a little rounding is
// allowed.
std::string difference(const Kernel& kernel, const Proposal& proposal, const Config& config,
                       const std::vector<Call>& calls, bool same_bits);

// The first configuration that meets the variant's requirements, and the last.
std::vector<Config> extreme_configs(const Proposal& proposal);

}  // namespace kernhone::rewrites
