// Dense: a decaying running sum along each row, which is a recurrence.
#include "harness.cuh"

__global__ void row_scan(int rows, int length, double decay, const double* in, double* out) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r < rows) {
    const double* source = in + r * length;
    double* target = out + r * length;
    target[0] = source[0];
    for (int t = 1; t < length; t++) {
      target[t] = decay * target[t - 1] + source[t];
    }
  }
}

int main() {
  const int rows = SIZE(4096, 128), length = SIZE(1024, 96);
  const auto in = random_values<double>(rows * length, -1, 1);
  double *d_in = to_device(in), *d_out = zeros_on_device<double>(rows * length);
  for (int r = 0; r < repeats; r++) {
    row_scan<<<(rows + 63) / 64, 64>>>(rows, length, 0.9, d_in, d_out);
  }

  const auto out = to_host(d_out, rows * length);
  double carried = 0;
  for (int at = 0; at < rows * length; at++) {
    carried = (at % length > 0 ? 0.9 * carried : 0) + in[at];
    expect_near(out[at], carried, 1e-11);
  }
}
