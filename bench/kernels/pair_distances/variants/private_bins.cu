#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when bins <= 4096
#pragma kernhone launch pairs_block<<<n, 128, 4 * bins>>>(n, x, y, per_unit, bins, counts)
__global__ void pairs_block(int n, const float* x, const float* y, float per_unit, int bins, int* counts) {
  extern __shared__ int local[];
  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) {
    local[bin] = 0;
  }
  __syncthreads();
  int i = blockIdx.x;
  for (int j = i + 1 + threadIdx.x; j < n; j += blockDim.x) {
    float dx = x[i] - x[j], dy = y[i] - y[j];
    int bin = int(sqrtf(dx * dx + dy * dy) * per_unit);
    if (bin >= 0 && bin < bins) {
      atomicAdd(&local[bin], 1);
    }
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) {
    if (local[bin] > 0) {
      atomicAdd(&counts[bin], local[bin]);
    }
  }
}
