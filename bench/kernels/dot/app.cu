// Reduction: a dot product, with one atomic addition an element.
#include "harness.cuh"

__global__ void dot(const double* x, const double* y, double* result, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    atomicAdd(result, x[i] * y[i]);
  }
}

int main() {
  const int n = SIZE(1 << 20, 4096);
  const auto x = random_values<double>(n, 0, 1);
  const auto y = random_values<double>(n, 0, 1);
  double *d_x = to_device(x), *d_y = to_device(y), *d_result = zeros_on_device<double>(1);
  for (int r = 0; r < repeats; r++) {
    cudaMemset(d_result, 0, sizeof(double));
    dot<<<(n + 255) / 256, 256>>>(d_x, d_y, d_result, n);
  }

  double sum = 0;
  for (int i = 0; i < n; i++) {
    sum += x[i] * y[i];
  }
  expect_near(to_host(d_result, 1)[0], sum, 1e-10 * sum);
}
