// What the programs share: seeded data, copies, and the comparison with the CPU's result.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

// -DSMALL gives sizes that the emulator runs in a moment.
#ifdef SMALL
#define SIZE(full, small) (small)
#else
#define SIZE(full, small) (full)
#endif

// One launch is too few to time in the application.
constexpr int repeats = SIZE(10, 1);

// In [0, 1), and the same on every machine.
inline double uniform() {
  static std::uint64_t state = 1;
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return static_cast<double>(state >> 40) / (1 << 24);
}

template <class T>
std::vector<T> random_values(std::size_t count, double low, double high) {
  std::vector<T> values(count);
  for (T& value : values) {
    value = static_cast<T>(low + (high - low) * uniform());
  }
  return values;
}

inline void require(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    std::exit(2);
  }
}

template <class T>
T* zeros_on_device(std::size_t count) {
  T* device = nullptr;
  require(cudaMalloc(&device, count * sizeof(T)));
  require(cudaMemset(device, 0, count * sizeof(T)));
  return device;
}

template <class T>
T* to_device(const std::vector<T>& host) {
  T* device = zeros_on_device<T>(host.size());
  require(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

template <class T>
std::vector<T> to_host(const T* device, std::size_t count) {
  require(cudaGetLastError());
  std::vector<T> host(count);
  require(cudaMemcpy(host.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost));
  return host;
}

// Ends the program on a mismatch. The test is written so that NaN fails it.
inline void expect_near(double actual, double expected, double tolerance) {
  if (!(std::fabs(actual - expected) <= tolerance)) {
    std::fprintf(stderr, "self-check failed: the GPU gives %.17g, and the CPU %.17g\n", actual, expected);
    std::exit(1);
  }
}
