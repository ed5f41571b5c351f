#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when grid.y * block.y >= m
#pragma kernhone when disjoint(c, m * n, a, m * k) && disjoint(c, m * n, b, k * n)
#pragma kernhone launch gemm_tiles<<<dim3(ceil_div(n, 16), ceil_div(m, 16)), dim3(16, 16)>>>(m, n, k, a, b, c)
__global__ void gemm_tiles(int m, int n, int k, const float* a, const float* b, float* c) {
  __shared__ float left[16][16];
  __shared__ float right[16][16];
  int tx = threadIdx.x;
  int ty = threadIdx.y;
  int col = blockIdx.x * 16 + tx;
  int row = blockIdx.y * 16 + ty;
  float sum = 0.0f;
  for (int base = 0; base < k; base += 16) {
    left[ty][tx] = row < m && base + tx < k ? a[row * k + base + tx] : 0.0f;
    right[ty][tx] = col < n && base + ty < k ? b[(base + ty) * n + col] : 0.0f;
    __syncthreads();
    for (int p = 0; p < 16; ++p) {
      sum += left[ty][p] * right[p][tx];
    }
    __syncthreads();
  }
  if (row < m && col < n) {
    c[row * n + col] = sum;
  }
}
