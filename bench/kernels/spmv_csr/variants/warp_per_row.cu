#pragma kernhone when grid.x * block.x >= rows
#pragma kernhone launch csr_warp<<<ceil_div(rows, 4), dim3(32, 4)>>>(rows, starts, columns, values, x, y)
__global__ void csr_warp(int rows, const int* starts, const int* columns, const double* values,
                         const double* x, double* y) {
  int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) {
    return;
  }
  int end = starts[row + 1];
  double sum = 0.0;
  for (int k = starts[row] + threadIdx.x; k < end; k += 32) {
    sum += values[k] * x[columns[k]];
  }
  for (int step = 16; step > 0; step /= 2) {
    sum += __shfl_down_sync(0xffffffff, sum, step);
  }
  if (threadIdx.x == 0) {
    y[row] = sum;
  }
}
