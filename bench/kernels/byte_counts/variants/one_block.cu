#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when disjoint(counts, 256, bytes, n)
#pragma kernhone launch count_alone<<<1, 256>>>(bytes, n, counts)
__global__ void count_alone(const unsigned char* bytes, int n, unsigned* counts) {
  __shared__ unsigned local[256];
  local[threadIdx.x] = 0;
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    atomicAdd(&local[bytes[i]], 1u);
  }
  __syncthreads();
  if (local[threadIdx.x] > 0) {
    atomicAdd(&counts[threadIdx.x], local[threadIdx.x]);
  }
}
