#pragma kernhone launch ell_warp<<<ceil_div(rows, 8), dim3(32, 8)>>>(rows, width, columns, values, x, y)
__global__ void ell_warp(int rows, int width, const int* columns, const float* values, const float* x,
                         float* y) {
  int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) {
    return;
  }
  float sum = 0.0f;
  for (int k = threadIdx.x; k < width; k += 32) {
    int column = columns[row * width + k];
    if (column >= 0) {
      sum += values[row * width + k] * x[column];
    }
  }
  for (int step = 16; step > 0; step /= 2) {
    sum += __shfl_down_sync(0xffffffff, sum, step);
  }
  if (threadIdx.x == 0) {
    y[row] = sum;
  }
}
