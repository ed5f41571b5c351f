#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when grid.y * block.y >= m
#pragma kernhone when disjoint(c, m * n, a, m * k) && disjoint(c, m * n, b, k * n)
#pragma kernhone launch gemm_4x4<<<dim3(ceil_div(n, 64), ceil_div(m, 64)), dim3(16, 16)>>>(m, n, k, a, b, c)
__global__ void gemm_4x4(int m, int n, int k, const float* a, const float* b, float* c) {
  __shared__ float left[64][16];
  __shared__ float right[16][64];
  int tx = threadIdx.x;
  int ty = threadIdx.y;
  int col = blockIdx.x * 64 + tx;
  int row = blockIdx.y * 64 + ty;
  float sum[4][4] = {};
  for (int base = 0; base < k; base += 16) {
    for (int i = 0; i < 64; i += 16) {
      left[ty + i][tx] = row + i < m && base + tx < k ? a[(row + i) * k + base + tx] : 0.0f;
      right[ty][tx + i] = col + i < n && base + ty < k ? b[(base + ty) * n + col + i] : 0.0f;
    }
    __syncthreads();
    for (int p = 0; p < 16; ++p) {
      for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) {
          sum[i][j] += left[ty + 16 * i][p] * right[p][tx + 16 * j];
        }
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) {
      if (row + 16 * i < m && col + 16 * j < n) {
        c[(row + 16 * i) * n + col + 16 * j] = sum[i][j];
      }
    }
  }
}
