// A variant of kernels/gemm with 513 configurations, to measure how fast the tuner evaluates them.
// clang-format off
#pragma kernhone tune BX = 16, 8, 32
#pragma kernhone tune BY = 16, 4, 8, 32
#pragma kernhone tune TX = 4, 1, 2, 8
#pragma kernhone tune TY = 4, 1, 2, 8
#pragma kernhone tune DEPTH = 16, 8, 32
#pragma kernhone require BX * BY >= 64 && BX * BY * TX * TY <= 16384
#pragma kernhone require (BX * TX + BY * TY) * DEPTH * 4 <= 48000
#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when grid.y * block.y >= m
#pragma kernhone when disjoint(c, m * n, a, m * k) && disjoint(c, m * n, b, k * n)
#pragma kernhone launch gemm_tiled<<<dim3(ceil_div(n, BX * TX), ceil_div(m, BY * TY)), dim3(BX, BY)>>>(m, n, k, a, b, c)
// clang-format on
__global__ void __launch_bounds__(BX* BY)
    gemm_tiled(int m, int n, int k, const float* a, const float* b, float* c) {
  __shared__ float left[BY * TY][DEPTH];
  __shared__ float right[DEPTH][BX * TX];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int col = blockIdx.x * BX * TX, row = blockIdx.y * BY * TY;
  float sum[TY][TX] = {};
  for (int base = 0; base < k; base += DEPTH) {
    for (int at = ty * BX + tx; at < BY * TY * DEPTH; at += BX * BY) {
      const int i = at / DEPTH, p = at % DEPTH;
      left[i][p] = row + i < m && base + p < k ? a[(row + i) * k + base + p] : 0.0f;
    }
    for (int at = ty * BX + tx; at < DEPTH * BX * TX; at += BX * BY) {
      const int p = at / (BX * TX), j = at % (BX * TX);
      right[p][j] = col + j < n && base + p < k ? b[(base + p) * n + col + j] : 0.0f;
    }
    __syncthreads();
#pragma unroll
    for (int p = 0; p < DEPTH; ++p) {
#pragma unroll
      for (int i = 0; i < TY; ++i) {
#pragma unroll
        for (int j = 0; j < TX; ++j) {
          sum[i][j] += left[ty + BY * i][p] * right[p][tx + BX * j];
        }
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < TY; ++i) {
#pragma unroll
    for (int j = 0; j < TX; ++j) {
      if (row + ty + BY * i < m && col + tx + BX * j < n) {
        c[(row + ty + BY * i) * n + col + tx + BX * j] = sum[i][j];
      }
    }
  }
}
