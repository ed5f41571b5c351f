#pragma kernhone when grid.x * block.x >= rows && length > 0
#pragma kernhone when disjoint(out, rows * length, in, rows * length)
#pragma kernhone launch scan_warp<<<ceil_div(rows, 4), dim3(32, 4)>>>(rows, length, decay, in, out)
__global__ void scan_warp(int rows, int length, double decay, const double* in, double* out) {
  int r = blockIdx.x * blockDim.y + threadIdx.y;
  int lane = threadIdx.x;
  if (r >= rows) {
    return;
  }
  double carried = 0.0;
  for (int base = 0; base < length; base += 32) {
    int t = base + lane;
    double value = t < length ? in[r * length + t] : 0.0;
    if (lane == 0) {
      value += decay * carried;
    }
    double weight = decay;
    for (int step = 1; step < 32; step *= 2) {
      double earlier = __shfl_up_sync(0xffffffff, value, step);
      if (lane >= step) {
        value += weight * earlier;
      }
      weight *= weight;
    }
    if (t < length) {
      out[r * length + t] = value;
    }
    carried = __shfl_sync(0xffffffff, value, 31);
  }
}
