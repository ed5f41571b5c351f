#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when disjoint(result, 1, x, n) && disjoint(result, 1, y, n)
#pragma kernhone launch dot_tree<<<ceil_div(n, 1024), 128>>>(x, y, result, n)
__global__ void dot_tree(const double* x, const double* y, double* result, int n) {
  __shared__ double partial[128];
  int t = threadIdx.x;
  double sum = 0.0;
  for (int i = blockIdx.x * blockDim.x + t; i < n; i += gridDim.x * blockDim.x) {
    sum += x[i] * y[i];
  }
  partial[t] = sum;
  __syncthreads();
  for (int step = 64; step > 16; step /= 2) {
    if (t < step) {
      partial[t] += partial[t + step];
    }
    __syncthreads();
  }
  if (t >= 32) {
    return;
  }
  for (int step = 16; step > 0; step /= 2) {
    if (t < step) {
      partial[t] += partial[t + step];
    }
    __syncwarp();
  }
  if (t == 0) {
    atomicAdd(result, partial[0]);
  }
}
