// Dense: a matrix times a vector, one thread a row.
#include "harness.cuh"

__global__ void gemv(int rows, int cols, float alpha, const float* a, const float* x, float beta, float* y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) {
    return;
  }
  float sum = 0.0f;
  for (int j = 0; j < cols; j++) {
    sum += a[row * cols + j] * x[j];
  }
  y[row] = alpha * sum + beta * y[row];
}

int main() {
  const int rows = SIZE(4096, 128), cols = SIZE(4096, 128);
  const float alpha = 1.5f, beta = 0.5f;
  const auto a = random_values<float>(rows * cols, -1, 1);
  const auto x = random_values<float>(cols, -1, 1);
  const auto y = random_values<float>(rows, -1, 1);
  float *d_a = to_device(a), *d_x = to_device(x), *d_y = to_device(y);
  for (int r = 0; r < repeats; r++) {
    gemv<<<(rows + 127) / 128, 128>>>(rows, cols, alpha, d_a, d_x, beta, d_y);
  }

  const auto result = to_host(d_y, rows);
  for (int i = 0; i < rows; i++) {
    double sum = 0, expected = y[i];
    for (int j = 0; j < cols; j++) {
      sum += double(a[i * cols + j]) * x[j];
    }
    for (int r = 0; r < repeats; r++) {
      expected = alpha * sum + beta * expected;
    }
    expect_near(result[i], expected, 5e-3);
  }
}
