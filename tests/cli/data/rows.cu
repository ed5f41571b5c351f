// Each thread walks a row, so a warp's loads are far apart, and the sum lives in global memory.
__global__ void row_dot(int rows, int cols, const float* a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows) {
    for (int j = 0; j < cols; j++) {
      y[i] += a[i * cols + j] * x[j];
    }
  }
}

int main() {
  const int rows = 64;
  const int cols = 512;
  float *a, *x, *y;
  cudaMalloc(&a, rows * cols * sizeof(float));
  cudaMalloc(&x, cols * sizeof(float));
  cudaMalloc(&y, rows * sizeof(float));
  row_dot<<<rows / 32, 32>>>(rows, cols, a, x, y);
  return cudaDeviceSynchronize();
}
