#include "extractor/rules.hpp"

#include <gmock/gmock.h>

#include "tests/extractor/fixture.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

const Kernel& in_double() {
  static const Kernel kernel = kernel_from(R"(#define WIDTH 4
__host__ __device__ double twice(double x) { return 2 * x; }
__global__ void k(int n, double* a) {
#ifdef SINGLE
  a[n] = sqrtf(a[WIDTH]);
#else
  a[n] = twice(a[WIDTH]);
#endif
})");
  return kernel;
}

const Kernel& in_float() {
  static const Kernel kernel = kernel_from("__global__ void k(int n, float* a) { a[n] = __expf(a[0]); }");
  return kernel;
}

// "" if the variant is allowed.
std::string fault(const std::string& text, const Kernel& kernel = in_double(),
                  const RuleOptions& options = {}) {
  const NoToolkit no_toolkit;
  return broken_rule(kernel, parse_variant(text), options).value_or("");
}

std::string with_body(const std::string& body, const std::string& type = "double") {
  return "__global__ void k(int n, " + type + "* a) {\n" + body + "\n}\n";
}

std::string before(const std::string& code) { return code + "\n" + with_body(""); }

std::string planned(const std::string& code) {
  return "#pragma kernhone tune ROWS = 1, 2\n#pragma kernhone launch fast<ROWS><<<1, 1>>>(a)\n" + code;
}

