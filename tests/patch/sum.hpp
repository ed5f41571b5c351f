#pragma once

#include <string>

// A small program, and a variant of its kernel with a launch plan.
namespace kernhone::sum {

inline const std::string plain = R"(__global__ void sum(int n, int* y) {
  y[0] = n;
}
int main() { sum<<<1, 32>>>(1, nullptr); }
)";

inline const std::string plan =
    "#pragma kernhone launch fast<<<n, 32>>>(n, y)\n__global__ void fast(int n, int* y) { y[0] = n; }\n";

}  // namespace kernhone::sum
