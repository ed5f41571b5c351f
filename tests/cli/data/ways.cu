// Kernels whose memory or launch is not the plain kind. Exits with 0 if all are right.

#include <cooperative_groups.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int count = 1 << 13;
constexpr int threads = 256;
constexpr int blocks = count / threads;

#define DOUBLER(name)                              \
  __global__ void name(const float* x, float* y) { \
    int i = blockIdx.x * blockDim.x + threadIdx.x; \
    y[i] = 2 * x[i];                               \
  }

DOUBLER(on_managed)
DOUBLER(on_pinned)
DOUBLER(on_async)
DOUBLER(in_a_pool)
DOUBLER(in_a_graph)
DOUBLER(in_a_node)

__global__ void through_shared(const float* x, float* y) {
  extern __shared__ float staged[];
  int first = blockIdx.x * blockDim.x;
  int mirror = blockDim.x - 1 - threadIdx.x;
  staged[mirror] = x[first + mirror];
  __syncthreads();
  y[first + threadIdx.x] = 2 * staged[threadIdx.x];
}

__global__ void across_the_grid(const float* x, float* between, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int mirror = gridDim.x * blockDim.x - 1 - i;
  between[mirror] = x[mirror];
  cooperative_groups::this_grid().sync();
  y[i] = 2 * between[i];
}

__global__ void from_a_texture(cudaTextureObject_t x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = 2 * tex1Dfetch<float>(x, i);
}

constexpr size_t bytes = count * sizeof(float);
std::vector<float> input(count);

static void check(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
    std::exit(2);
  }
}

// The input goes into the first part of the memory, and the kernel is given the next for its result.
template <class Launch>
static void expect_doubled(const char* kernel, float* memory, Launch launch) {
  check(cudaMemset(memory, 0, 3 * bytes));
  check(cudaMemcpy(memory, input.data(), bytes, cudaMemcpyDefault));
  check(cudaDeviceSynchronize());
  launch(memory, memory + count);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  std::vector<float> result(count);
  check(cudaMemcpy(result.data(), memory + count, bytes, cudaMemcpyDefault));
  for (int i = 0; i < count; i++) {
    if (result[i] != 2 * input[i]) {
      std::printf("%s is wrong at %d\n", kernel, i);
      std::exit(1);
    }
  }
}

static void run(cudaGraph_t graph, cudaStream_t stream) {
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph));
  check(cudaGraphDestroy(graph));
  for (int i = 0; i < 3; i++) {
    check(cudaGraphLaunch(executable, stream));
  }
}

int main() {
  for (int i = 0; i < count; i++) {
    input[i] = 0.5f + static_cast<float>(i % 977) / 977;
  }
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  float* memory = nullptr;

  check(cudaMallocManaged(&memory, 3 * bytes));
  expect_doubled("on_managed", memory, [](float* x, float* y) { on_managed<<<blocks, threads>>>(x, y); });

  check(cudaMallocHost(&memory, 3 * bytes));
  expect_doubled("on_pinned", memory, [](float* x, float* y) { on_pinned<<<blocks, threads>>>(x, y); });

  check(cudaMallocAsync(&memory, 3 * bytes, stream));
  check(cudaStreamSynchronize(stream));
  expect_doubled("on_async", memory,
                 [&](float* x, float* y) { on_async<<<blocks, threads, 0, stream>>>(x, y); });

  check(cudaMalloc(&memory, 64 * bytes));
  expect_doubled("in_a_pool", memory + 9 * count,
                 [](float* x, float* y) { in_a_pool<<<blocks, threads>>>(x, y); });

  check(cudaMalloc(&memory, 3 * bytes));
  expect_doubled("through_shared", memory, [](float* x, float* y) {
    through_shared<<<blocks, threads, threads * sizeof(float)>>>(x, y);
  });

  expect_doubled("across_the_grid", memory, [](float* x, float* y) {
    float* between = y + count;
    void* arguments[] = {&x, &between, &y};
    check(cudaLaunchCooperativeKernel(across_the_grid, blocks, threads, arguments));
  });

  expect_doubled("in_a_graph", memory, [&](float* x, float* y) {
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    in_a_graph<<<blocks, threads, 0, stream>>>(x, y);
    check(cudaStreamEndCapture(stream, &graph));
    run(graph, stream);
  });

  expect_doubled("in_a_node", memory, [&](float* x, float* y) {
    void* arguments[] = {&x, &y};
    const cudaKernelNodeParams parameters{(void*)in_a_node, blocks, threads, 0, arguments};
    cudaGraph_t graph = nullptr;
    cudaGraphNode_t node = nullptr;
    check(cudaGraphCreate(&graph, 0));
    check(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
    run(graph, stream);
  });

  expect_doubled("from_a_texture", memory, [](float* x, float* y) {
    cudaResourceDesc resource{cudaResourceTypeLinear};
    resource.res.linear = {x, cudaCreateChannelDesc<float>(), bytes};
    const cudaTextureDesc sampling{};
    cudaTextureObject_t texture = 0;
    check(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    from_a_texture<<<blocks, threads>>>(texture, y);
  });

  std::puts("all kernels are right");
  return 0;
}
