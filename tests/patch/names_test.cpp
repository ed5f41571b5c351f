#include "patch/edits.hpp"
#include "patch/resolution.hpp"
#include "tests/patch/checkout.hpp"
#include "tests/support/folder.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Optional;

std::string kernel_with(const std::string& value, const std::string& name = "top") {
  return "__global__ void " + name + "(float* y) { *y = " + value + "; }\n";
}

const std::string launch = "void start() { top<<<1, 1>>>(nullptr); }\n";
const std::string plan = "#pragma kernhone launch fast<<<1, 1>>>(y)\n";

std::optional<std::string> unjudged(const std::string& code, const std::string& variant,
                                    FileTexts others = {}, const std::string& kernel = "top") {
  others["main.cu"] = code;
  const Checkout project(others);
  const Winner winner = project.winner(kernel, variant);
  const auto reread = [&](const std::vector<std::string>& names, const FileTexts& files) {
    const NoToolkit no_toolkit;
    std::vector<CompileCommand> commands = bare_commands({project.root().string()}, {});
    for (CompileCommand& command : commands) {
      command.overlay[project.root() / "main.cu"] = files.at("main.cu");
    }
    return extract_kernels(project.root(), commands, names).kernels;
  };
  return unjudged_use(project.root(), winner, project.series({winner}).patches.at(0).files, reread);
}

TEST(Resolution, ACallThatGoesElsewhereInTheProjectIsFound) {
  const std::string doubles = "__device__ double f(double v) { return v * v; }\n";
  const std::string overloads = doubles + "__device__ float f(float v) { return 7 * v; }\n";
  const std::string original = kernel_with("f(1.0 * *y)") + launch;
  EXPECT_THAT(unjudged(overloads + original, kernel_with("f(*y)")),
              Optional(HasSubstr("another `f`, from main.cu")));
  EXPECT_THAT(unjudged("namespace app {\n__device__ int max(int a, int b) { return a < b ? b : a; }\n" +
                           kernel_with("1") + launch + "}\n",
                       kernel_with("max(*y, 0.5f)")),
              Optional(HasSubstr("another `max`")));
  EXPECT_THAT(unjudged("template <int N> __device__ float w(float v) { return N * v; }\n"
                       "template <> __device__ float w<2>(float v) { return 7 * v; }\n" +
                           kernel_with("w<1>(*y)") + launch,
                       kernel_with("w<2>(*y) / 2")),
              Optional(HasSubstr("another `w`")));
  EXPECT_THAT(unjudged("struct P { float a; };\n__device__ float size_of(P p) { return 7 * p.a; }\n" +
                           kernel_with("P{*y}.a") + launch,
                       plan + "template <class V> __device__ float size_of(V v) { return v.a; }\n" +
                           kernel_with("size_of(P{*y})", "fast")),
              Optional(HasSubstr("another `size_of`")));

  EXPECT_EQ(unjudged(overloads + original, kernel_with("f(double{*y})")), std::nullopt);
  EXPECT_EQ(unjudged(overloads + original, plan + "__device__ float g(float v) { return f(1.0 * v); }\n" +
                                               kernel_with("g(*y)", "fast")),
            std::nullopt);
}

TEST(Resolution, SoIsAnOverloadInAnotherFileOrALibrary) {
  const std::string code =
      "__device__ double f(double v);\n__device__ float f(float v);\n" + kernel_with("f(1.0 * *y)") + launch;
  const std::string doubles = "__device__ double f(double v) { return v; }\n";
  for (const std::string floats : {"__device__ float f(float v) { return 7 * v; }\n", ""}) {
    EXPECT_THAT(unjudged(code, kernel_with("f(*y)"), {{"f.cu", doubles + floats}}),
                Optional(HasSubstr("in the project it")));
    EXPECT_EQ(unjudged(code, kernel_with("f(double{*y})"), {{"f.cu", doubles + floats}}), std::nullopt);
  }
}

TEST(Resolution, SoIsAConstantOrATypeThatANamespaceHides) {
  const std::string code =
      "constexpr float gain = 2;\nstruct P { float a = 2; };\n"
      "__device__ float f(float v) { return gain * P().a * v; }\n"
      "namespace app {\nconstexpr float gain = 7;\nstruct P { float a = 7; };\n" +
      kernel_with("f(*y)") + launch + "}\n";
  EXPECT_THAT(unjudged(code, kernel_with("gain * 2 * *y")),
              Optional(HasSubstr("another `constexpr float gain`")));
  EXPECT_THAT(unjudged(code, kernel_with("2 * P().a * *y")), Optional(HasSubstr("another `struct P`")));
  EXPECT_EQ(unjudged(code, "constexpr float one = 1;\n" + kernel_with("::gain * ::P().a * one * *y")),
            std::nullopt);
}

TEST(Resolution, ALambdaMayCaptureLessOrInAnotherOrder) {
  const std::string code = R"(template <class F> __global__ void each(F f) { f(0); }
void fill(int* y, int a, int b) { each<<<1, 32>>>([=] __device__(int i) { y[i] = 2 * (a + b); }); }
)";
  const auto with_body = [&](const std::string& body) {
    return unjudged(code, "__device__ void fill_lambda1::operator()(int i) const { " + body + " }", {},
                    "fill.lambda1");
  };
  EXPECT_EQ(with_body("const int sum = b + a; y[i] = 2 * sum;"), std::nullopt);
  EXPECT_EQ(with_body("y[i] = b;"), std::nullopt);
}

