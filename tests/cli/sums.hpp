#pragma once

#include <fmt/core.h>

#include <string>

// A kernel that is quick to emulate and that only a model can speed up. Whatever its input is, it adds up the
// numbers below 512 in some order.
namespace kernhone::sums {

// It adds up only `terms` of the numbers, a power of two. So it is right, and the faster the fewer they are.
inline std::string kernel(int terms) {
  return fmt::format(R"(__global__ void total(int n, const unsigned* seed_of, unsigned* out) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned seed = seed_of[i], sum = {}, k = {};
  while (k--) sum += (seed ^ k) & {};
  out[i] = sum + seed;
}}
)",
                     (512 * 511 - terms * (terms - 1)) / 2, terms, terms - 1);
}

inline std::string program() {
  return kernel(512) + R"(
int main() {
  const int n = 128;
  unsigned *seed_of, *out;
  cudaMalloc(&seed_of, n * sizeof(unsigned));
  cudaMalloc(&out, n * sizeof(unsigned));
  total<<<n / 64, 64>>>(n, seed_of, out);
}
)";
}

inline std::string reply(const std::string& code, const std::string& words = "Strategy: add fewer terms") {
  return words + "\n\n```cuda\n" + code + "```\n";
}

}  // namespace kernhone::sums
