#include <cstdio>
#include <cstdlib>

#include "kernels.cuh"
#include "solver.h"

constexpr int threads = 256;
constexpr int tile = 16;
constexpr int max_iterations = 40;
constexpr float tolerance = 1e-6f;

static void check(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
    std::exit(2);
  }
}

static int blocks_for(int count, int size) { return (count + size - 1) / size; }

static void apply_operator(int width, int height, float rate, const float* exchange, const float* in,
                           float* out) {
  int cells = width * height;
  dim3 grid(blocks_for(width, tile), blocks_for(height, tile));
  conduct<<<grid, dim3(tile, tile)>>>(width, height, rate, in, out);
  radiate<<<blocks_for(cells, threads), threads>>>(cells, exchange, in, out);
}

static float dot(int cells, const float* x, const float* y, float* sum) {
  check(cudaMemset(sum, 0, sizeof(float)));
  dot_product<<<blocks_for(cells, threads), threads>>>(cells, x, y, sum);
  check(cudaGetLastError());
  float result = 0;
  check(cudaMemcpy(&result, sum, sizeof(float), cudaMemcpyDeviceToHost));
  return result;
}

static void axpby(int cells, float a, const float* x, float b, float* y) {
  combine<<<blocks_for(cells, threads), threads>>>(cells, a, x, b, y);
}

std::vector<float> simulate(int width, int height, int steps, float rate, const std::vector<float>& exchange,
                            const std::vector<float>& heating) {
  int cells = width * height;
  size_t bytes = cells * sizeof(float);
  float *matrix, *source, *temperature, *residual, *direction, *product, *sum;
  check(cudaMalloc(&matrix, cells * bytes));
  check(cudaMalloc(&source, bytes));
  check(cudaMalloc(&temperature, bytes));
  check(cudaMalloc(&residual, bytes));
  check(cudaMalloc(&direction, bytes));
  check(cudaMalloc(&product, bytes));
  check(cudaMalloc(&sum, sizeof(float)));
  check(cudaMemcpy(matrix, exchange.data(), cells * bytes, cudaMemcpyHostToDevice));
  check(cudaMemcpy(source, heating.data(), bytes, cudaMemcpyHostToDevice));
  check(cudaMemset(temperature, 0, bytes));

  std::vector<float> history(static_cast<size_t>(steps) * cells);
  for (int step = 0; step < steps; step++) {
    // The current temperature is the first guess at the next.
    check(cudaMemcpy(residual, source, bytes, cudaMemcpyDeviceToDevice));
    axpby(cells, 1.0f, temperature, 1.0f, residual);
    float target = tolerance * tolerance * dot(cells, residual, residual, sum);
    apply_operator(width, height, rate, matrix, temperature, product);
    axpby(cells, -1.0f, product, 1.0f, residual);
    check(cudaMemcpy(direction, residual, bytes, cudaMemcpyDeviceToDevice));
    float norm = dot(cells, residual, residual, sum);

    for (int iteration = 0; iteration < max_iterations; iteration++) {
      if (norm <= target) {
        break;
      }
      apply_operator(width, height, rate, matrix, direction, product);
      float alpha = norm / dot(cells, direction, product, sum);
      axpby(cells, alpha, direction, 1.0f, temperature);
      axpby(cells, -alpha, product, 1.0f, residual);
      float next_norm = dot(cells, residual, residual, sum);
      axpby(cells, 1.0f, residual, next_norm / norm, direction);
      norm = next_norm;
    }
    check(
        cudaMemcpy(&history[static_cast<size_t>(step) * cells], temperature, bytes, cudaMemcpyDeviceToHost));
  }

  for (float* buffer : {matrix, source, temperature, residual, direction, product, sum}) {
    check(cudaFree(buffer));
  }
  return history;
}
