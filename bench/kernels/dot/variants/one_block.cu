#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when disjoint(result, 1, x, n) && disjoint(result, 1, y, n)
#pragma kernhone launch dot_block<<<1, 512>>>(x, y, result, n)
__global__ void dot_block(const double* x, const double* y, double* result, int n) {
  __shared__ double total;
  if (threadIdx.x == 0) {
    total = 0.0;
  }
  __syncthreads();
  double sum = 0.0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    sum += x[i] * y[i];
  }
  atomicAdd(&total, sum);
  __syncthreads();
  if (threadIdx.x == 0) {
    atomicAdd(result, total);
  }
}
