#pragma kernhone when grid.x * block.x >= rows
#pragma kernhone when disjoint(y, rows, a, rows * cols) && disjoint(y, rows, x, cols)
#pragma kernhone scratch float parts[rows * 4]
#pragma kernhone launch gemv_parts<<<dim3(ceil_div(rows, 64), 4), 64>>>(rows, cols, a, x, parts)
#pragma kernhone launch gemv_finish<<<ceil_div(rows, 64), 64>>>(rows, alpha, parts, beta, y)
__global__ void gemv_parts(int rows, int cols, const float* a, const float* x, float* parts) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  int length = (cols + 3) / 4;
  int end = min(cols, int(blockIdx.y + 1) * length);
  if (row < rows) {
    float sum = 0.0f;
    for (int j = blockIdx.y * length; j < end; j++) {
      sum += a[row * cols + j] * x[j];
    }
    parts[blockIdx.y * rows + row] = sum;
  }
}

__global__ void gemv_finish(int rows, float alpha, const float* parts, float beta, float* y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows) {
    float sum = 0.0f;
    for (int part = 0; part < 4; part++) {
      sum += parts[part * rows + row];
    }
    y[row] = alpha * sum + beta * y[row];
  }
}
