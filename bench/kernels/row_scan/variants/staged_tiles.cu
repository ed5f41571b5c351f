#pragma kernhone when grid.x * block.x >= rows && length > 0
#pragma kernhone when disjoint(out, rows * length, in, rows * length)
#pragma kernhone launch scan_tiles<<<ceil_div(rows, 32), dim3(32, 8)>>>(rows, length, decay, in, out)
__global__ void scan_tiles(int rows, int length, double decay, const double* in, double* out) {
  __shared__ double tile[32][33];
  int lane = threadIdx.x;
  int top = blockIdx.x * 32;
  int height = min(32, rows - top);
  double carried = 0.0;
  for (int base = 0; base < length; base += 32) {
    int width = min(32, length - base);
    for (int r = threadIdx.y; r < height && lane < width; r += 8) {
      tile[r][lane] = in[(top + r) * length + base + lane];
    }
    __syncthreads();
    if (threadIdx.y == 0 && lane < height) {
      for (int t = 0; t < width; t++) {
        carried = decay * carried + tile[lane][t];
        tile[lane][t] = carried;
      }
    }
    __syncthreads();
    for (int r = threadIdx.y; r < height && lane < width; r += 8) {
      out[(top + r) * length + base + lane] = tile[r][lane];
    }
  }
}
