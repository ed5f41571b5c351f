// Stencil: a seven-point Laplacian in three dimensions, one thread a line of the box.
#include "harness.cuh"

struct Box {
  int ni, nj, nk;
};

__device__ int cell(Box box, int i, int j, int k) { return (i * box.nj + j) * box.nk + k; }

__global__ void laplace(Box box, const double* u, double* out) {
  int i = 1 + blockIdx.x * blockDim.x + threadIdx.x;
  int j = 1 + blockIdx.y * blockDim.y + threadIdx.y;
  if (i >= box.ni - 1 || j >= box.nj - 1) {
    return;
  }
  for (int k = 1; k < box.nk - 1; k++) {
    out[cell(box, i, j, k)] = u[cell(box, i - 1, j, k)] + u[cell(box, i + 1, j, k)] +
                              u[cell(box, i, j - 1, k)] + u[cell(box, i, j + 1, k)] +
                              u[cell(box, i, j, k - 1)] + u[cell(box, i, j, k + 1)] -
                              6.0 * u[cell(box, i, j, k)];
  }
}

int main() {
  const int n = SIZE(160, 16);
  const auto u = random_values<double>(n * n * n, 0, 1);
  double *d_u = to_device(u), *d_out = zeros_on_device<double>(n * n * n);
  const dim3 block(8, 8), grid((n + 7) / 8, (n + 7) / 8);
  for (int r = 0; r < repeats; r++) {
    laplace<<<grid, block>>>(Box{n, n, n}, d_u, d_out);
  }

  const auto out = to_host(d_out, n * n * n);
  const auto inside = [](int index) { return index > 0 && index < n - 1; };
  for (int at = 0; at < n * n * n; at++) {
    double expected = 0;
    if (inside(at % n) && inside(at / n % n) && inside(at / n / n)) {
      expected = u[at - n * n] + u[at + n * n] + u[at - n] + u[at + n] + u[at - 1] + u[at + 1] - 6 * u[at];
    }
    expect_near(out[at], expected, 1e-13);
  }
}
