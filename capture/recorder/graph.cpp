#include "capture/recorder/graph.hpp"

#include <algorithm>
#include <iterator>

namespace kernhone::recording {
namespace {

// The handle may be a CUkernel, as in a launch.
const char* symbol_of(CUfunction function) {
  const Driver& cuda = driver();
  const char* symbol = nullptr;
  const bool is_named = cuda.function_name != nullptr && cuda.kernel_name != nullptr &&
                        (cuda.function_name(&symbol, function) == CUDA_SUCCESS ||
                         cuda.kernel_name(&symbol, reinterpret_cast<CUkernel>(function)) == CUDA_SUCCESS);
  return is_named ? symbol : nullptr;
}

}  // namespace

const void* packed_in(void** extra) {
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      return extra[1];
    }
  }
  return nullptr;
}

Call call_of(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS& parameters) {
  const auto& p = parameters;
  CUfunction function = p.func != nullptr ? p.func : reinterpret_cast<CUfunction>(p.kern);
  return {.symbol = symbol_of(function),
          .function = function,
          .geometry = {p.gridDimX, p.gridDimY, p.gridDimZ, p.blockDimX, p.blockDimY, p.blockDimZ,
                       p.sharedMemBytes},
          .parameters = p.kernelParams,
          .packed = packed_in(p.extra),
          .node = node};
}

std::vector<Call> calls_in(CUgraph graph) {
  const Driver& cuda = driver();
  std::size_t count = 0;
  cuda.check(cuda.cuGraphGetNodes(graph, nullptr, &count), "count a graph's nodes");
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) {
    cuda.check(cuda.cuGraphGetNodes(graph, nodes.data(), &count), "list a graph's nodes");
  }
  std::vector<Call> calls;
  for (CUgraphNode node : nodes) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    cuda.check(cuda.cuGraphNodeGetType(node, &type), "read a graph's node");
    CUDA_KERNEL_NODE_PARAMS parameters{};
    CUgraph nested = nullptr;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL &&
        cuda.cuGraphKernelNodeGetParams(node, &parameters) == CUDA_SUCCESS) {
      calls.push_back(call_of(node, parameters));
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
               cuda.cuGraphChildGraphNodeGetGraph(node, &nested) == CUDA_SUCCESS) {
      std::ranges::copy(calls_in(nested), std::back_inserter(calls));
    }
  }
  return calls;
}

}  // namespace kernhone::recording
