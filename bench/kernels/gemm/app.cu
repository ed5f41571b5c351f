// Dense: a matrix product, one thread an element.
#include "harness.cuh"

__global__ void gemm(int m, int n, int k, const float* a, const float* b, float* c) {
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < m && col < n) {
    float sum = 0.0f;
    for (int p = 0; p < k; ++p) {
      sum += a[row * k + p] * b[p * n + col];
    }
    c[row * n + col] = sum;
  }
}

int main() {
  const int n = SIZE(1024, 32);
  const auto a = random_values<float>(n * n, -1, 1);
  const auto b = random_values<float>(n * n, -1, 1);
  float *d_a = to_device(a), *d_b = to_device(b), *d_c = zeros_on_device<float>(n * n);
  const dim3 block(16, 16), grid((n + 15) / 16, (n + 15) / 16);
  for (int r = 0; r < repeats; r++) {
    gemm<<<grid, block>>>(n, n, n, d_a, d_b, d_c);
  }

  const auto c = to_host(d_c, n * n);
  for (int at = n * n - 1; at >= 0; at -= 101) {
    double sum = 0;
    for (int p = 0; p < n; p++) {
      sum += double(a[at / n * n + p]) * b[p * n + at % n];
    }
    expect_near(c[at], sum, 1e-3);
  }
}
