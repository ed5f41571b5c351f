// The two example kernels behind C functions, so that bench/jit.py can call them on PyTorch's tensors.

#include <kernhone/jit.hpp>

#include <cstdio>

namespace jit = kernhone::jit;

// Each launch returns whether its configuration was tuned for it.
extern "C" {

void* load(const char* file, const char* cache) {
  return new jit::Kernel(file,
                         {.on_miss = jit::Miss::nearest, .cache = cache, .log = [](const std::string& line) {
                            std::fprintf(stderr, "%s\n", line.c_str());
                          }});
}

bool attention(const jit::Kernel* kernel, void* stream, int batch, int length, void* q, void* k, void* v,
               void* out) {
  return kernel->launch(jit::Stream::cuda(stream), batch, length, q, k, v, out) == jit::Match::exact;
}

bool rmsnorm(const jit::Kernel* kernel, void* stream, int rows, int columns, void* x, void* weight, void* y) {
  return kernel->launch(jit::Stream::cuda(stream), rows, columns, x, weight, y, 1e-6F) == jit::Match::exact;
}
}
