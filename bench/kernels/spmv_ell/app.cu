// Sparse: a matrix with rows padded to one width, times a vector. A negative column marks padding.
#include "harness.cuh"

__global__ void spmv_ell(int rows, int width, const int* columns, const float* values, const float* x,
                         float* y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  while (row < rows) {
    float sum = 0.0f;
    for (int k = 0; k < width; k++) {
      int column = columns[row * width + k];
      if (column >= 0) {
        sum += values[row * width + k] * x[column];
      }
    }
    y[row] = sum;
    row += blockDim.x * gridDim.x;
  }
}

int main() {
  const int rows = SIZE(262144, 512), width = 32;
  auto columns = random_values<int>(rows * width, -200, 200);
  for (int at = 0; at < rows * width; at++) {
    const int column = at / width + columns[at];
    columns[at] = column >= 0 && column < rows && at % width < 24 + at / width % 9 ? column : -1;
  }
  const auto values = random_values<float>(rows * width, -1, 1);
  const auto x = random_values<float>(rows, -1, 1);
  int* d_columns = to_device(columns);
  float *d_values = to_device(values), *d_x = to_device(x), *d_y = zeros_on_device<float>(rows);
  for (int r = 0; r < repeats; r++) {
    spmv_ell<<<SIZE(512, 2), 256>>>(rows, width, d_columns, d_values, d_x, d_y);
  }

  const auto y = to_host(d_y, rows);
  for (int row = 0; row < rows; row++) {
    double sum = 0;
    for (int at = row * width; at < (row + 1) * width; at++) {
      sum += columns[at] >= 0 ? double(values[at]) * x[columns[at]] : 0;
    }
    expect_near(y[row], sum, 1e-4);
  }
}
