#include "patch/edits.hpp"
#include "tests/patch/checkout.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

const std::string scale = R"(// caf)"
                          "\xE9"
                          R"(
#define TWICE(k, p) k<<<1, 1>>>(1, p), k<<<1, 1>>>(2, p)

__device__ float shared_by_two(float x) { return x + 1; }
__host__ __device__ float on_both(float x) { return x + 2; }
__device__ float own(float x) { return x + 3; }
__device__ float half_of(float x) { return x / 2; }

// Scales.
static __global__ void scale(int n, float* __restrict__ y) {
	if (n > 0) {
		y[0] = own(on_both(shared_by_two(y[0])));
	}
}  // scale
__global__ void shift(int n, float* y) { y[n] = half_of(shared_by_two(y[n])); }

int main() {
  scale<<<2, 64>>>(128, nullptr);
  shift<<<2, 64, 0, 0>>>(
      128, nullptr);
  TWICE(scale, nullptr);
})";

std::string planned(const std::string& parameters, const std::string& arguments) {
  return "#include <cfloat>\n#pragma kernhone tune T = 32, 64\n#pragma kernhone tune UNUSED = 1\n"
         "#pragma kernhone when n % 4 == 0\n#pragma kernhone launch fast<<<ceil_div(n, T), T>>>(" +
         arguments + ")\n#define LIMIT FLT_MAX\n__device__ float ceil_div(float x) { return x; }\n" +
         "__global__ void fast(" + parameters + ") { y[n] = ceil_div(LIMIT); }\n";
}

const std::string plain_plan = planned("int n, float* y", "n, y");

TEST(Series, PatchesNeighbouringLaunchesOneAfterTheOther) {
  const Checkout project({{"main.cu", scale}});
  const Series series =
      project.apply({project.winner("scale", plain_plan), project.winner("shift", plain_plan)});
  EXPECT_EQ(series.patches[1].name, "0002-shift.patch");
  EXPECT_THAT(series.patches[0].text,
              AllOf(HasSubstr("a/my app/main.cu"), HasSubstr("original:\n- main.cu:21: ")));
  EXPECT_THAT(series.patches[1].text, Not(HasSubstr("+#include")));
  EXPECT_THAT(project.file("main.cu"),
              AllOf(HasSubstr("}  // scale\n\nnamespace scale_tuned {\n\nconstexpr int SCALE_T = 32;\n\n"),
                    HasSubstr("\tif (is_valid(grid, block) &&"), HasSubstr("#undef LIMIT"),
                    HasSubstr("  scale_tuned::launch(2, 64, 0, 0, 128, nullptr);\n"
                              "  shift_tuned::launch(2, 64, 0, 0,\n      128, nullptr);")));
  project.build();
}

TEST(Series, KeepsLineEndsAndTheByteOrderMark) {
  const auto patched = [](const std::string& text) {
    const Checkout project({{"main.cu", text}});
    project.apply(
        {project.winner("scale", plain_plan),
         project.winner(
             "shift",
             "#pragma kernhone tune U = 2\n__global__ void shift(int n, float* y) {\n  y[n] = U;\n}")});
    return project.file("main.cu");
  };
  const auto as_saved = [](const std::string& text) {
    return "\xEF\xBB\xBF" + replace_all(text, "\n", "\r\n");
  };
  EXPECT_EQ(patched(as_saved(scale)), as_saved(patched(scale)));
}

TEST(Series, SplicesAndKeepsNewNamesApart) {
  const Checkout project({{"main.cu", scale}});
  const std::string helper = "__device__ float twice(float x) { return 2 * x; }\n";
  project.apply(
      {project.winner("scale", "#pragma kernhone tune U = 4\n" + helper +
                                   "// Scales.\n__global__ void scale(int n, float* y) { y[n] = twice(U); }"),
       project.winner("shift", helper + "__device__ float half_of(float x) { return twice(x) / 4; }")});
  EXPECT_THAT(
      project.file("main.cu"),
      AllOf(HasSubstr(
                "constexpr int SCALE_U = 4;\n\ninline __device__ float twice(float x) { return 2 * x; }\n\n"
                "// Scales.\nstatic __global__ void scale(int n, float* y) { y[n] = twice(SCALE_U); }"),
            HasSubstr("return shift_twice(x) / 4;")));
  project.build();
}

TEST(Series, RefusesWithAReason) {
  const Checkout project({{"main.cu", scale}});
  const auto reason = [&](const std::string& helper) {
    const Winner winner = project.winner("scale", "__device__ float " + helper + "(float x) { return x; }");
    return patch_obstacle(winner.kernel, parse_variant(winner.proposal.text)).value_or("");
  };
  EXPECT_THAT(reason("shared_by_two"), HasSubstr("another kernel calls it"));
  EXPECT_THAT(reason("on_both"), HasSubstr("host code"));
  EXPECT_EQ(reason("own"), "");

  const Winner first = project.winner("scale", "__device__ float own(float x) { return x; }");
  Winner second = project.winner("scale", "__device__ float own(float x) { return -x; }");
  second.kernel.id = "twin";
  EXPECT_THAT(project.series({first, second}).refused,
              ElementsAre(Pair("twin", "main.cu:6: the patch for `scale` changes the same code")));
  write_file(project.root() / "main.cu", "\n" + scale);
  EXPECT_THAT(project.series({first}).refused, ElementsAre(Pair("scale", HasSubstr("no longer here"))));
}

