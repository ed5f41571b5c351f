// Stencil: one five-point Jacobi sweep of Poisson's equation.
#include "harness.cuh"

#define AT(x, y) ((y) * nx + (x))

__global__ void jacobi(int nx, int ny, float h2, const float* u, const float* f, float* next) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && x < nx - 1 && y > 0 && y < ny - 1) {
    next[AT(x, y)] =
        0.25f * (u[AT(x - 1, y)] + u[AT(x + 1, y)] + u[AT(x, y - 1)] + u[AT(x, y + 1)] + h2 * f[AT(x, y)]);
  }
}

int main() {
  const int nx = SIZE(2560, 64), ny = SIZE(2560, 64);
  const float h2 = 0.01f;
  const auto u = random_values<float>(nx * ny, 0, 1);
  const auto f = random_values<float>(nx * ny, -1, 1);
  float *d_u = to_device(u), *d_f = to_device(f), *d_next = zeros_on_device<float>(nx * ny);
  const dim3 block(16, 16), grid((nx + 15) / 16, (ny + 15) / 16);
  for (int r = 0; r < repeats; r++) {
    jacobi<<<grid, block>>>(nx, ny, h2, d_u, d_f, d_next);
  }

  const auto next = to_host(d_next, nx * ny);
  for (int y = 0; y < ny; y++) {
    for (int x = 0; x < nx; x++) {
      const int at = AT(x, y);
      const bool inside = x > 0 && x < nx - 1 && y > 0 && y < ny - 1;
      expect_near(next[at], inside ? (u[at - 1] + u[at + 1] + u[at - nx] + u[at + nx] + h2 * f[at]) / 4 : 0,
                  1e-6);
    }
  }
}
