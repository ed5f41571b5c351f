#pragma once

#include "agent/run.hpp"

namespace kernhone {

// Ranks the project's kernels and writes an MEP for each hot one: from a run of the application if there is
// one and a GPU, else from the source. Fills in RunState::kernels.
void discover(Run& run);

// The two ways. Each leaves the kernels in any order.
std::vector<KernelState> discover_by_running(Run& run);
std::vector<KernelState> discover_from_source(Run& run);

// A kernel with no MEP yet.
KernelState state_of(const Kernel& kernel);

}  // namespace kernhone
