// Dense: a scaled sum of two vectors, in a grid-stride loop.
#include "harness.cuh"

__global__ void triad(int n, double scale, const double* b, const double* c, double* a) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    a[i] = b[i] + scale * c[i];
  }
}

int main() {
  const int n = SIZE(1 << 22, 4096);
  const auto b = random_values<double>(n, -1, 1);
  const auto c = random_values<double>(n, -1, 1);
  double *d_b = to_device(b), *d_c = to_device(c), *d_a = zeros_on_device<double>(n);
  for (int r = 0; r < repeats; r++) {
    triad<<<SIZE(1024, 4), 256>>>(n, 3.0, d_b, d_c, d_a);
  }

  const auto a = to_host(d_a, n);
  for (int i = 0; i < n; i++) {
    expect_near(a[i], b[i] + 3.0 * c[i], 1e-14);
  }
}
