#pragma kernhone when grid.x * block.x >= rows
#pragma kernhone launch csr_rows<<<ceil_div(rows, 32 * 16), 32>>>(rows, starts, columns, values, x, y)
__global__ void csr_rows(int rows, const int* starts, const int* columns, const double* values,
                         const double* x, double* y) {
  int first = 16 * (blockIdx.x * blockDim.x + threadIdx.x);
  for (int row = first; row < first + 16 && row < rows; row++) {
    double sum = 0.0;
    for (int k = starts[row]; k < starts[row + 1]; k++) {
      sum += values[k] * x[columns[k]];
    }
    y[row] = sum;
  }
}
