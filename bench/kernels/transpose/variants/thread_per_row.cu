#pragma kernhone when grid.x * block.x >= width
#pragma kernhone when grid.y * block.y >= height
#pragma kernhone when disjoint(out, width * height, in, width * height)
#pragma kernhone launch transpose_rows<<<ceil_div(height, 64), 64>>>(out, in, width, height)
__global__ void transpose_rows(float* out, const float* in, int width, int height) {
  int y = blockIdx.x * blockDim.x + threadIdx.x;
  if (y < height) {
    for (int x = 0; x < width; x++) {
      out[x * height + y] = in[y * width + x];
    }
  }
}
