#pragma kernhone when grid.x * block.x >= width
#pragma kernhone when grid.y * block.y >= height
#pragma kernhone when disjoint(out, width * height, in, width * height)
#pragma kernhone launch tiles<<<dim3(ceil_div(width, 32), ceil_div(height, 32)), 256>>>( \
    out, in, width, height)
__global__ void tiles(float* out, const float* in, int width, int height) {
  __shared__ float tile[32][33];
  int lane = threadIdx.x % 32;
  int left = blockIdx.x * 32;
  int top = blockIdx.y * 32;
  for (int i = threadIdx.x / 32; i < 32; i += 8) {
    if (left + lane < width && top + i < height) {
      tile[i][lane] = in[(top + i) * width + left + lane];
    }
  }
  __syncthreads();
  for (int i = threadIdx.x / 32; i < 32; i += 8) {
    if (left + i < width && top + lane < height) {
      out[(left + i) * height + top + lane] = tile[lane][i];
    }
  }
}
