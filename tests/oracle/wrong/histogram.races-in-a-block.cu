#pragma kernhone when grid.x * block.x >= n
#pragma kernhone launch histogram_shared<<<ceil_div(n, 4096), 256>>>(n, values, bins)
__global__ void histogram_shared(int n, const unsigned char* values, int* bins) {
  __shared__ int counts[256];
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) counts[values[i]]++;
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}
