#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when disjoint(out, n, signal, n + taps - 1) && disjoint(out, n, weights, taps)
#pragma kernhone launch fir_warp<<<ceil_div(n, 8), dim3(32, 8)>>>(signal, weights, out, n, taps)
__global__ void fir_warp(const float* signal, const float* weights, float* out, int n, int taps) {
  int i = blockIdx.x * blockDim.y + threadIdx.y;
  if (i >= n) {
    return;
  }
  float sum = 0.0f;
  for (int t = threadIdx.x; t < taps; t += 32) {
    sum += weights[t] * signal[i + t];
  }
  for (int step = 16; step > 0; step /= 2) {
    sum += __shfl_down_sync(0xffffffff, sum, step);
  }
  if (threadIdx.x == 0) {
    out[i] = sum;
  }
}
