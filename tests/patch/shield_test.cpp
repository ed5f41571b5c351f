#include "patch/edits.hpp"
#include "tests/patch/checkout.hpp"
#include "tests/support/folder.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Optional;
using testing::Pair;

// New code that these macros reach does not compile, and nor does the host code without them.
const std::string macros = "#define max(a, b) only_on_host(a, b)\n#define LANES 32\n#define STEP 1\n";
const std::string host = "int only_on_host(int a, int b) { return a + b; }\n";
const std::string hidden = "#pragma push_macro(\"max\")\n#undef max\n";

FileTexts with_macros(const std::string& code, const std::string& launch) {
  return {{"macros.h", macros},
          {"main.cu", "#include \"macros.h\"\n" + host + code + "\nint main() {\n  int* y = nullptr;\n  " +
                          launch +
                          ";\n  static_assert(LANES == 32, \"\");\n  return only_on_host(max(1, 2), 3);\n}\n"
                          "#ifndef max\n#error\n#endif\n"}};
}

const FileTexts plain =
    with_macros("__global__ void top(int* y) { *y += STEP; } // the kernel", "top<<<1, 1>>>(y)");

TEST(Shield, APlansCodeDoesNotSeeTheMacrosThatItWasJudgedWithout) {
  const Checkout project(plain);
  const Winner winner = project.winner("top", R"(#pragma kernhone launch fast<<<1, 32>>>(y)
__global__ void fast(int* y) {
  constexpr int LANES = 16;
  *y = max(*y, __shfl_xor_sync(~0u, *y, LANES)) + STEP;
}
)");
  EXPECT_THAT(winner.kernel.project_macros,
              ElementsAre(Pair("LANES", false), Pair("STEP", false), Pair("max", true)));
  project.apply({winner});
  EXPECT_THAT(project.file("main.cu"),
              AllOf(HasSubstr(hidden), HasSubstr("#undef LANES\n"), Not(HasSubstr("#undef STEP"))));
  project.build();
}

TEST(Shield, NorDoesAChangedKernelThroughAMacroOfItsOwn) {
  const Checkout project(plain);
  project.apply({project.winner("top", R"(#define LANES 16
#define LARGER(a, b) max(a, b)
__device__ int floor_of(int x) { return max(x, 0); }
__global__ void top(int* y) { *y = LARGER(floor_of(*y), LANES) + STEP; }
)")});
  EXPECT_THAT(project.file("main.cu"), AllOf(HasSubstr(hidden + "__global__ void top("),
                                             HasSubstr("#pragma pop_macro(\"max\")\n // the kernel\n")));
  project.build();
}

TEST(Shield, ANameThatNoMacroReplacesGetsNone) {
  const Checkout project(
      with_macros("__global__ void top(int* y) { const int max = *y; y[1] = max; }", "top<<<1, 1>>>(y)"));
  project.apply(
      {project.winner("top", "__global__ void top(int* y) { const int max = __ldg(y); y[1] = max; }\n")});
  EXPECT_THAT(project.file("main.cu"), Not(HasSubstr("push_macro")));
}

const std::string generic =
    "template <class F> __global__ void each(F f) { f(0); }\n"
    "template <class F> void run(F f) { each<<<1, 1>>>(f); }\n#define RUN(...) run(__VA_ARGS__)";

Winner with_body(const Checkout& project, const std::string& body) {
  const std::string functor = project.winner("main.lambda1", "int unused;").kernel.functor;
  return project.winner("main.lambda1",
                        "__device__ void " + functor + "::operator()(int i) const " + body + "\n");
}

TEST(Shield, ALambdasBodyGetsLinesOfItsOwn) {
  const Checkout project(with_macros(generic, "run([=] __device__(int i) { y[i] = 1; })"));
  project.apply({with_body(project, "{ y[i] = max(i, 1); }")});
  EXPECT_THAT(project.file("main.cu"),
              HasSubstr(hidden + "{ y[i] = max(i, 1); }\n#pragma pop_macro(\"max\")\n);"));
  project.build("--extended-lambda");
}

TEST(Shield, ABodyInAMacrosArgumentIsRefused) {
  const Checkout project(with_macros(generic, "RUN([=] __device__(int i) { y[i] = 1; })"));
  const Winner winner = with_body(project, "{ y[i] = max(i, 1); }");
  EXPECT_THAT(patch_obstacle(winner.kernel, parse_variant(winner.proposal.text)),
              Optional(HasSubstr("the project has a macro `max`")));
}

}  // namespace
}  // namespace kernhone
