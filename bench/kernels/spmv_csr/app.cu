// Sparse: a matrix in compressed rows times a vector, one thread a row.
#include "harness.cuh"

__global__ void spmv_csr(int rows, const int* starts, const int* columns, const double* values,
                         const double* x, double* y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows) {
    double sum = 0.0;
    for (int k = starts[row]; k < starts[row + 1]; k++) {
      sum += values[k] * x[columns[k]];
    }
    y[row] = sum;
  }
}

int main() {
  const int rows = SIZE(65536, 256), mean_length = 48, entries = rows * mean_length;
  std::vector<int> starts(rows + 1);
  for (int row = 1; row < rows; row++) {
    starts[row] = row * mean_length - int(mean_length * uniform());
  }
  starts[rows] = entries;
  const auto columns = random_values<int>(entries, 0, rows);
  const auto values = random_values<double>(entries, -1, 1);
  const auto x = random_values<double>(rows, -1, 1);
  int *d_starts = to_device(starts), *d_columns = to_device(columns);
  double *d_values = to_device(values), *d_x = to_device(x), *d_y = zeros_on_device<double>(rows);
  for (int r = 0; r < repeats; r++) {
    spmv_csr<<<(rows + 127) / 128, 128>>>(rows, d_starts, d_columns, d_values, d_x, d_y);
  }

  const auto y = to_host(d_y, rows);
  for (int row = 0; row < rows; row++) {
    double sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++) {
      sum += values[k] * x[columns[k]];
    }
    expect_near(y[row], sum, 1e-12);
  }
}
