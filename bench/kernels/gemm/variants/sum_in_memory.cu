__global__ void gemm(int m, int n, int k, const float* a, const float* b, float* c) {
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < m && col < n) {
    c[row * n + col] = 0.0f;
    for (int p = 0; p < k; ++p) {
      c[row * n + col] += a[row * k + p] * b[p * n + col];
    }
  }
}
