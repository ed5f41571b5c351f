#include "patch/demands.hpp"
#include "patch/edits.hpp"
#include "tests/patch/checkout.hpp"
#include "tests/patch/sum.hpp"
#include "tests/support/folder.hpp"

namespace kernhone {
namespace {

using sum::plain;
using sum::plan;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

Winner on_hopper(Winner winner) {
  winner.device.arch = 90;
  return winner;
}

TEST(Demands, FollowFromWhatAVariantUses) {
  const Kernel kernel = kernel_from(plain);
  const auto of = [&](const std::string& code) {
    const Variant variant = parse_variant("__global__ void sum(int n, int* y) {\n" + code + "\n}");
    return join(demands_of(kernel, variant, {.arch = 90}).in_words(), "; ");
  };
  EXPECT_EQ(of("atomicAdd(y, __shfl_down_sync(~0U, __ldg(y), 1));  // asm"), "");
  EXPECT_EQ(of("*y = __reduce_add_sync(~0U, n);"), "-arch=sm_80 or later; CUDA 11.0 or later");
  EXPECT_EQ(of(R"(asm volatile("cp.async.commit_group;\n\t" "cp.async.wait_all;" ::: "memory");)"),
            "-arch=sm_80 or later; CUDA 11.0 or later");
  EXPECT_EQ(of(R"(asm("cp.async.wait_all; fence.proxy.async;");)"),
            "-arch=sm_90 or later; CUDA 12.0 or later");
  EXPECT_EQ(of(R"(asm("ld.global.nc.u32 %0, [%1];" : "=r"(n) : "l"(y));)"), "");
  EXPECT_EQ(of(R"(asm("mov.u32 %0, %%clusterid.x;" : "=r"(n));)"),
            "-arch=sm_90 or later; CUDA 12.0 or later");
  EXPECT_EQ(of("NV_IF_TARGET(NV_PROVIDES_SM_80, (*y = 1;))"), "-arch=sm_80 or later");
  EXPECT_EQ(of("#if 800 <= __CUDA_ARCH__\n#endif"), "-arch=sm_90 or later; an -arch before sm_91");
  EXPECT_EQ(of("atomicAdd((float4*)y, make_float4(0, 0, 0, 0));"),
            "-arch=sm_90 or later; CUDA 12.1 or later");
  EXPECT_EQ(of("#include <cub/cub.cuh>"), "CUDA 11.0 or later");
  const std::string branches =
      "#if __CUDA_ARCH__ >= 1000\n#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ > 750\n#endif";
  EXPECT_EQ(of(branches), "-arch=sm_76 or later; an -arch before sm_100");
  EXPECT_EQ(of("if (__CUDA_ARCH__ >= 800) *y = 1;"), "-arch=sm_80 or later");
  EXPECT_EQ(of("#define NEW (__CUDA_ARCH__ >= 860)\n#if NEW\n#endif"), "-arch=sm_86 or later");
  EXPECT_EQ(of("#if __CUDA_ARCH__ >= 350\n#endif\n#ifdef __CUDA_ARCH__\n#endif"), "");
  EXPECT_EQ(of("#ifdef WIDE\n#endif"), "!defined(WIDE)");
  EXPECT_EQ(of("#if __CUDA_ARCH__ == 900\n#endif"), "-arch=sm_90 or later; an -arch before sm_91");
}

TEST(Demands, LeaveOutWhatTheOriginalMakesOfEveryBuild) {
  const std::string lane = R"(asm("mov.u32 %0, %%laneid;" : "=r"(n));)";
  const std::string block =
      "\n#if __CUDA_ARCH__ >= 800\nn = __reduce_add_sync(~0U, n);\n#else\nn *= 32;\n#endif\n";
  const std::string head = "__global__ void sum(int n, int* y) {\n";
  const Kernel kernel = kernel_from(head + lane + block + "y[0] = n; }");
  const auto of = [&](const std::string& variant) {
    return join(demands_of(kernel, parse_variant(variant + "*y = n; }"), {.arch = 90}).in_words(), "; ");
  };
  EXPECT_EQ(of(head + lane + block), "");
  EXPECT_EQ(of(head + block + "n = __reduce_max_sync(~0U, n);"), "-arch=sm_80 or later; CUDA 11.0 or later");
  // Built for sm_75 and run on sm_90, this would pass its guard and do nothing.
  EXPECT_EQ(of("#pragma kernhone when device.arch >= 80\n#pragma kernhone launch fast<<<1, 32>>>(n, y)\n"
               "__global__ void fast(int n, int* y) {\n#if __CUDA_ARCH__ >= 800\nn *= 32;\n#endif\n"),
            "-arch=sm_80 or later");
}

TEST(Fences, APlanForANewGpuStillBuildsForAnOldOne) {
  const Checkout project(FileTexts{{"main.cu", plain}});
  const Series series = project.apply({on_hopper(project.winner("sum", R"(#include <cooperative_groups.h>
#pragma kernhone tune STEPS = 2
#pragma kernhone scratch Cell cells[n]
#pragma kernhone launch fast<STEPS><<<2 * n, 32>>>(cells, y)
#pragma kernhone launch last<<<1, 32>>>(y)
namespace cg = cooperative_groups;
namespace shape {
constexpr int warp = 32;
constexpr int threads = 2 * warp;
constexpr unsigned lanes = ~0U;
}
#define BOUNDS __launch_bounds__(shape::threads)
struct Cell { int value; };
constexpr int rows = 2;
__constant__ const int table[rows] = {1, 2};

// Waits.
static __device__ int widest(int value) {
  asm volatile("cp.async.wait_all;" ::: "memory");
  return __reduce_max_sync(shape::lanes, value);
}

template <int Steps>
__global__ void __cluster_dims__(2, 1, 1) BOUNDS fast(Cell* cells, int* y) {
  cg::this_cluster().sync();
  *y = widest(cells->value) + table[*y % Steps];
}
__global__ void last(int* y) {
#if __CUDA_ARCH__ >= 900
  *y = widest(1);
#endif
})"))});
  EXPECT_THAT(series.patches.at(0).text, HasSubstr("compiled only with -arch=sm_90 or later, CUDA 11.8"));
  EXPECT_THAT(project.file("main.cu"),
              AllOf(HasSubstr("is_compiled(fast<SUM_STEPS>, 90)"),
                    HasSubstr("last(int* y) {\n#if __CUDA_ARCH__ >= 900\n  *y"),
                    HasSubstr("#endif\n  sum<<<grid, block, shared, stream>>>(n, y);")));
  project.build("-gencode arch=compute_75,code=sm_75 -gencode arch=compute_90,code=sm_90");
}

TEST(Fences, ASpliceForANewGpuKeepsTheOriginalForAnOldOne) {
  const auto as_saved = [](const std::string& text) {
    return "\xEF\xBB\xBF" + replace_all(text, "\n", "\r\n");
  };
  const Checkout project(
      FileTexts{{"main.cu", as_saved("// Sums.\n" + replace_all(plain, "}\nint", "}  // sum\nint"))}});
  project.apply(
      {on_hopper(project.winner("sum", R"(__device__ int all(int n) { return __reduce_add_sync(~0U, n); }
__global__ void sum(int n, int* y) {
  y[0] = all(n) / 32;
})"))});
  const std::string line =
      "#if defined(CUDART_VERSION) && CUDART_VERSION >= 11000 && defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= "
      "800\n";
  EXPECT_EQ(
      project.file("main.cu"),
      as_saved(
          line +
          "inline __device__ int all(int n) { return __reduce_add_sync(~0U, n); }\n#endif\n\n// Sums.\n" +
          line + "__global__ void sum(int n, int* y) {\n  y[0] = all(n) / 32;\n}\n#else\n" +
          replace_all(plain, "\nint main", "  // sum\n#endif\nint main")));
  project.build("-gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=sm_80");
}

TEST(Fences, AConfigurationWhoseBranchTheVariantLacksKeepsTheOriginal) {
  const std::string branch = "#ifdef CLAMP\n  n = 0;\n#endif\n";
  const FileTexts files = {{"config.h", "#define ORDER 2\n#define SIGNED\n"},
                           {"main.cu", R"(#include "config.h"
__device__ int scaled(int n) {
#if ORDER > 1 && defined(SIGNED)
  n = -n;
#endif
  return n;
}
__global__ void sum(int n, int* y) {
)" + branch + R"(  y[0] = scaled(n);
}
int main() { sum<<<1, 32>>>(1, nullptr); }
)"}};
  const auto patched = [&](const std::string& variant) {
    const Checkout project(files);
    project.apply({project.winner("sum", variant)});
    return project.file("main.cu");
  };
  const std::string head = "__global__ void sum(int n, int* y) {\n";
  const Checkout kept(files);
  EXPECT_THAT(kept.apply({kept.winner("sum", head + branch + "  *y = scaled(n);\n}")}).patches.at(0).text,
              AllOf(Not(HasSubstr("#else")), HasSubstr("tests CLAMP, only the branch")));
  EXPECT_THAT(patched(head + replace_all(branch, "0", "1") + "  *y = scaled(n);\n}"),
              HasSubstr("#if !defined(CLAMP)\n"));
  EXPECT_THAT(patched(head + "  *y = scaled(n);\n}"),
              HasSubstr("#if !defined(CLAMP)\n" + head + "  *y = scaled(n);\n}\n#else\n" + head + branch));
  EXPECT_THAT(patched(plan),
              HasSubstr("#if !defined(CLAMP) && ORDER == 2 && defined(SIGNED)\n  if (is_valid("));
}

TEST(Fences, SoDoesOneThatDefinesATypeAMacroOrAHelperInAnotherWay) {
  const Checkout project(FileTexts{
      {"config.h", R"(#ifndef CONFIG_H
#define CONFIG_H
#ifdef DOUBLE
typedef double Real;
#else
typedef float Real;
#endif
#if LAYOUT == 1
#define AT(i) (2 * (i))
#elif !defined(PADDED)  // the usual one
#define AT(i) (i)
#endif
#ifndef SQUARE
__device__ inline Real weight(Real x) { return x; }
#else
__device__ inline Real weight(Real x) { return x * x; }
#endif
#endif
)"},
      {"main.cu", "#include \"config.h\"\n__global__ void sum(Real* y) { y[AT(1)] = weight(*y); }\n"}});
  const auto condition = [&](const std::string& body) {
    const Series series =
        project.series({project.winner("sum", "__global__ void sum(Real* y) { " + body + " }")});
    const std::string line = lines_of(series.patches.at(0).files.at("main.cu")).at(1);
    return line.starts_with('#') ? line : "";
  };
  EXPECT_EQ(condition("y[AT(1)] = weight(y[0]);"), "");
  EXPECT_EQ(condition("y[AT(1)] = weight(((float2*)y)->x);"), "#if !defined(DOUBLE)");
  EXPECT_EQ(condition("y[1] = weight(*y);"), "#if !(LAYOUT == 1) && (!defined(PADDED))");
  EXPECT_EQ(condition("y[AT(1)] = *y;"), "#if !defined(SQUARE)");
}

TEST(Fences, AVariantThatFixesWhatAFlagCanSetHoldsForThatSettingAlone) {
  const Checkout project(FileTexts{{"main.cu", R"(#ifndef REAL
#define REAL float
#endif
#ifndef WIDTH
#define WIDTH 64
#endif
#define HEIGHT 8
__global__ void sum(int n, REAL* y) { y[WIDTH + HEIGHT] = n; }
template <class T> __global__ void any(int n, T* y) { *y = n; }
int main() {
  sum<<<1, 32>>>(1, nullptr);
  any<float><<<1, 32>>>(1, nullptr);
}
)"}});
  const auto planned = [](const std::string& type, const std::string& body) {
    return "#pragma kernhone launch fast<<<1, 1>>>(n, y)\n__global__ void fast(int n, " + type + "* y) { " +
           body + " }";
  };
  const auto patch = [&](const std::string& kernel, const std::string& variant) {
    return project.series({project.winner(kernel, variant)}).patches.at(0).text;
  };
  EXPECT_THAT(patch("sum", planned("REAL", "y[WIDTH + 8] = n;")),
              AllOf(Not(HasSubstr("+#if")), Not(HasSubstr("IsSame"))));
  EXPECT_THAT(patch("sum", planned("REAL", "y[72] = n;")), HasSubstr("+#if WIDTH == 64\n"));
  EXPECT_THAT(patch("any", planned("float", "*y = n;")), HasSubstr("IsSame<T, float>::value"));
  EXPECT_THAT(patch("sum", "__global__ void sum(int n, REAL* y) { ((float2*)y)[WIDTH / 2 + 4].x = n; }"),
              HasSubstr("written for `REAL` as `float`"));
  project.apply({project.winner("sum", planned("REAL", "((float2*)y)[WIDTH / 2 + 4].x = n;"))});
  EXPECT_THAT(project.file("main.cu"), HasSubstr("IsSame<REAL, float>::value"));
  project.build("-std=c++11 -DREAL=double");
}

// The patch for a variant that has `y[0] = 7` in place of `y[0] = VALUE`.
std::string folded(const std::string& definitions) {
  const Checkout project(FileTexts{{"main.cu", definitions + replace_all(plain, "= n", "= VALUE")}});
  return project.series({project.winner("sum", "__global__ void sum(int n, int* y) { y[0] = 7; }")})
      .patches.at(0)
      .text;
}

std::string by_default(const std::string& name, const std::string& value) {
  return "#ifndef " + name + "\n#define " + name + " " + value + "\n#endif\n";
}

TEST(Fences, AnIntegerThatIsFoldedAwayIsPinnedHoweverItIsWritten) {
  EXPECT_THAT(folded(by_default("VALUE", "(0x3u + 4)")), HasSubstr("+#if VALUE == 7\n"));
  EXPECT_THAT(folded(by_default("BASE", "3") + "#define VALUE (2 * BASE + 1)\n"),
              HasSubstr("+#if BASE == 3\n"));
  EXPECT_THAT(folded(by_default("BASE", "6") + "constexpr int VALUE = BASE + 1;\n"),
              HasSubstr("+#if BASE == 6\n"));
  EXPECT_THAT(folded("#ifdef BIG\nconstexpr int VALUE = 9;\n#else\nconstexpr int VALUE = 7;\n#endif\n"),
              HasSubstr("+#if !defined(BIG)\n"));
  EXPECT_THAT(folded("#ifdef BIG\nenum { VALUE = 9 };\n#else\nenum { VALUE = 7 };\n#endif\n"),
              HasSubstr("+#if !defined(BIG)\n"));
}

TEST(Fences, AValueThatNoIfCanTestIsNamedAsAnAssumption) {
  for (const char* value : {"7.0f", "(seven)"}) {
    EXPECT_THAT(folded("constexpr int seven = 7;\n" + by_default("VALUE", value)),
                AllOf(Not(HasSubstr("+#if")), HasSubstr("no longer uses `VALUE`")));
  }
}

TEST(Fences, NestedConditionsAreAllRepeatedButAHeaderGuardIsNot) {
  EXPECT_THAT(folded("#ifndef GUARD\n#define GUARD\n#ifdef WIDE\n#define VALUE 28\n#else\n#ifdef TWICE\n"
                     "#define VALUE 14\n#else\n#define VALUE 7\n#endif\n#endif\n#endif\n"),
              HasSubstr("+#if !defined(WIDE) && !defined(TWICE)\n"));
}

TEST(Fences, AKernelThatAVariantHidesFromOldGpusKeepsItsHead) {
  const Checkout project(FileTexts{{"main.cu", plain}});
  project.apply({on_hopper(project.winner("sum", "#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900\n" +
                                                     plan + "#else\n#error old\n#endif\n"))});
  EXPECT_THAT(project.file("main.cu"),
              AllOf(HasSubstr("fast(int n, int* y) {\n#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900\n"),
                    Not(HasSubstr("!defined(__CUDA_ARCH__)")), HasSubstr("is_compiled(fast, 90)")));
  project.build("-arch=sm_75");
}

TEST(Obstacles, ALambdaKeepsItsConstantsAndWhatTheHostCanCompile) {
  const Kernel lambda = extract_files({{"main.cu", R"(template <class F> __global__ void each(F f) { f(0); }
void fill(int* y) {
  const int gain = 1;
  each<<<1, 32>>>([=] __host__ __device__(int i) { y[i] *= gain; });
})"}})
                            .kernels.back();
  const auto obstacle = [&](const std::string& helper, const std::string& value) {
    return patch_obstacle(
               lambda,
               parse_variant(helper + "\n__device__ void fill_lambda1::operator()(int i) const { y[i] = " +
                             value + "; }"))
        .value_or("");
  };
  const std::string load = "__device__ int load(int* p) {\n";
  const std::string value = "gain * load(y + i)";
  EXPECT_THAT(obstacle("", "y[i]"), HasSubstr("no longer uses `gain`"));
  EXPECT_THAT(obstacle("", "gain * __ldg(y + i)"), HasSubstr("there is no `__ldg`"));
  EXPECT_THAT(obstacle(load + "return *p; }", value), HasSubstr("there is no `load`"));
  EXPECT_THAT(obstacle("__host__ " + load + "return __ldg(p); }", value), HasSubstr("there is no `__ldg`"));
  EXPECT_EQ(
      obstacle("__host__ " + load + "#ifdef __CUDA_ARCH__\nreturn __ldg(p);\n#else\nreturn *p;\n#endif\n}",
               value),
      "");
}

TEST(Fences, ANumberThatDecidesNothingNeedsNone) {
  const Checkout project(FileTexts{{"main.cu", R"(#ifdef LARGE
#define MOST 4096
#define STRIDE 64
#else
#define MOST 512
#define STRIDE 64
#endif
#define SECOND(one, other) other
#define COUNT SECOND(MOST, n)
)" + replace_all(plain, "y[0] = n", "y[STRIDE - 64] = COUNT")}});
  EXPECT_THAT(project.series({project.winner("sum", plan)}).patches.at(0).text, Not(HasSubstr("+#if")));
}

TEST(Fences, ALauncherCannotTestAMacroThatTheArchitectureSets) {
  const std::string block = "\n#ifdef HAS_ASYNC\n  y[0] = n;\n#else\n  *y = n;\n#endif\n";
  const Checkout project(
      {{"arch.h", "#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800\n#define AMPERE 1\n#endif\n"},
       {"main.cu", "#include \"arch.h\"\n#if AMPERE\n#define HAS_ASYNC\n#endif\n" +
                       replace_all(plain, "y[0] = n;", block)}});
  const auto series = [&](const std::string& body) {
    return project.series({project.winner("sum", replace_all(plan, "y[0] = n;", body))});
  };
  EXPECT_THAT(series(block).patches.at(0).text, Not(HasSubstr("defined(HAS_ASYNC)")));
  EXPECT_THAT(series("\n#ifdef HAS_ASYNC\n  y[0] = n;\n#endif\n").refused,
              ElementsAre(Pair("sum", HasSubstr("depends on `HAS_ASYNC`"))));
}

TEST(Fences, AHelperAndItsCallerChangeTogetherOrNotAtAll) {
  const auto series = [](const std::string& condition) {
    const Checkout project(FileTexts{{"main.cu", "#if " + condition + R"(
__device__ int half(int n) { return n / 2; }
#else
__device__ int half(int n) { return n >> 1; }
#endif
__global__ void sum(int n, int* y) { *y = half(n) + 1; }
)"}});
    return project.series({project.winner("sum",
                                          "__device__ int half(int n) { return n / 2 + 1; }\n"
                                          "__global__ void sum(int n, int* y) { *y = half(n); }")});
  };
  EXPECT_THAT(series("!SHIFT").patches.at(0).text, HasSubstr("+#if (!SHIFT)\n+__global__"));
  EXPECT_THAT(series("__CUDA_ARCH__ >= 700").refused,
              ElementsAre(Pair("sum", HasSubstr("several definitions"))));
}

TEST(Obstacles, SayWhatNoFenceCanMakeSafe) {
  Kernel kernel = kernel_from(
      "template <class R> __global__ void __launch_bounds__(1024) sum(R* y) { *y = 1; }\n"
      "void go(int* y) { sum<<<1, 32>>>(y); }");
  kernel.flags.standard = "c++14";
  const std::string head = "template <class R> __global__ void __launch_bounds__(1024) sum(R* y)";
  const auto of = [&](const std::string& variant) {
    return patch_obstacle(kernel, parse_variant(variant)).value_or("");
  };
  const std::string newer = "{ *y = __reduce_max_sync(~0U, 1); }";
  EXPECT_EQ(of(head + newer), "");
  EXPECT_THAT(of(replace_all(head, "R* y", "R* __restrict__ y") + newer), HasSubstr("parameter list"));
  EXPECT_THAT(of("__device__ const int table[] = {1};\n" + head + newer),
              HasSubstr("variable in device memory"));
  EXPECT_THAT(of("template <class R> __global__ void sum(R* y) { y[0] = 1; }"),
              HasSubstr("__launch_bounds__"));
  EXPECT_THAT(of(head + "{\n#if CUDART_VERSION >= 12000\n*y = 1;\n#endif\n}"), HasSubstr("`CUDART_VERSION`"));
  EXPECT_THAT(of(head + "{ if constexpr (true) *y = 1; }"), HasSubstr("-std=c++14"));
  kernel.flags.standard = "c++17";
  EXPECT_EQ(of(head + "{ if constexpr (true) *y = 1; }"), "");
}

TEST(Fences, ALambdasBodyCannotHaveOne) {
  const Extraction found =
      extract_files({{"main.cu", R"(template <class F> __global__ void each(F f) { f(0); }
void fill(int* y) { each<<<1, 32>>>([=] __device__(int i) { y[i] = 1; }); }
)"}});
  const auto lambda =
      std::ranges::find_if(found.kernels, [](const Kernel& each) { return !each.functor.empty(); });
  ASSERT_NE(lambda, found.kernels.end());
  const auto obstacle = [&](const std::string& value) {
    return patch_obstacle(*lambda, parse_variant("__device__ void " + lambda->functor +
                                                 "::operator()(int i) const { y[i] = " + value + "; }"));
  };
  EXPECT_EQ(obstacle("2 - 1"), std::nullopt);
  EXPECT_THAT(obstacle("__reduce_max_sync(~0U, 1)"), testing::Optional(HasSubstr("behind an #if")));
}

}  // namespace
}  // namespace kernhone
