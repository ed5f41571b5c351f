#pragma kernhone when rows % 128 == 0 && cols % 8 == 0
#pragma kernhone tune ROWS = 4, 2, 8
#pragma kernhone when grid.x * block.x >= rows
#pragma kernhone when disjoint(y, rows, a, rows * cols) && disjoint(y, rows, x, cols)
#pragma kernhone launch row_dot_warp<<<ceil_div(rows, ROWS), dim3(32, ROWS)>>>(rows, cols, a, x, y)
__global__ void row_dot_warp(int rows, int cols, const float* a, const float* x, float* y) {
  int i = blockIdx.x * ROWS + threadIdx.y;
  if (i >= rows) return;
  float sum = 0;
  for (int j = 0; j < cols / 32; j++) sum += a[i * cols + j * 32 + threadIdx.x] * x[j * 32 + threadIdx.x];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(0xffffffff, sum, step);
  if (threadIdx.x == 0) y[i] = sum;
}
