#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when disjoint(counts, 256, bytes, n)
#pragma kernhone launch count_warps<<<ceil_div(n, 512), dim3(32, 4)>>>(bytes, n, counts)
__global__ void count_warps(const unsigned char* bytes, int n, unsigned* counts) {
  __shared__ unsigned local[4][256];
  int warp = threadIdx.y;
  for (int bin = threadIdx.x; bin < 256; bin += 32) {
    local[warp][bin] = 0;
  }
  __syncwarp();
  int first = blockIdx.x * 512 + warp * 128;
  for (int i = first + threadIdx.x; i < min(n, first + 128); i += 32) {
    atomicAdd(&local[warp][bytes[i]], 1u);
  }
  __syncthreads();
  for (int bin = warp * 32 + threadIdx.x; bin < 256; bin += 128) {
    unsigned total = local[0][bin] + local[1][bin] + local[2][bin] + local[3][bin];
    if (total > 0) {
      atomicAdd(&counts[bin], total);
    }
  }
}