TEST(Series, LeavesALaunchThatWasNotCheckedOnTheOriginal) {
  const Checkout project(
      {{"main.cu", replace_all(scale, "TWICE(scale, nullptr)", "scale<<<1, 9>>>(1, nullptr)")}});
  Winner winner = project.winner("scale", plain_plan);
  keep_on_original(winner.kernel.launches.at(1), "its block is unknown");
  EXPECT_THAT(patch_obstacle(winner.kernel, parse_variant("__global__ void scale(int n, float* y) {}")),
              testing::Optional(HasSubstr("main.cu:21")));
  EXPECT_THAT(project.apply({winner}).patches[0].text, HasSubstr("- main.cu:21: no inputs"));
  EXPECT_THAT(project.file("main.cu"), AllOf(HasSubstr("scale<<<1, 9>>>"), HasSubstr("launch(2, 64")));
}

TEST(Series, ReachesKernelsOfEveryKindFromOtherFiles) {
  const Checkout project({{"kernels.cuh", R"(#ifndef KERNELS
#define KERNELS
struct Grid { int n; float* y; };
namespace lib {
__global__ void outside(int, float* y, int grid = 3);
template <class R, int N = 2> __global__ void listed(int n, R* y);
template <class R> __global__ void in_header(int n, R* y) { y[n] = 0; }
}
static __global__ void local(Grid grid) { grid.y[grid.n] = 0; }
extern "C" { __global__ void plain_c(int n, float* y); }
#endif
)"},
                          {"kernels.cu", R"(#include "kernels.cuh"
typedef float Real;
__global__ void lib::outside(int n, Real* y, int) { y[n] = 0; }
namespace lib {
template <class R, int N> __global__ void listed(int n, R* y) { y[n] = N; }
template __global__ void listed<double>(int, double*);
}
extern "C" { __global__ void plain_c(int n, float* y) { y[n] = 0; } }
void other(float* y) { lib::in_header<<<1, 1>>>(1, y); local<<<1, 1>>>({1, y}); }
)"},
                          {"main.cu", R"(#include "kernels.cuh"
using lib::outside;
template <class R> void each(R* y) { lib::in_header<R><<<1, dim3(2, 3)>>>(1, y); }
int main() {
  float* y = nullptr;
  outside<<<1, 1>>>(4, y);
  lib::listed<double><<<1, 1, 16>>>(4, nullptr);
  each(y);
  each<double>(nullptr);
  local<<<1, 1>>>({1, y});
  plain_c<<<1, 1>>>(4, y);
}
)"}});
  const std::string generic =
      "#pragma kernhone require device.arch >= 70\n#pragma kernhone scratch R sums[device.sms]\n"
      "#pragma kernhone when disjoint(y, n, y + n, 1) && aligned(y, 16)\n"
      "#pragma kernhone launch fast<R><<<dim3(1, min(n, 9)), block, n * 4>>>(sums)\n"
      "__device__ int zero() { return 0; }\ntemplate <class R> __global__ void fast(R* y) { y[zero()] = 0; }";
  project.apply({project.winner("outside", plain_plan), project.winner("listed", generic),
                 project.winner("in_header", generic), project.winner("plain_c", plain_plan),
                 project.winner("local", "#pragma kernhone launch local<<<grid.n, 1>>>(grid)")});
  EXPECT_THAT(project.file("main.cu"), Not(HasSubstr("<<<")));
  project.build();
}

TEST(Message, SaysWhatIsKnownAndWhatIsNot) {
  Winner winner{
      .kernel = {.name = "k"},
      .proposal = {.strategy = "tile it", .text = plain_plan},
      .trial = {.config = {{"T", 32}},
                .timing = {.original = 2e-3, .variant = 5e-4, .low = 3.9, .high = 4.1, .samples = 30},
                .evidence = {.bit_exact = false, .checks_missing = {"No sanitizer."}}},
      .device = {.name = "H100"},
      .application_speedup = 3.5};
  const auto body = [&] { return replace_all(commit_message(winner, {}).body, "\n", " "); };
  EXPECT_EQ(commit_message(winner, {}).subject, "Speed up k: tile it");
  EXPECT_THAT(body(), AllOf(HasSubstr("500 us instead of 2.00 ms: 4.00x"), HasSubstr("measured on H100"),
                            HasSubstr("3.50x"), HasSubstr("Bits change"), HasSubstr("T=32"),
                            HasSubstr("- n % 4 == 0"), HasSubstr("Not checked: - No sanitizer."),
                            Not(HasSubstr("estimate"))));
  winner.device.measured = false;
  winner.why_not_built = "there was no GPU compiler";
  winner.synthesised = true;
  EXPECT_THAT(body(),
              AllOf(HasSubstr("estimated speedup of 4.00x"), HasSubstr("an estimated 3.50x"),
                    HasSubstr("not built"), HasSubstr("synthesised"), Not(HasSubstr("measured on H100"))));
}

TEST(Message, SurvivesWhateverAModelWrote) {
  const Checkout project({{"main.cu", scale}});
  Winner winner = project.winner("shift", plain_plan);
  const std::string text = "x\nFrom: Else <e@x>\n\n---\ndiff -u\n-- >8 --\n=?utf-8?q?=0A?= ";
  winner.proposal.strategy = text;
  for (int i = 0; i < 20; ++i) {
    winner.device.name += "--- diff - Index: ";
  }
  winner.trial.evidence.notes = {text, "The end."};
  project.shell("git config mailinfo.scissors true");
  project.apply({winner});
  EXPECT_THAT(project.shell("git log -1 --format='%an|%B'"),
              AllOf(testing::StartsWith("kernhone|Speed up shift: x From: Else"), HasSubstr("- The end.")));
}

}  // namespace
}  // namespace kernhone
