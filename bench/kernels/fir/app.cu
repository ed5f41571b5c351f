// Stencil: a filter of many taps along a signal that is padded at its end.
#include "harness.cuh"

__global__ void fir(const float* signal, const float* weights, float* out, int n, int taps) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) {
    return;
  }
  out[i] = 0.0f;
  for (int t = 0; t < taps; t++) {
    out[i] += weights[t] * signal[i + t];
  }
}

int main() {
  const int n = SIZE(1 << 22, 1024), taps = SIZE(64, 16);
  const auto signal = random_values<float>(n + taps - 1, -1, 1);
  const auto weights = random_values<float>(taps, 0, 1);
  float *d_signal = to_device(signal), *d_weights = to_device(weights), *d_out = zeros_on_device<float>(n);
  for (int r = 0; r < repeats; r++) {
    fir<<<(n + 255) / 256, 256>>>(d_signal, d_weights, d_out, n, taps);
  }

  const auto out = to_host(d_out, n);
  for (int i = n - 1; i >= 0; i -= 17) {
    double sum = 0;
    for (int t = 0; t < taps; t++) {
      sum += double(weights[t]) * signal[i + t];
    }
    expect_near(out[i], sum, 1e-4);
  }
}
