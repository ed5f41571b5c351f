#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when n % 4 == 0
#pragma kernhone when disjoint(out, n, signal, n + taps - 1) && disjoint(out, n, weights, taps)
#pragma kernhone launch fir_slide<<<ceil_div(n, 512), 128>>>(signal, weights, out, n, taps)
__global__ void fir_slide(const float* signal, const float* weights, float* out, int n, int taps) {
  int i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (i >= n) {
    return;
  }
  float sum[4] = {};
  float held[4] = {0.0f, signal[i], signal[i + 1], signal[i + 2]};
  for (int t = 0; t < taps; t++) {
    for (int k = 0; k < 3; k++) {
      held[k] = held[k + 1];
    }
    held[3] = signal[i + t + 3];
    for (int k = 0; k < 4; k++) {
      sum[k] += weights[t] * held[k];
    }
  }
  for (int k = 0; k < 4; k++) {
    out[i + k] = sum[k];
  }
}
