#pragma kernhone when grid.x * block.x >= features
#pragma kernhone when disjoint(mean, features, data, samples * features)
#pragma kernhone launch mean_warp<<<features, 32>>>(data, samples, features, mean)
__global__ void mean_warp(const double* data, int samples, int features, double* mean) {
  double sum = 0.0;
  for (int s = threadIdx.x; s < samples; s += 32) {
    sum += data[s * features + blockIdx.x];
  }
  for (int step = 16; step > 0; step /= 2) {
    sum += __shfl_xor_sync(0xffffffff, sum, step);
  }
  if (threadIdx.x == 0) {
    mean[blockIdx.x] = sum / samples;
  }
}
