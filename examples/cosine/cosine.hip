// Scores each row of a table by its cosine with a query, and checks the scores on the host.

#include <hip/hip_runtime.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void score(int rows, int width, const float* table, const float* query, float* scores) {
  const int row = hipBlockIdx_x * hipBlockDim_x + hipThreadIdx_x;
  if (row < rows) {
    float dot = 0;
    float squares = 0;
    for (int i = 0; i < width; ++i) {
      dot += table[row * width + i] * query[i];
      squares += table[row * width + i] * table[row * width + i];
    }
    scores[row] = dot / sqrtf(squares + 1e-6f);
  }
}

__global__ void rescale(int count, float factor, float* values) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) {
    values[i] *= factor;
  }
}

static void require(hipError_t status) {
  if (status != hipSuccess) {
    std::fprintf(stderr, "%s\n", hipGetErrorString(status));
    std::exit(1);
  }
}

int main() {
  const int rows = 512;
  const int width = 1024;
  std::vector<float> table(rows * width);
  std::vector<float> query(width);
  for (int i = 0; i < rows * width; ++i) {
    table[i] = 1 + std::sin(0.37f * float(i));
  }
  float length = 0;
  for (int i = 0; i < width; ++i) {
    query[i] = 1 + std::cos(0.11f * float(i));
    length += query[i] * query[i];
  }

  float* device_table = nullptr;
  float* device_query = nullptr;
  float* device_scores = nullptr;
  require(hipMalloc(&device_table, rows * width * sizeof(float)));
  require(hipMalloc(&device_query, width * sizeof(float)));
  require(hipMalloc(&device_scores, rows * sizeof(float)));
  require(hipMemcpy(device_table, table.data(), rows * width * sizeof(float), hipMemcpyHostToDevice));
  require(hipMemcpy(device_query, query.data(), width * sizeof(float), hipMemcpyHostToDevice));
  for (int repeat = 0; repeat < 3; ++repeat) {
    hipLaunchKernelGGL(score, dim3(rows / 128), dim3(128), 0, 0, rows, width, device_table, device_query,
                       device_scores);
    rescale<<<rows / 128, 128>>>(rows, 1 / std::sqrt(length), device_scores);
  }
  require(hipGetLastError());
  std::vector<float> scores(rows);
  require(hipMemcpy(scores.data(), device_scores, rows * sizeof(float), hipMemcpyDeviceToHost));

  int wrong = 0;
  for (int row = 0; row < rows; ++row) {
    double dot = 0;
    double squares = 0;
    for (int i = 0; i < width; ++i) {
      dot += double(table[row * width + i]) * query[i];
      squares += double(table[row * width + i]) * table[row * width + i];
    }
    wrong += std::fabs(scores[row] - dot / std::sqrt(squares * length)) < 1e-4 ? 0 : 1;
  }
  std::printf("%d of %d scores are wrong\n", wrong, rows);
  return wrong == 0 ? 0 : 1;
}
