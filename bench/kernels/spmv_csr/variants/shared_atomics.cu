#pragma kernhone when grid.x * block.x >= rows
#pragma kernhone launch csr_block<<<rows, 64>>>(starts, columns, values, x, y)
__global__ void csr_block(const int* starts, const int* columns, const double* values, const double* x,
                          double* y) {
  __shared__ double total;
  int row = blockIdx.x;
  if (threadIdx.x == 0) {
    total = 0.0;
  }
  __syncthreads();
  for (int k = starts[row] + threadIdx.x; k < starts[row + 1]; k += blockDim.x) {
    atomicAdd(&total, values[k] * x[columns[k]]);
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    y[row] = total;
  }
}
