#pragma once

#include <string>
#include <vector>

#include "kernel/kernel.hpp"
#include "kernel/workload.hpp"

namespace kernhone {

// What a Minimal Executable Program's folder holds.
struct Mep {
  Kernel kernel;
  std::vector<Workload> workloads;
  // The folder of the workloads' snapshots.
  std::string snapshots;

  bool synthesised() const { return !workloads.empty() && workloads.front().synthesised; }
};

}  // namespace kernhone
