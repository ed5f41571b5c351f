#pragma kernhone when grid.x * block.x >= n
#pragma kernhone when grid.y * block.y >= m
#pragma kernhone when disjoint(c, m * n, a, m * k) && disjoint(c, m * n, b, k * n)
#pragma kernhone launch gemm_down<<<dim3(ceil_div(m, 32), ceil_div(n, 8)), dim3(32, 8)>>>(m, n, k, a, b, c)
__global__ void gemm_down(int m, int n, int k, const float* a, const float* b, float* c) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  int col = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= m || col >= n) {
    return;
  }
  float sum = 0.0f;
  for (int p = 0; p < k; ++p) {
    sum += a[row * k + p] * b[p * n + col];
  }
  c[row * n + col] = sum;
}
