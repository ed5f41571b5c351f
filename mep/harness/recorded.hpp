#pragma once

#include <vector>

#include "kernel/workload.hpp"

namespace kernhone {

// The layout of one instantiation of the kernel.
struct Form {
  Types types;
  std::vector<Slot> slots;
};

// workloads.cpp defines these.
std::vector<Form> recorded_forms();
std::vector<Workload> recorded_workloads();

}  // namespace kernhone
