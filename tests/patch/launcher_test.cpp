#include "patch/launcher.hpp"

#include "tests/patch/checkout.hpp"

namespace kernhone {
namespace {

// A runtime that prints what it is asked to do. `k<<<...>>>(...)` is compiled as `k % Launch(...)(...)`.
constexpr const char* runtime = R"(#include <stdio.h>
#include <stddef.h>
#include <initializer_list>
struct dim3 { unsigned x, y, z; dim3(unsigned a, unsigned b = 1, unsigned c = 1) : x(a), y(b), z(c) {} };
typedef int cudaStream_t;
enum cudaError_t { cudaSuccess, failure };
enum { cudaFuncAttributeMaxDynamicSharedMemorySize, cudaFuncAttributePreferredSharedMemoryCarveout, cudaFuncCachePreferL1 };
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, active };
int compiled_for = 90, capturing = 9;
struct cudaFuncAttributes { int maxThreadsPerBlock = 512, maxDynamicSharedSizeBytes = 49152, ptxVersion = compiled_for, preferredShmemCarveout = 25; };
cudaError_t cudaStreamIsCapturing(int stream, cudaStreamCaptureStatus* s) { *s = cudaStreamCaptureStatus(stream == capturing); return cudaSuccess; }
cudaError_t cudaFuncSetCacheConfig(void (*)(), int config) { printf("cache(%d) ", config); return cudaSuccess; }
enum cudaDeviceAttr { cudaDevAttrComputeCapabilityMinor, cudaDevAttrComputeCapabilityMajor };
cudaError_t cudaGetDevice(int*) { return cudaSuccess; }
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int) { *value = 9 * which; return cudaSuccess; }
cudaError_t cudaGetLastError() { printf("cleared "); return failure; }
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, void (*)()) { return cudaSuccess; }
cudaError_t cudaFuncSetAttribute(void (*)(), int which, int n) { which == 0 ? printf("opt-in ") : printf("carveout(%d) ", n); return cudaError_t(n > 99999); }
cudaError_t cudaMallocAsync(void** p, size_t n, int stream) { *p = p; printf("alloc(%zu,%d) ", n, stream); return cudaError_t(n > 99999999); }
typedef unsigned long long* cudaMemPool_t;
enum { cudaMemPoolAttrReleaseThreshold };
unsigned long long threshold = 0;
cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int) { *pool = &threshold; return cudaSuccess; }
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, int, cudaMemPool_t value) { *value = *pool; return cudaSuccess; }
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, int, cudaMemPool_t value) { *pool = *value; return cudaSuccess; }
cudaError_t cudaFreeAsync(void*, int stream) { printf("free(%d) ", stream); return cudaSuccess; }
struct Launch {
  dim3 grid, block;
  size_t shared;
  int stream;
  Launch(dim3 g, dim3 b, size_t n, int s) : grid(g), block(b), shared(n), stream(s) {}
  template <class... A> Launch operator()(A...) { return *this; }
};
void operator%(void (*kernel)(), Launch l) { kernel(); printf("(%ux%u,%u,%zu,%d) ", l.grid.x, l.grid.y, l.block.x, l.shared, l.stream); }
void sum() { printf("sum"); }
void first() { printf("first"); }
void second() { printf("second"); }
constexpr int SUM_T = 32;
)";

std::string output_of(const Launcher& launcher, const std::string& calls) {
  const TempFolder folder;
  write_file(folder.path() / "main.cpp",
             runtime + launcher.helpers +
                 replace_all(replace_all(launcher.definition, "<<<", " % Launch("), ">>>", ")") +
                 "\nint main() {\n" + calls + "}\n");
  Command command =
      shell_command(shell_word(KERNHONE_CXX) + " -std=c++11 -Wall -Wextra -Werror main.cpp && ./a.out");
  command.folder = folder.path();
  const Finished finished = run(command);
  return finished.output + finished.errors;
}

