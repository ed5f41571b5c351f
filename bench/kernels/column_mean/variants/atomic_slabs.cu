#pragma kernhone when grid.x * block.x >= features && samples > 0
#pragma kernhone when disjoint(mean, features, data, samples * features)
#pragma kernhone launch mean_clear<<<ceil_div(features, 64), 64>>>(features, mean)
#pragma kernhone launch mean_slabs<<<dim3(ceil_div(features, 64), 16), 64>>>(data, samples, features, mean)
__global__ void mean_clear(int features, double* mean) {
  int f = blockIdx.x * blockDim.x + threadIdx.x;
  if (f < features) {
    mean[f] = 0.0;
  }
}

__global__ void mean_slabs(const double* data, int samples, int features, double* mean) {
  int f = blockIdx.x * blockDim.x + threadIdx.x;
  if (f >= features) {
    return;
  }
  double sum = 0.0;
  for (int s = blockIdx.y; s < samples; s += gridDim.y) {
    sum += data[s * features + f];
  }
  atomicAdd(&mean[f], sum / samples);
}
