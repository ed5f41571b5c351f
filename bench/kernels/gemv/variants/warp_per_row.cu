#pragma kernhone when grid.x * block.x >= rows
#pragma kernhone when disjoint(y, rows, a, rows * cols) && disjoint(y, rows, x, cols)
#pragma kernhone launch gemv_warp<<<ceil_div(rows, 4), dim3(32, 4)>>>(rows, cols, alpha, a, x, beta, y)
__global__ void gemv_warp(int rows, int cols, float alpha, const float* a, const float* x, float beta,
                          float* y) {
  int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) {
    return;
  }
  float sum = 0.0f;
  for (int j = threadIdx.x; j < cols; j += 32) {
    sum += a[row * cols + j] * x[j];
  }
  for (int step = 16; step > 0; step /= 2) {
    sum += __shfl_down_sync(0xffffffff, sum, step);
  }
  if (threadIdx.x == 0) {
    y[row] = alpha * sum + beta * y[row];
  }
}
