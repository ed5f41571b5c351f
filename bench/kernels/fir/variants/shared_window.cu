#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when taps <= 128
#pragma kernhone when disjoint(out, n, signal, n + taps - 1) && disjoint(out, n, weights, taps)
#pragma kernhone launch fir_window<<<ceil_div(n, 128), 128>>>(signal, weights, out, n, taps)
__global__ void fir_window(const float* signal, const float* weights, float* out, int n, int taps) {
  __shared__ float window[256];
  __shared__ float kept[128];
  int first = blockIdx.x * blockDim.x;
  int t = threadIdx.x;
  for (int i = t; i < 127 + taps && first + i < n + taps - 1; i += 128) {
    window[i] = signal[first + i];
  }
  if (t < taps) {
    kept[t] = weights[t];
  }
  __syncthreads();
  if (first + t < n) {
    float sum = 0.0f;
    for (int tap = 0; tap < taps; tap++) {
      sum += kept[tap] * window[t + tap];
    }
    out[first + t] = sum;
  }
}
