// Histogram: how often each value of a byte occurs.
#include "harness.cuh"

__global__ void byte_counts(const unsigned char* bytes, int n, unsigned* counts) {
  int i = threadIdx.x + blockIdx.x * blockDim.x;
  if (i < n) {
    atomicAdd(counts + bytes[i], 1u);
  }
}

int main() {
  const int n = SIZE(1 << 22, 8192);
  const auto bytes = random_values<unsigned char>(n, 0, 256);
  unsigned char* d_bytes = to_device(bytes);
  unsigned* d_counts = zeros_on_device<unsigned>(256);
  for (int r = 0; r < repeats; r++) {
    cudaMemset(d_counts, 0, 256 * sizeof(unsigned));
    byte_counts<<<(n + 255) / 256, 256>>>(d_bytes, n, d_counts);
  }

  const auto counts = to_host(d_counts, 256);
  std::vector<unsigned> expected(256);
  for (const unsigned char byte : bytes) {
    expected[byte]++;
  }
  for (int bin = 0; bin < 256; bin++) {
    expect_near(counts[bin], expected[bin], 0);
  }
}
