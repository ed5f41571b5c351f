#pragma kernhone when grid.x * block.x >= features
#pragma kernhone when disjoint(mean, features, data, samples * features)
#pragma kernhone launch mean_split<<<ceil_div(features, 16), dim3(16, 32)>>>(data, samples, features, mean)
__global__ void mean_split(const double* data, int samples, int features, double* mean) {
  __shared__ double partial[32][16];
  int f = blockIdx.x * blockDim.x + threadIdx.x;
  double sum = 0.0;
  for (int s = threadIdx.y; f < features && s < samples; s += blockDim.y) {
    sum += data[s * features + f];
  }
  partial[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y == 0 && f < features) {
    for (int part = 1; part < 32; part++) {
      sum += partial[part][threadIdx.x];
    }
    mean[f] = sum / samples;
  }
}
