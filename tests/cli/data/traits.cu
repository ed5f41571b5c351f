// Kernels that reach their data in the ways that capture has to follow. Exits with 0 if all are right.

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int count = 1 << 16;
constexpr int threads = 256;
constexpr int blocks = count / threads;

__constant__ float weights[4];
static __device__ float bias;

struct Pair {
  const float* in;
  float* out;
  int size;
};

struct Batch {
  float scale;
  Pair* pairs;
};

__global__ void from_constant(int n, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    y[i] = weights[i % 4] * x[i];
  }
}

__global__ void from_static(int n, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    y[i] = x[i] + bias;
  }
}

__global__ void by_value(Pair pair) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < pair.size) {
    pair.out[i] = 3 * pair.in[i];
  }
}

__global__ void in_memory(const Batch* batch) {
  const Pair pair = batch->pairs[blockIdx.y];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < pair.size) {
    pair.out[i] = batch->scale * pair.in[i];
  }
}

namespace maths {

template <class T, int Power>
__global__ void raise_to(int n, const float* x, T* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    T product = 1;
    for (int k = 0; k < Power; k++) {
      product *= x[i];
    }
    y[i] = product;
  }
}

}  // namespace maths

__global__ void aliased(int n, const float* x, const float* z, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    y[i] = x[i] + 2 * z[i];
  }
}

static void check(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
    std::exit(2);
  }
}

template <class T>
static T* upload(const std::vector<T>& values) {
  T* buffer = nullptr;
  check(cudaMalloc(&buffer, values.size() * sizeof(T)));
  check(cudaMemcpy(buffer, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return buffer;
}

template <class T, class Formula>
static void expect(const char* kernel, const T* buffer, Formula formula) {
  check(cudaGetLastError());
  std::vector<T> values(count);
  check(cudaMemcpy(values.data(), buffer, count * sizeof(T), cudaMemcpyDeviceToHost));
  for (int i = 0; i < count; i++) {
    if (!(std::fabs(values[i] - formula(i)) <= 1e-5 * std::fabs(formula(i)))) {
      std::printf("%s is wrong at %d\n", kernel, i);
      std::exit(1);
    }
  }
}

int main() {
  std::vector<float> in(count);
  for (int i = 0; i < count; i++) {
    in[i] = 0.5f + static_cast<float>(i % 977) / 977;
  }
  const float* x = upload(in);
  float* y = upload(std::vector<float>(count));
  double* wide = upload(std::vector<double>(count));

  const float table[4] = {1.5f, -2.0f, 0.25f, 7.0f};
  check(cudaMemcpyToSymbol(weights, table, sizeof table));
  from_constant<<<blocks, threads>>>(count, x, y);
  expect("from_constant", y, [&](int i) { return table[i % 4] * in[i]; });

  const float shift = 4.5f;
  check(cudaMemcpyToSymbol(bias, &shift, sizeof shift));
  from_static<<<blocks, threads>>>(count, x, y);
  expect("from_static", y, [&](int i) { return in[i] + shift; });

  by_value<<<blocks, threads>>>(Pair{x, y, count});
  expect("by_value", y, [&](int i) { return 3 * in[i]; });

  constexpr int half = count / 2;
  Pair* pairs = upload(std::vector<Pair>{{x, y, half}, {x + half, y + half, half}});
  in_memory<<<dim3(blocks / 2, 2), threads>>>(upload(std::vector<Batch>{{-1.25f, pairs}}));
  expect("in_memory", y, [&](int i) { return -1.25f * in[i]; });

  maths::raise_to<float, 2><<<blocks, threads>>>(count, x, y);
  expect("raise_to<float, 2>", y, [&](int i) { return in[i] * in[i]; });
  maths::raise_to<double, 3><<<blocks, threads>>>(count, x, wide);
  expect("raise_to<double, 3>", wide, [&](int i) { return std::pow(in[i], 3.0); });

  aliased<<<blocks, threads>>>(count, x, upload(in), y);
  expect("aliased, apart", y, [&](int i) { return 3 * in[i]; });
  aliased<<<blocks, threads>>>(count, x, y, y);
  expect("aliased, in place", y, [&](int i) { return 7 * in[i]; });

  std::puts("all kernels are right");
  return 0;
}
