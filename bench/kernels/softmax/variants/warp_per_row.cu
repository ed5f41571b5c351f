#pragma kernhone when grid.x * block.x >= rows
#pragma kernhone when disjoint(probabilities, rows * classes, logits, rows * classes)
#pragma kernhone launch softmax_warp<<<ceil_div(rows, 4), dim3(32, 4)>>>(logits, probabilities, rows, classes)
__global__ void softmax_warp(const float* logits, float* probabilities, int rows, int classes) {
  int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) {
    return;
  }
  const float* in = logits + row * classes;
  float largest = in[0];
  for (int c = threadIdx.x; c < classes; c += 32) {
    largest = fmaxf(largest, in[c]);
  }
  for (int step = 16; step > 0; step /= 2) {
    largest = fmaxf(largest, __shfl_xor_sync(0xffffffff, largest, step));
  }
  float total = 0.0f;
  for (int c = threadIdx.x; c < classes; c += 32) {
    total += expf(in[c] - largest);
  }
  for (int step = 16; step > 0; step /= 2) {
    total += __shfl_xor_sync(0xffffffff, total, step);
  }
  for (int c = threadIdx.x; c < classes; c += 32) {
    probabilities[row * classes + c] = expf(in[c] - largest) / total;
  }
}
