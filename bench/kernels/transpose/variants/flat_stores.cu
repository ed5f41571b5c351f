#pragma kernhone when grid.x * block.x >= width
#pragma kernhone when grid.y * block.y >= height
#pragma kernhone when disjoint(out, width * height, in, width * height)
#pragma kernhone launch transpose_flat<<<ceil_div(width * height, 256), 256>>>(out, in, width, height)
__global__ void transpose_flat(float* out, const float* in, int width, int height) {
  int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < width * height) {
    out[at] = in[at % height * width + at / height];
  }
}
