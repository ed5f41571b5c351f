#include <gmock/gmock.h>

#include <set>

#include "repair/diagnose.hpp"
#include "repair/fixes.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const Kernel kernel{
    .id = "k", .name = "k", .source = "#define N 64\nstruct P { float x; };\n__global__ void k(P* p) {}\n"};
const std::string launch = "#pragma kernhone launch fast<<<1, 32>>>(p)\n";
const std::string fast = "__global__ void fast(P* p) {}\n";

Trial failure(Outcome outcome, const std::string& detail = "") {
  return {.outcome = outcome, .detail = detail};
}

// Also checks that a second pass finds nothing more.
std::string fixed(const std::string& variant, const std::string& log = "") {
  const Trial trial = failure(Outcome::compile_error, log);
  const std::string text = mechanical_fix(kernel, variant, trial).value_or("none");
  EXPECT_EQ(mechanical_fix(kernel, text, trial), std::nullopt);
  return text;
}

TEST(Diagnose, QuotesTheLinesOfEitherCompilersErrors) {
  const std::string variant =
      "#pragma kernhone tune ROWS = 4\r\n" + launch + "__global__ void fast(P* p) { oops; }";
  for (const char* place : {"variant.cu(3)", "variant.cu:3:30"}) {
    const std::string log = std::string("variant.cu(1): warning #177-D: unused\n") + place +
                            ": error: k_tuned::fast lacks K_ROWS\n   echo\n   ^\nkernel.cu:2:1: note: here\n";
    EXPECT_THAT(diagnose(kernel, variant, failure(Outcome::compile_error, log)),
                AllOf(HasSubstr("error: fast lacks ROWS"), HasSubstr("3 | __global__ void fast"),
                      HasSubstr("2 | struct P"), Not(HasSubstr("unused")), Not(HasSubstr("echo")),
                      Not(HasSubstr("1 |"))));
  }
}

TEST(Diagnose, QuotesTheDirectivesAtFault) {
  const std::string variant = "#pragma kernhone when N < 3\n" + launch + fast;
  EXPECT_THAT(diagnose(kernel, variant, failure(Outcome::never_ran)), HasSubstr("1 | #pragma kernhone when"));
  EXPECT_THAT(diagnose(kernel, variant, failure(Outcome::bad_launch)),
              HasSubstr("2 | #pragma kernhone launch"));
}

TEST(Diagnose, TellsEachFailureApartAndStaysShort) {
  std::set<std::string> texts;
  for (int outcome = 1; outcome <= static_cast<int>(Outcome::unsupported); ++outcome) {
    const std::string text =
        diagnose(kernel, "{", failure(Outcome(outcome), "variant.cu:99" + std::string(99999, 'x')));
    EXPECT_THAT(text.size(), AllOf(testing::Gt(400), testing::Lt(1200)));
    EXPECT_TRUE(texts.insert(text).second);
  }
  EXPECT_EQ(diagnose(kernel, fast, {}), "");
}

TEST(RepeatsFailure, IgnoresPlacesAndValues) {
  const std::vector earlier = {failure(Outcome::compile_error, "variant.cu(3): error: \"x1\" is undefined"),
                               failure(Outcome::wrong_result, "`y` differs at element 3: 1.5 for 2.5")};
  EXPECT_TRUE(
      repeats_failure(failure(Outcome::compile_error, "variant.cu(9): error: \"x1\" is undefined"), earlier));
  EXPECT_FALSE(
      repeats_failure(failure(Outcome::compile_error, "variant.cu(3): error: \"x2\" is undefined"), earlier));
  EXPECT_TRUE(repeats_failure(failure(Outcome::wrong_result, "`y` differs at element 8: 0 for 1"), earlier));
  EXPECT_FALSE(
      repeats_failure(failure(Outcome::wrong_result, "`z` differs at element 3: 1.5 for 2.5"), earlier));
}

TEST(MechanicalFix, AddsAnIncludeThatTheCompilerMissed) {
  const std::string variant = launch + "__global__ void fast(P* p) { p->x = FLT_MAX; uint32_t i; }\n";
  EXPECT_EQ(fixed(variant, "identifier \"FLT_MAX\" is undefined"), "#include <cfloat>\n" + variant);
  EXPECT_EQ(fixed(variant, "expected a ;"), "none");
}

TEST(MechanicalFix, LeavesConstantsToTheTuner) {
  const std::string tune = "#pragma kernhone tune T = 8, 16\n";
  EXPECT_EQ(fixed("#ifndef T\n#define T 8\n#endif\n" + tune + launch + fast), tune + launch + fast);
  EXPECT_EQ(fixed(tune + launch + fast + "static constexpr int T = 8;"), tune + launch + fast);
  const std::string uses = "#pragma kernhone launch fast<<<1, T>>>(p)\n" + fast;
  EXPECT_EQ(fixed("#define T (2 * 16)\n" + uses), "#pragma kernhone tune T = (2 * 16)\n" + uses);
  EXPECT_EQ(fixed("#define U 32\n" + uses), "none");
}

TEST(MechanicalFix, GivesShufflesAMask) {
  EXPECT_EQ(fixed("__global__ void k(P* p) { __shfl_down(p->x, 1); }"),
            "__global__ void k(P* p) { __shfl_down_sync(0xffffffffu, p->x, 1); }\n");
}

TEST(MechanicalFix, RemovesCopiesAndHostCode) {
  EXPECT_EQ(fixed("#define N  64\nstruct P {\n  float x;\n};\n" + launch + fast +
                  "void go(P* p) { fast<<<1, 32>>>(p); }\nint main() {}\n"),
            launch + fast);
  EXPECT_EQ(fixed(fast + "void go(P* p) { fast<<<1, 32>>>(p); }"), "none");
  EXPECT_EQ(fixed(kernel.source), "none");
}

}  // namespace
}  // namespace kernhone
