#include "kernels.cuh"

__global__ void conduct(int width, int height, float rate, const float* in, float* out) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= width || row >= height) {
    return;
  }
  int cell = row * width + column;
  float here = in[cell];
  float west = column > 0 ? in[cell - 1] : here;
  float east = column < width - 1 ? in[cell + 1] : here;
  float north = row > 0 ? in[cell - width] : here;
  float south = row < height - 1 ? in[cell + width] : here;
  out[cell] = here + rate * (4.0f * here - west - east - north - south);
}

__global__ void radiate(int cells, const float* exchange, const float* x, float* y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < cells) {
    for (int column = 0; column < cells; column++) {
      y[row] += exchange[row * cells + column] * x[column];
    }
  }
}

__global__ void dot_product(int cells, const float* x, const float* y, float* sum) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < cells) {
    atomicAdd(sum, x[i] * y[i]);
  }
}

__global__ void combine(int cells, float a, const float* x, float b, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < cells) {
    y[i] = a * x[i] + b * y[i];
  }
}