TEST(Resolution, EachBranchOfAnIfInAHelperMayOpenABlock) {
  const std::string helper =
      "__device__ float f(float v) {\n#ifdef STRICT\n  if (v > 0) {\n#else\n  if (v >= 0) {\n#endif\n    "
      "return 1;\n  }\n  return v;\n}\n";
  EXPECT_EQ(unjudged(helper + kernel_with("f(*y) + 0") + launch, kernel_with("f(*y)")), std::nullopt);
}

TEST(Resolution, AMacroThatIsDefinedAgainIsFound) {
  EXPECT_THAT(unjudged("#define max(a, b) fmaxf(a, b)\n__device__ float f(float v) { return max(v, 0); }\n"
                       "#undef max\n#define max(a, b) 7\n" +
                           kernel_with("f(*y)") + launch,
                       kernel_with("max(*y, 0.0f)")),
              Optional(HasSubstr("a macro `max`")));
}

TEST(Names, NewOnesAvoidThoseOfEveryFileThatIsCompiledWithTheKernel) {
  const Checkout project({{"top.cuh", kernel_with("1")},
                          {"main.cu",
                           "__device__ double g(double v) { return v; }\nenum { ROWS, LAST, TOP_STEPS };\n"
                           "#include \"top.cuh\"\n" +
                               launch + "int main() {}\n"}});
  project.apply({project.winner(
      "top",
      "#pragma kernhone tune STEPS = 2\nenum { ROWS = 4 };\nconstexpr int FIRST = 1, LAST = 3;\n"
      "__device__ float g(float v) { return v; }\n" +
          kernel_with("g(STEPS * ROWS + FIRST + LAST)"))});
  EXPECT_THAT(project.file("top.cuh"), HasSubstr("*y = top_g(top_TOP_STEPS * top_ROWS + FIRST + top_LAST);"));
  project.build();
}

TEST(Names, AVariantsMacroDoesNotReachTheHostCodeAroundALambda) {
  const Checkout project(
      {{"sizes.h", "#define TILE 777\n#define PADDED(n) ((n) + TILE)\n"}, {"main.cu", R"(#include "sizes.h"
template <class F> __global__ void each(F f) { f(0); }
void fill(int* y) { each<<<PADDED(1), 32>>>([=] __device__(int i) { y[i] = 1; }); }
)"}});
  project.apply({project.winner(
      "fill.lambda1",
      "#define TILE 16\n__device__ void fill_lambda1::operator()(int i) const { y[i] = TILE; }")});
  EXPECT_THAT(project.shell(shell_word(KERNHONE_CXX) + " -E -P -x c++ main.cu"),
              AllOf(HasSubstr("(1) + 777"), HasSubstr("y[i] = 16;")));
}

TEST(Names, OnlyAPlanMayOverloadABuiltInFunction) {
  const Checkout project(FileTexts{{"main.cu", kernel_with("1") + launch}});
  const auto obstacle = [&](const std::string& name, const std::string& start = "") {
    const Winner winner =
        project.winner("top", start + "__device__ float " + name + "(float2 v) { return v.x; }\n" +
                                  kernel_with(name + "(float2{})", start.empty() ? "top" : "fast"));
    return patch_obstacle(winner.kernel, parse_variant(winner.proposal.text));
  };
  for (const std::string name : {"fmaxf", "min", "erf", "atomicAdd", "make_float4", "__ldg"}) {
    EXPECT_THAT(obstacle(name), Optional(HasSubstr("the new `" + name + "`")));
    EXPECT_EQ(obstacle(name, plan), std::nullopt);
  }
  EXPECT_EQ(obstacle("atomicMaxFloat"), std::nullopt);
}

TEST(Names, AnOpenClVariantCannotUseAMacroThatIsDefinedAgain) {
  const Checkout project(FileTexts{
      {"main.cl",
       "#define mad(a, b, c) (a * b + c)\n#define ONE 1\n#define ONE 1\nfloat f(float v) { return mad(v, v, "
       "ONE); }\n"
       "#undef mad\n#define mad(a, b, c) 7\n__kernel void top(__global float* y) { *y = f(*y); }\n"}});
  const auto obstacle = [&](const std::string& value) {
    const Winner winner =
        project.winner("top", "__kernel void top(__global float* y) { *y = " + value + "; }");
    return patch_obstacle(winner.kernel, parse_variant(winner.proposal.text));
  };
  EXPECT_THAT(obstacle("mad(*y, *y, 1)"), Optional(HasSubstr("it uses `mad`")));
  EXPECT_EQ(obstacle("*y * *y + ONE"), std::nullopt);
}

TEST(Names, AVariantCannotTestAMacroThatItWasJudgedWithout) {
  const Checkout project(FileTexts{{"main.cu", "#define FAST 1\n" + kernel_with("1") + launch}});
  const Winner winner =
      project.winner("top", "__global__ void top(float* y) {\n#ifdef FAST\n  *y = 2;\n#endif\n}\n");
  EXPECT_THAT(patch_obstacle(winner.kernel, parse_variant(winner.proposal.text)),
              Optional(HasSubstr("it tests `FAST`")));
}

}  // namespace
}  // namespace kernhone