TEST(Rules, AllowOrdinaryDeviceCode) {
  EXPECT_EQ(fault(planned(R"(#include <cooperative_groups.h>
#include <cstdint>
#define TILE 16
#define WIDTH 4
#ifndef M_PI
#define M_PI 3.14
#endif
namespace cg = cooperative_groups;
constexpr int pad = 1;
static const double weight = 0.1;
__constant__ double table[2] = {1, 2};
extern __shared__ double dynamic[];
struct Pair { double x; __device__ double get() const { return x; } static constexpr int size = 2; };
__device__ constexpr int up(int n) { return n + pad; }
// float, clock() and #include "x" in a comment
template <int R> __global__ void __launch_bounds__(64) fast(double* a) {
  static __shared__ double tile[up(TILE)];
  static constexpr int half = R;
  const auto load = [&](int i) { return __ldg(a + i); };
  double best = -INFINITY;
  _Pragma("unroll") for (uint32_t i = 0; i < half; ++i) best = fmax(best, 0.25f * load(i));
#if __CUDA_ARCH__ >= 800
  asm volatile("ld.global.nc.f64 %0, [%1];" : "=d"(best) : "l"(a));
#endif
  cg::this_thread_block().sync();
  *(double2*)a = make_double2(sqrt(best) * weight * table[0], Pair{tile[0]}.get() + twice(dynamic[0]));
})")),
            "");
  EXPECT_EQ(fault("__host__ __device__ double twice(double x) { return x + x; }"), "");
  EXPECT_EQ(
      fault(with_body("#ifdef SINGLE\n  a[n] = sqrtf(a[WIDTH]);\n#else\n  a[n] = 2 * a[WIDTH];\n#endif")),
      "");
}

TEST(Rules, RefuseHostCode) {
  EXPECT_THAT(fault(before("#include <cstdio>\nstatic int ran = std::puts(\"x\");")),
              AllOf(StartsWith("variant.cu:2: "), HasSubstr("host code")));
  for (const char* code :
       {"void helper() {}", "__host__ __device__ int both() { return 1; }", "struct S { S() {} };",
        "const int seed = rand();", "template <class T> struct S { static inline int n = rand(); };",
        "#ifndef __CUDA_ARCH__\nint hidden;\n#endif", "asm(\"nop\");",
        "__attribute__((constructor)) __device__ void early() {}", "__device__ void f() { system(\"x\"); }",
        "__host__ __device__ double twice(double x) { exit(0); }"}) {
    EXPECT_THAT(fault(before(code)), HasSubstr("host code")) << code;
  }
  EXPECT_THAT(fault(with_body("k<<<1, 1>>>(0, a);")), HasSubstr("device-side launch"));
  EXPECT_THAT(fault(before("extern \"C\" __device__ double elsewhere(double);")), HasSubstr("not defined"));
}

TEST(Rules, RefuseToReadFiles) {
  for (const char* code :
       {"#include \"mine.h\"", "#include <cuda/../../mine.h>", "#include <unistd.h>", "%:include \"mine.h\"",
        "#inc\\\nlude \"mine.h\"", "#import \"mine.h\"", "#embed \"mine.h\"",
        "#if __has_include(\"mine.h\")\n#endif",
        "#define J(a, b) a##b\n#if J(__has_, include)(\"mine.h\")\n#endif", "#line 1 \"kernel.cu\"",
        "#pragma pack(1)", "__device__ void f() { asm(\".inc\" \"bin \\\"mine.h\\\"\"); }"}) {
    EXPECT_THAT(fault(before(code)), StartsWith("variant.cu:")) << code;
  }
}

TEST(Rules, RefuseState) {
  for (const char* code :
       {"__device__ double saved[9];", "namespace { __managed__ int known; }",
        "template <class T> __device__ T cache;", "struct S { mutable int n; };\n__device__ const S s{};",
        "__device__ int f() { static int calls; return ++calls; }",
        "__device__ double f(double x) { static const double first = x; return first; }",
        "__device__ const int t[2] = {};\n__device__ void f() { *(int*)t = 1; }"}) {
    EXPECT_THAT(fault(before(code)), HasSubstr("mutable global")) << code;
  }
  EXPECT_THAT(fault(with_body("asm(\".global .u32 saved;\");")), HasSubstr("global variable"));
  EXPECT_THAT(fault(with_body("*a = *new double;")), HasSubstr("heap"));
  EXPECT_THAT(fault(with_body("if (clock64() > 9) return;")), HasSubstr("clock"));
  EXPECT_THAT(fault(with_body("asm(\"mov.u32 %0, %%clock;\" : \"=r\"(n));")), HasSubstr("clock"));
}

TEST(Rules, RefuseLowerPrecision) {
  for (const char* body : {"float x = a[0];", "*a = sqrtf(*a);", "*a *= 0.1f;", "auto x = 1.f; x += *a;",
                           "*a = __double2float_rn(*a);", "*a = make_float2(*a, 0).x;", "*a = 1.f / n;",
                           "asm(\"{.reg .b32 t; cvt.rn.f32.f64 t, %0;}\" : \"+d\"(*a));"}) {
    EXPECT_THAT(fault(with_body(body)), AllOf(StartsWith("variant.cu:2: "), HasSubstr("narrower"))) << body;
  }
  EXPECT_EQ(fault(with_body("float x = __sinf(*a);"), in_double(), {.allow_lower_precision = true}), "");
  EXPECT_EQ(fault(with_body("double x = 0.1f * __expf(rsqrtf(*a));", "float"), in_float()), "");
  EXPECT_THAT(fault(with_body("*a = __fdividef(1, *a);", "float"), in_float()), HasSubstr("__fdividef"));
  EXPECT_THAT(fault(with_body("asm(\"rcp.approx.f32 %0, %0;\" : \"+f\"(*a));", "float"), in_float()),
              HasSubstr("rcp.approx"));
  EXPECT_THAT(fault("#include <cuda_fp16.h>\n" + with_body("*a = __float2half(*a);", "float"), in_float()),
              HasSubstr("half"));
  EXPECT_THAT(
      fault("#include <mma.h>\n" + with_body("*a = nvcuda::wmma::__float_to_tf32(*a);", "float"), in_float()),
      HasSubstr("TF32"));
  Kernel fast = in_float();
  fast.flags.options = {"--use_fast_math"};
  EXPECT_EQ(fault(with_body("*a = __fdividef(1, *a);", "float"), fast), "");
}

TEST(Rules, RefuseNarrowIntegersThatLargerProblemsWouldOverflow) {
  for (const char* body :
       {"short i = blockIdx.x * blockDim.x + threadIdx.x;", "int i = blockIdx.x; unsigned short j = i / 2;",
        "for (short j = 0; j < n; j++) a[j] = 0;", "for (int j = 0; j < n; j++) { char k = j + 1; }",
        "short column = ((int*)a)[0];", "short i = 0; i += n;", "for (short j = 0; *a > 0 && j < n; j++) {}",
        "short cell = min(int(*a), n - 1);"}) {
    EXPECT_THAT(fault(with_body(body)), AllOf(StartsWith("variant.cu:2: "), HasSubstr("narrower than `int`")))
        << body;
  }
  EXPECT_EQ(fault(with_body(R"(short t = threadIdx.y * blockDim.x + threadIdx.x;
    unsigned word = ((unsigned*)a)[n];
    unsigned char low = word, second = word >> 8, third = (word >> 16) & 255, byte = ((unsigned char*)a)[n];
    unsigned char lane = n % 32, clamped = min(max(n, 0), 255), sum = low + second, flag = n > 0 ? 1 : 0;
    for (short j = 0; j < WIDTH; j++) a[j] = 0;
    bool some = n;)")),
            "");
  const Kernel narrow = kernel_from("__global__ void k(int n, double* a) { short i = n; a[i] = 0; }");
  EXPECT_EQ(fault(with_body("short i = n; a[i] = 0;"), narrow), "");
}

TEST(Rules, RefuseToReadRealsIntoIntegers) {
  EXPECT_THAT(fault(with_body("int largest = a[0];")), HasSubstr("into an integer"));
  EXPECT_EQ(fault(with_body("int row = sqrt(8.0 * n + 1) / 2; bool some = a[row];")), "");
  const Kernel binning = kernel_from("__global__ void k(int n, double* a) { a[int(a[n] / 2)] = 0; }");
  EXPECT_EQ(fault(with_body("int whole = a[n];"), binning), "");
}

TEST(Rules, LookIntoEveryBranch) {
  EXPECT_THAT(fault(planned("template <int R, class T = double> __global__ void fast(T* a) { if constexpr (R "
                            "== 2) *a = sqrtf(*a); }")),
              HasSubstr("narrower"));
  EXPECT_THAT(fault(with_body("#ifdef __CUDACC_RTC__\n*a = float(*a);\n#endif")),
              StartsWith("variant.cu:3: "));
}

TEST(Rules, HoldEachInstanceToItsOwnTypes) {
  const Kernel kernel = kernel_from(
      "template <class T> __global__ void k(T* a) { *a = sqrt(*a); }\n"
      "void f(float* x, double* y) { k<<<1, 1>>>(x); k<<<1, 1>>>(y); }");
  const auto choosing = [](const std::string& condition) {
    return "#pragma kernhone tune ROWS = 1, 2\ntemplate <class T> __global__ void k(T* a) { if constexpr (" +
           condition + ") *a = sqrtf(*a); else *a = sqrt(*a); }";
  };
  EXPECT_EQ(fault(choosing("sizeof(T) == sizeof(float)"), kernel), "");
  EXPECT_THAT(fault(choosing("sizeof(T) == 4 * ROWS"), kernel), HasSubstr("narrower"));
}

TEST(Rules, ProtectTheCodeAround) {
  for (const char* code : {"#undef WIDTH", "#define WIDTH 5", "#define double float",
                           "#define cudaMemcpy(...) 0", "#define sqrt(x) x", "using namespace std;"}) {
    EXPECT_THAT(fault(before(code)), HasSubstr("changes the meaning")) << code;
  }
  EXPECT_THAT(fault("#define n 0\n__host__ __device__ double twice(double x) { return x; }"),
              HasSubstr("changes the meaning"));
  EXPECT_THAT(fault(before("namespace std { __device__ void f() {} }")), HasSubstr("reopens"));
  EXPECT_THAT(
      fault(planned(
          "#define OUT } namespace k_tuned {\nOUT\ntemplate <int R> __global__ void fast(double* a) {}")),
      HasSubstr("closes"));
}

TEST(Rules, LeaveCompileErrorsToTheCompilerButStillLook) {
  EXPECT_EQ(fault(with_body("Unknown u = mystery(n) int x;")), "");
  EXPECT_EQ(fault(before("constexpr int size = mystery;\nstatic __device__ Unknown f() {}")), "");
  EXPECT_THAT(fault(with_body("Unknown<int> u(mystery ? ? (float)*a);")), HasSubstr("narrower"));
  EXPECT_THAT(fault(with_body("if (mystery) { static Unknown saved; }")), HasSubstr("mutable global"));
  EXPECT_THAT(fault(before("Unknown runs = mystery();")), HasSubstr("host code"));
}

}  // namespace
}  // namespace kernhone
