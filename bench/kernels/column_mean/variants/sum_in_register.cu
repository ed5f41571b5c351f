__global__ void column_mean(const double* data, int samples, int features, double* mean) {
  int f = blockDim.x * blockIdx.x + threadIdx.x;
  if (f >= features) {
    return;
  }
  double sum = 0.0;
  for (int s = 0; s < samples; s++) {
    sum += data[s * features + f];
  }
  mean[f] = sum / samples;
}
