#include "patch/verify.hpp"

#include "tests/patch/checkout.hpp"

namespace kernhone {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

const std::string two_kernels = R"(__global__ void a(float* y) { *y = 0; }
__global__ void b(float* y) { *y = 0; }
int main() { a<<<1, 1>>>(nullptr); b<<<1, 1>>>(nullptr); }
)";

// Writes the profile that the recorder would. A kernel is twice as fast once patched, and 666 is fatal.
const std::string application = R"sh(echo >> "$1"
grep -q 666 main.cu && exit 3
for k in a b; do
  echo "0 0 $(grep -q "void $k.*= 0" main.cu && echo 8000000 || echo 4000000) _Z1${k}Pf"
done > "$KERNHONE_RECORDING/1.profile"
)sh";

class Verify : public testing::Test {
 protected:
  void SetUp() override {
    if (const auto toolkit = find_toolkit(); !toolkit || !find_library(*toolkit, "libcupti")) {
      GTEST_SKIP() << "this needs the CUDA Toolkit";
    }
  }

  Winner storing(const std::string& kernel, int value, bool exact = true) const {
    Winner winner = project_.winner(
        kernel, "__global__ void " + kernel + "(float* y) { *y = " + std::to_string(value) + "; }");
    winner.trial.evidence.bit_exact = exact;
    return winner;
  }

  Verification of(const std::vector<Winner>& winners, const std::string& build = "true") {
    Workspace workspace({project_.root(), build, "", {"sh", "app.sh", folder_.path() / "runs"}},
                        folder_.path() / "work", {});
    const std::string file = project_.root() / "main.cu";
    return verify(workspace, winners,
                  {.has_gpu = true,
                   .commands = {{project_.root(), file, {"", "-include", "absent.h", file}}},
                   .fallback = [&](const Winner& failed) { return storing(failed.kernel.id, 7); },
                   .progress = [](const std::string&) {}});
  }

  Checkout project_{{{"main.cu", two_kernels}, {"app.sh", application}}};
  TempFolder folder_;
};

TEST_F(Verify, RunsTheApplicationOnceMoreWhenAllIsWell) {
  EXPECT_EQ(of({storing("a", 1), storing("b", 1)}).kept.size(), 2U);
  EXPECT_EQ(read_file(folder_.path() / "runs"), "\n\n");
}

TEST_F(Verify, DropsThePatchThatMakesTheApplicationFail) {
  const Verification result = of({storing("a", 666), storing("b", 1)});
  EXPECT_THAT(result.dropped, ElementsAre(Pair("a", HasSubstr("the application exited with status 3"))));
  ASSERT_EQ(result.kept.size(), 1U);
  EXPECT_NEAR(*result.kept[0].application_speedup, 2, 1e-6);
}

TEST_F(Verify, TriesABitExactVariantInPlaceOfOneThatMakesItFail) {
  const Verification result = of({storing("a", 666, false), storing("b", 1)});
  ASSERT_EQ(result.kept.size(), 2U);
  EXPECT_THAT(result.kept[0].proposal.text, HasSubstr("= 7"));
}

TEST_F(Verify, SaysWhyNvccCannotCompileTheUnpatchedSources) {
  const Winner winner = of({storing("a", 1)}, "").kept.at(0);
  EXPECT_THAT(winner.why_not_built, HasSubstr("absent.h"));
  EXPECT_THAT(winner.trial.evidence.checks_missing, Contains(HasSubstr("absent.h")));
}

}  // namespace
}  // namespace kernhone
