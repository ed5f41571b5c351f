#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when disjoint(result, 1, x, n) && disjoint(result, 1, y, n)
#pragma kernhone launch dot_warps<<<ceil_div(n, 256), 256>>>(x, y, result, n)
__global__ void dot_warps(const double* x, const double* y, double* result, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  double sum = i < n ? x[i] * y[i] : 0.0;
  for (int step = 16; step > 0; step /= 2) {
    sum += __shfl_down_sync(0xffffffff, sum, step);
  }
  if (threadIdx.x % 32 == 0) {
    atomicAdd(result, sum);
  }
}
