// Reduction: the softmax of each row, in three passes of one thread.
#include "harness.cuh"

__global__ void softmax(const float* logits, float* probabilities, int rows, int classes) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) {
    return;
  }
  const float* in = logits + row * classes;
  float* out = probabilities + row * classes;
  float largest = in[0];
  for (int c = 1; c < classes; c++) {
    largest = fmaxf(largest, in[c]);
  }
  float total = 0.0f;
  for (int c = 0; c < classes; c++) {
    total += expf(in[c] - largest);
  }
  for (int c = 0; c < classes; c++) {
    out[c] = expf(in[c] - largest) / total;
  }
}

int main() {
  const int rows = SIZE(8192, 64), classes = SIZE(1000, 100);
  const auto logits = random_values<float>(rows * classes, -4, 4);
  float *d_logits = to_device(logits), *d_out = zeros_on_device<float>(rows * classes);
  for (int r = 0; r < repeats; r++) {
    softmax<<<(rows + 31) / 32, 32>>>(d_logits, d_out, rows, classes);
  }

  const auto out = to_host(d_out, rows * classes);
  for (int row = rows - 1; row >= 0; row -= 13) {
    double total = 0;
    for (int c = 0; c < classes; c++) {
      total += std::exp(double(logits[row * classes + c]));
    }
    for (int c = 0; c < classes; c++) {
      const double expected = std::exp(double(logits[row * classes + c])) / total;
      expect_near(out[row * classes + c], expected, 1e-4 * expected);
    }
  }
}
