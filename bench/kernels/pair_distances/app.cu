// Histogram: the distances between all pairs of points in a plane.
#include "harness.cuh"

__global__ void pair_distances(int n, const float* x, const float* y, float per_unit, int bins, int* counts) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) {
    return;
  }
  for (int j = i + 1; j < n; j++) {
    float dx = x[i] - x[j], dy = y[i] - y[j];
    int bin = int(sqrtf(dx * dx + dy * dy) * per_unit);
    if (bin >= 0 && bin < bins) {
      atomicAdd(&counts[bin], 1);
    }
  }
}

int main() {
  const int n = SIZE(3072, 128), bins = SIZE(512, 32);
  const float per_unit = bins;
  const auto x = random_values<float>(n, 0, 1);
  const auto y = random_values<float>(n, 0, 1);
  float *d_x = to_device(x), *d_y = to_device(y);
  int* d_counts = zeros_on_device<int>(bins);
  for (int r = 0; r < repeats; r++) {
    cudaMemset(d_counts, 0, bins * sizeof(int));
    pair_distances<<<(n + 63) / 64, 64>>>(n, d_x, d_y, per_unit, bins, d_counts);
  }

  const auto counts = to_host(d_counts, bins);
  // A distance within rounding of a bin's edge may fall on either side of it.
  std::vector<int> expected(bins + 1), doubtful(bins + 1);
  for (int i = 0; i < n; i++) {
    for (int j = i + 1; j < n; j++) {
      const double dx = x[i] - x[j], dy = y[i] - y[j];
      const double place = std::sqrt(dx * dx + dy * dy) * per_unit;
      const int edge = int(place + 0.5);
      expected[place < bins ? int(place) : bins]++;
      if (edge <= bins && std::fabs(place - edge) < 1e-6 * place) {
        doubtful[edge]++;
      }
    }
  }
  for (int bin = 0; bin < bins; bin++) {
    expect_near(counts[bin], expected[bin], doubtful[bin] + doubtful[bin + 1]);
  }
}
