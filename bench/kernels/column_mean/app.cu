// Reduction: the mean of each column, summed in the output.
#include "harness.cuh"

__global__ void column_mean(const double* data, int samples, int features, double* mean) {
  int f = blockDim.x * blockIdx.x + threadIdx.x;
  if (f < features) {
    mean[f] = 0.0;
    for (int s = 0; s < samples; s++) {
      mean[f] += *(data + s * features + f);
    }
    mean[f] /= samples;
  }
}

int main() {
  const int samples = SIZE(4096, 128), features = SIZE(2048, 128);
  const auto data = random_values<double>(samples * features, 0, 10);
  double *d_data = to_device(data), *d_mean = zeros_on_device<double>(features);
  for (int r = 0; r < repeats; r++) {
    column_mean<<<(features + 63) / 64, 64>>>(d_data, samples, features, d_mean);
  }

  const auto mean = to_host(d_mean, features);
  std::vector<double> sums(features);
  for (int at = 0; at < samples * features; at++) {
    sums[at % features] += data[at];
  }
  for (int f = 0; f < features; f++) {
    expect_near(mean[f], sums[f] / samples, 1e-11);
  }
}
