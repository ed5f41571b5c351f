// Particles: charge shared between the two nearest points of a periodic line of unit length.
#include "harness.cuh"

__global__ void deposit(int particles, const float* position, const float* charge, int cells,
                        float* density) {
  int stride = gridDim.x * blockDim.x;
  for (int p = blockIdx.x * blockDim.x + threadIdx.x; p < particles; p += stride) {
    float place = (position[p] - floorf(position[p])) * cells;
    int left = min(int(place), cells - 1);
    float share = place - left;
    atomicAdd(&density[left], charge[p] * (1.0f - share));
    atomicAdd(&density[(left + 1) % cells], charge[p] * share);
  }
}

int main() {
  const int particles = SIZE(1 << 21, 4096), cells = SIZE(1024, 64);
  const auto position = random_values<float>(particles, 0, 1);
  const auto charge = random_values<float>(particles, 0.5, 1.5);
  float *d_position = to_device(position), *d_charge = to_device(charge);
  float* d_density = zeros_on_device<float>(cells);
  for (int r = 0; r < repeats; r++) {
    cudaMemset(d_density, 0, cells * sizeof(float));
    deposit<<<SIZE(1024, 4), 256>>>(particles, d_position, d_charge, cells, d_density);
  }

  const auto density = to_host(d_density, cells);
  std::vector<double> expected(cells);
  for (int p = 0; p < particles; p++) {
    const double place = double(position[p]) * cells;
    const int left = int(place);
    expected[left] += charge[p] * (1 - (place - left));
    expected[(left + 1) % cells] += charge[p] * (place - left);
  }
  for (int cell = 0; cell < cells; cell++) {
    expect_near(density[cell], expected[cell], 1e-4 * expected[cell]);
  }
}
