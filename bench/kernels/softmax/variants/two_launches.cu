#pragma kernhone when grid.x * block.x >= rows
#pragma kernhone when disjoint(probabilities, rows * classes, logits, rows * classes)
#pragma kernhone scratch float stats[2 * rows]
#pragma kernhone launch row_stats<<<ceil_div(rows, 32), 32>>>(logits, stats, rows, classes)
#pragma kernhone launch normalise<<<rows, 64>>>(logits, stats, probabilities, classes)
__global__ void row_stats(const float* logits, float* stats, int rows, int classes) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) {
    return;
  }
  const float* in = logits + row * classes;
  float largest = in[0];
  for (int c = 1; c < classes; c++) {
    largest = fmaxf(largest, in[c]);
  }
  float total = 0.0f;
  for (int c = 0; c < classes; c++) {
    total += expf(in[c] - largest);
  }
  stats[2 * row] = largest;
  stats[2 * row + 1] = total;
}

__global__ void normalise(const float* logits, const float* stats, float* probabilities, int classes) {
  int row = blockIdx.x;
  for (int c = threadIdx.x; c < classes; c += blockDim.x) {
    probabilities[row * classes + c] = expf(logits[row * classes + c] - stats[2 * row]) / stats[2 * row + 1];
  }
}
