#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/extractor/fixture.hpp"

namespace kernhone {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// "REPEATS x <<<GRID.X, BLOCK.X>>> NAME=VALUE ...", with a buffer's size in bytes.
std::vector<std::string> facts_in(const std::map<std::string, std::string>& files) {
  const Extraction extraction = extract_files(files);
  EXPECT_THAT(extraction.warnings, IsEmpty());
  std::vector<std::string> lines;
  for (const LaunchSite& site : extraction.kernels.at(0).launches) {
    for (const LaunchFacts& facts : site.facts) {
      const auto first = [](const auto& extent) { return extent ? std::to_string(extent->front()) : "?"; };
      std::string& line = lines.emplace_back(
          fmt::format("{:g} x <<<{}, {}>>>", facts.repeats, first(facts.grid), first(facts.block)));
      for (const auto& [name, argument] : facts.arguments) {
        line += argument.integer ? fmt::format(" {}={}", name, *argument.integer)
                : argument.real  ? fmt::format(" {}={:g}", name, *argument.real)
                                 : fmt::format(" {}={}B", name, argument.bytes.value_or(0));
      }
    }
  }
  return lines;
}

std::vector<std::string> facts_of(const std::string& main, const std::string& above = "") {
  return facts_in({{"main.cu", "__global__ void k(int n, float* a) {}\nint input();\n" + above +
                                   "\nint main(int argc, char** argv) { float* a;\n" + main + "\n}"}});
}

TEST(Facts, ReachLaunchesThroughMacrosAndTheRuntime) {
  EXPECT_THAT(
      facts_of("int n = 5; cudaMalloc(&a, 20); void* list[] = {&n, &a};"
               "cudaLaunchKernel((void*)k, 2, dim3(64), list); TIMED(k<<<3, 32>>>(7, a)); GO(4);",
               "#define TIMED(...) { __VA_ARGS__; }\n#define GO(g) k<<<g, 8>>>(g, a)"),
      ElementsAre("1 x <<<2, 64>>> a=20B n=5", "1 x <<<3, 32>>> a=20B n=7", "1 x <<<4, 8>>> a=20B n=4"));
}

TEST(Facts, FollowAKernelsAddressIntoAWrapper) {
  EXPECT_THAT(facts_of("cudaMalloc(&a, 20); chevrons(k, 5, a); runtime((void*)k, 6, a);",
                       "template <class K, class... A> void chevrons(K kernel, A... rest) { kernel<<<2, "
                       "64>>>(rest...); }\n"
                       "void runtime(void* kernel, int n, float* a) { void* list[] = {&n, &a};"
                       "cudaLaunchKernel(kernel, 3, 32, list); }"),
              ElementsAre("1 x <<<2, 64>>> a=20B n=5", "1 x <<<3, 32>>> a=20B n=6"));
}

TEST(Facts, FollowLocalsMacrosAndMaths) {
  EXPECT_THAT(
      facts_of("int n = N; n += 24; dim3 block; block.x = 64; CHECK(cudaMalloc((void**)&a, n * sizeof *a));"
               "dim3 grid((size_t)ceil((float)(n + 1) / block.x), 2); k<<<grid, block>>>(n, a);",
               "#define N 1000\n#define CHECK(c) do { cudaError_t e = c; if (e != cudaSuccess) exit(1); } "
               "while (0)"),
      ElementsAre("1 x <<<17, 64>>> a=4096B n=1024"));
}

TEST(Facts, KeepADefaultThatOnlyArgumentsChange) {
  EXPECT_THAT(facts_of("int n = argc > 1 ? atoi(argv[1]) : 8; for (int i = 1; i < argc; ++i) n = input();"
                       "if (const char* s = getenv(\"N\")) n = atoi(s); k<<<n, 1>>>(n, a);"),
              ElementsAre("1 x <<<8, 1>>> n=8"));
  EXPECT_THAT(facts_of("if (argc != 2) return 1; int n = atoi(argv[1]); k<<<n, 32>>>(n, a);"),
              ElementsAre("1 x <<<?, 32>>>"));
}

TEST(Facts, ClaimNothingThatMayHaveChanged) {
  for (const char* change :
       {"if (input()) n = 5;", "read(&n);", "for (int i = 0; i < 9; ++i) if (i == 7) n = 1;",
        "switch (input()) { case 1: n = 2; break; }", "int v[2] = {4, 4}; v[input()] = 1; n = v[0];"}) {
    EXPECT_THAT(facts_of(std::string("int n = 4;") + change + "k<<<1, 1>>>(n, a);", "void read(int*);"),
                ElementsAre("1 x <<<1, 1>>>"))
        << change;
  }
}

TEST(Facts, SampleLoops) {
  EXPECT_THAT(
      facts_of("for (int t = 0; t < 10; t++) for (int i = 1; i <= 3000; ++i) k<<<i, 1>>>(i, a);"),
      ElementsAre("10000 x <<<1, 1>>> n=1", "10000 x <<<1501, 1>>> n=1501", "10000 x <<<3000, 1>>> n=3000"));
  EXPECT_THAT(facts_of("for (int s = 4; s > 1; s >>= 1) k<<<s, 1>>>(0, a);"),
              ElementsAre("1 x <<<4, 1>>> n=0", "1 x <<<2, 1>>> n=0"));
}

TEST(Facts, FollowContainersHelpersAndLambdas) {
  EXPECT_THAT(facts_of("std::vector<float> v(100); v[0] = 1; a = allocate<float>(v.size()); float* b = "
                       "allocate<float>(100);"
                       "auto go = [&](int n) { k<<<std::max(n / 50, 1), 1>>>(n, a); };"
                       "for (int t = 0; t < 30; ++t) { go(v.size()); std::swap(a, b); }",
                       "#include <vector>\ntemplate <class T> T* allocate(size_t n) { T* p = nullptr; "
                       "cudaMalloc(&p, n * sizeof(T)); return p; }"),
              ElementsAre("30 x <<<2, 1>>> a=400B n=100"));
}

TEST(Facts, CrossFilesThroughObjects) {
  EXPECT_THAT(
      facts_in(
          {{"mesh.cuh",
            "struct Mesh { int cells; double h; double* u; };\n"
            "class Solver { public: Solver(int n); void step(); private: Mesh mesh_; int block_ = 128; };"},
           {"solver.cu",
            "#include \"mesh.cuh\"\n__constant__ int halo;\n__global__ void k(Mesh mesh) { *mesh.u = halo; "
            "}\n"
            "Solver::Solver(int n) : mesh_{n, 1.0 / n} { cudaMalloc(&mesh_.u, n * 8); int h = 2; "
            "cudaMemcpyToSymbol(halo, &h, sizeof h); }\n"
            "void Solver::step() { k<<<mesh_.cells / block_, block_>>>(mesh_); }"},
           {"main.cu", "#include \"mesh.cuh\"\nint size = 256;\nint main() { Solver s(size); s.step(); }"}}),
      ElementsAre("1 x <<<2, 128>>> halo=2 mesh.cells=256 mesh.h=0.00390625 mesh.u=2048B"));
}

TEST(Facts, TellAliasesFromOtherBuffers) {
  const Kernel kernel = kernel_from(
      "__global__ void k(int* a, int* b, int* c) {}\n"
      "void run() { int *p, *q; cudaMalloc(&p, 8); cudaMalloc(&q, 8); k<<<1, 1>>>(p, q, p); }");
  const auto& arguments = kernel.launches.at(0).facts.at(0).arguments;
  EXPECT_EQ(arguments.at("a").buffer, arguments.at("c").buffer);
  EXPECT_NE(arguments.at("a").buffer, arguments.at("b").buffer);
}

}  // namespace
}  // namespace kernhone