TEST(Launcher, RunsThePlanOnlyWhereAllOfItCanRun) {
  const Kernel kernel =
      kernel_from("__global__ void sum(int n, int parts, int bytes, float* y) { y[n] = parts + bytes; }");
  const Variant variant = parse_variant(
      "#pragma kernhone tune T = 32\n#pragma kernhone when n != 13\n#pragma kernhone scratch float "
      "part[parts]\n"
      "#pragma kernhone launch first<<<dim3(2, n / parts), T>>>(part)\n"
      "#pragma kernhone launch second<<<1, block, bytes>>>(part, y)\n"
      "__global__ void first(float*) {}\n__global__ void second(float*, float*) {}");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"4, 64, 0, 7, 100, 10, 0", "alloc(40,7) first(2x10,32,0,7) second(1x1,64,0,7) free(7)"},
      {"4, 64, 8, 7, 13, 10, 0", "sum(4x1,64,8,7)"},
      {"0, 64, 0, 7, 100, 10, 0", "sum(0x1,64,0,7)"},
      {"4, 64, 0, 7, 100, 0, 0", "sum(4x1,64,0,7)"},
      {"4, 64, 0, 7, -20, 10, 0", "alloc(40,7) second(1x1,64,0,7) free(7)"},
      {"4, 64, 0, 7, 70000, 1, 0", "alloc(4,7) free(7) sum(4x1,64,0,7)"},
      {"4, 1024, 0, 7, 1, 1, 0", "alloc(4,7) free(7) sum(4x1,1024,0,7)"},
      {"4, 64, 0, 7, 1, 50000000, 0", "alloc(200000000,7) cleared sum(4x1,64,0,7)"},
      {"4, 64, 0, 7, 1, 1, 60000", "alloc(4,7) opt-in first(2x1,32,0,7) second(1x1,64,60000,7) free(7)"},
      {"4, 64, 0, 7, 1, 1, 200000", "alloc(4,7) opt-in cleared free(7) sum(4x1,64,0,7)"}};
  std::string calls;
  std::string expected;
  for (const auto& [arguments, requests] : cases) {
    calls += "launch(" + arguments + ", nullptr); puts(\"\");\n";
    expected += requests + " \n";
  }
  EXPECT_EQ(output_of(make_launcher(kernel, variant, default_config(variant), {}), calls), expected);
}

TEST(Launcher, KeepsItsScratchInThePoolAndNeverLowersWhatTheApplicationKeeps) {
  const Variant variant = parse_variant(
      "#pragma kernhone scratch float part[n]\n#pragma kernhone launch first<<<1, 32>>>(part)\n__global__ "
      "void first(float*) {}");
  const Launcher launcher = make_launcher(kernel_from("__global__ void sum(int n) {}"), variant, {}, {});
  const std::string call = "launch(1, 1, 0, 0, 1 << 20); printf(\"%llu MiB \", threshold >> 20);\n";
  EXPECT_THAT(output_of(launcher, call + "threshold = 1 << 30;" + call),
              testing::ContainsRegex(" 72 MiB .* 1024 MiB"));
}

TEST(Launcher, LoadsTheLaterKernelsOfAPlanBeforeTheFirstStarts) {
  const Variant variant = parse_variant(
      "#pragma kernhone launch first<<<1, 32>>>(y)\n#pragma kernhone launch second<<<1, 32>>>(y)\n"
      "__global__ void first(float*) {}\n__global__ void second(float*) {}");
  const std::string code =
      make_launcher(kernel_from("__global__ void sum(float* y) { *y = 0; }"), variant, {}, {}).definition;
  EXPECT_LT(code.find("can_launch(second"), code.find("first<<<")) << code;
}

TEST(Launcher, GivesWayInAGraphAndInAnotherBuildAndHandsOnAttributes) {
  const Kernel kernel = kernel_from("__global__ void sum() {}");
  const Variant variant =
      parse_variant("#pragma kernhone launch first<<<1, 32>>>()\n__global__ void first() {}");
  Launcher launcher =
      make_launcher(kernel, variant, {},
                    {.demands = {.least_arch = 80, .arch_limit = 100, .macros = {"!defined(OTHER)"}},
                     .spares_graphs = true,
                     .copies_carveout = true,
                     .cache_config = "cudaFuncCachePreferL1"});
  EXPECT_EQ(output_of(launcher,
                      "for (int arch : {75, 80, 100}) { compiled_for = arch; launch(4, 64, 0, 7); }"
                      "compiled_for = 90; launch(4, 64, 0, capturing);"),
            "sum(4x1,64,0,7) cache(2) carveout(25) first(1x1,32,0,7) sum(4x1,64,0,7) sum(4x1,64,0,9) ");
  launcher.helpers = "#define OTHER\n";
  EXPECT_EQ(output_of(launcher, "launch(4, 64, 0, 7);"), "sum(4x1,64,0,7) ");
}

// The guard asks the GPU, which here is newer than the code that it was given to compile.
TEST(Launcher, AGuardOnTheDeviceDoesNotLetInABodyThatWasCompiledOut) {
  const Kernel kernel = kernel_from("__global__ void sum() {}");
  const Variant variant = parse_variant(
      "#pragma kernhone when device.arch >= 80\n#pragma kernhone launch first<<<1, 32>>>()\n"
      "__global__ void first() {\n#if __CUDA_ARCH__ >= 800\n__syncthreads();\n#endif\n}");
  const Launcher launcher =
      make_launcher(kernel, variant, {}, {.demands = demands_of(kernel, variant, {.arch = 90})});
  EXPECT_EQ(
      output_of(launcher, "for (int arch : {52, 75, 80, 90}) { compiled_for = arch; launch(4, 64, 0, 7); }"),
      "sum(4x1,64,0,7) sum(4x1,64,0,7) first(1x1,32,0,7) first(1x1,32,0,7) ");
}

}  // namespace
}  // namespace kernhone
