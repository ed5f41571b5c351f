#pragma once

#include <vector>

#include "capture/recorder/camera.hpp"
#include "kernel/cuda_driver.hpp"

namespace kernhone::recording {

// Call::packed, from a launch's `extra`.
const void* packed_in(void** extra);

// What a kernel node launches. Its symbol is null if the driver cannot tell.
Call call_of(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters);

// The kernel nodes of a graph and of those nested in it. They point into the graph, so they last as long.
std::vector<Call> calls_in(CUgraph graph);

}  // namespace kernhone::recording
