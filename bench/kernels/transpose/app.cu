// Dense: a matrix transposed, one thread an element.
#include "harness.cuh"

__global__ void transpose(float* out, const float* in, int width, int height) {
  int x = threadIdx.x + blockDim.x * blockIdx.x;
  int y = threadIdx.y + blockDim.y * blockIdx.y;
  if (x >= width || y >= height) {
    return;
  }
  out[x * height + y] = in[y * width + x];
}

int main() {
  const int width = SIZE(4096, 128), height = SIZE(2048, 64);
  const auto in = random_values<float>(width * height, -1, 1);
  float *d_in = to_device(in), *d_out = zeros_on_device<float>(width * height);
  const dim3 block(32, 8), grid((width + 31) / 32, (height + 7) / 8);
  for (int r = 0; r < repeats; r++) {
    transpose<<<grid, block>>>(d_out, d_in, width, height);
  }

  const auto out = to_host(d_out, width * height);
  for (int at = width * height - 1; at >= 0; at -= 7) {
    expect_near(out[at], in[at % height * width + at / height], 0);
  }
}
