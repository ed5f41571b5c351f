#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when aligned(bytes, 4)
#pragma kernhone when disjoint(counts, 256, bytes, n)
#pragma kernhone launch count_words<<<min(512, ceil_div(n, 2048)), 256>>>(bytes, n, counts)
__global__ void count_words(const unsigned char* bytes, int n, unsigned* counts) {
  __shared__ unsigned local[256];
  int first = blockIdx.x * blockDim.x + threadIdx.x;
  local[threadIdx.x] = 0;
  __syncthreads();
  for (int i = first; i < n / 4; i += gridDim.x * blockDim.x) {
    unsigned word = reinterpret_cast<const unsigned*>(bytes)[i];
    for (int shift = 0; shift < 32; shift += 8) {
      atomicAdd(&local[(word >> shift) & 255], 1u);
    }
  }
  if (first < n % 4) {
    atomicAdd(&local[bytes[n - 1 - first]], 1u);
  }
  __syncthreads();
  if (local[threadIdx.x] > 0) {
    atomicAdd(&counts[threadIdx.x], local[threadIdx.x]);
  }
}
