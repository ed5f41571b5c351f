#include "patch/verify.hpp"

#include "patch/comparison.hpp"
#include "tests/patch/checkout.hpp"
#include "tests/support/refusal.hpp"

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

  Verification of(const std::vector<Winner>& winners, const std::string& build = "true",
                  const std::string& flag = "-O2") {
    Workspace workspace(
        {project_.root(), build, "", {"sh", "app.sh", folder_.path() / "runs"}, app_time_limit_},
        folder_.path() / "work", {});
    workspace.set_deadline(deadline_);
    const std::string file = project_.root() / "main.cu";
    return verify(workspace, winners,
                  {.has_gpu = true,
                   .commands = {{project_.root(), file, {"", "-include", "absent.h", flag, file}}},
                   .fallback = [&](const Winner& failed) { return storing(failed.kernel.id, 7); },
                   .progress = [](const std::string&) {}});
  }

  Checkout project_{{{"main.cu", two_kernels}, {"app.sh", application}}};
  TempFolder folder_;
  double app_time_limit_ = 0;
  double deadline_ = never;
};

TEST_F(Verify, RunsTheApplicationOnceMoreWhenAllIsWell) {
  EXPECT_EQ(of({storing("a", 1), storing("b", 1)}).kept.size(), 2U);
  EXPECT_EQ(read_file(folder_.path() / "runs"), "\n\n");
}

TEST_F(Verify, AtTheDeadlineKeepsThePatchesAndSaysThatTheyWereNotTried) {
  deadline_ = seconds_now() + 0.2;
  const Verification result = of({storing("a", 1)}, "sleep 500");
  EXPECT_TRUE(result.was_cut_short && !result.verified);
  EXPECT_THAT(result.kept.at(0).trial.evidence.checks_missing,
              ElementsAre(HasSubstr("the time limit came first")));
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

TEST_F(Verify, TriesABitExactVariantInPlaceOfOneThatGainsNothingThere) {
  write_file(project_.root() / "app.sh", replace_all(application, "= 0", "= [05]"));
  const Verification result = of({storing("a", 5, false), storing("b", 5)});
  EXPECT_THAT(result.dropped, ElementsAre(Pair("b", HasSubstr("1.00x in the application"))));
  EXPECT_THAT(result.kept.at(0).proposal.text, HasSubstr("= 7"));
  EXPECT_NEAR(*result.kept[0].application_speedup, 2, 1e-6);
}

TEST_F(Verify, TheWholeRunGainsNoMoreThanItsKernelsDo) {
  write_file(project_.root() / "app.sh", "grep -q '= 5' main.cu && sleep 0.2 || sleep 0.8\n" + application);
  // Of at least 200 ms, 4 are saved.
  EXPECT_LE(of({storing("a", 5)}).wall_speedup.value(), 1.02);
}

TEST_F(Verify, AMachineThatHasBecomeBusyIsNoPatchesFault) {
  write_file(project_.root() / "app.sh", "test -e \"$1\" && sleep 2.5\n" + application);
  EXPECT_THAT(of({storing("a", 5)}).dropped, testing::IsEmpty());
}

TEST_F(Verify, DropsAPatchThatSlowsTheHost) {
  write_file(project_.root() / "app.sh", "grep -q '= 5' main.cu && sleep 3.5\n" + application);
  const Verification result = of({storing("a", 5)});
  EXPECT_THAT(result.dropped, ElementsAre(Pair("a", HasSubstr("the application takes"))));
}

TEST_F(Verify, TheFirstCallOfAPlanIsNotChargedForSettingUp) {
  Winner winner = storing("a", 1);
  winner.proposal.text = "#pragma kernhone launch a<<<1, 1>>>(y)\n#pragma kernhone launch a<<<1, 1>>>(y)\n";
  const auto recording = [](const std::vector<std::pair<double, double>>& times) {
    Workspace::Recording made{.profile = {.entries = {{.signature = "a(float*)"}}, .processes = {{}}}};
    for (const auto& [start, end] : times) {
      made.profile.processes[0].push_back({.start = start, .end = end});
    }
    return made;
  };
  const auto before = recording({{0, 8}, {10, 18}});
  const auto after = recording({{0, 1}, {50, 51}, {60, 61}, {62, 63}});
  EXPECT_DOUBLE_EQ(compare({&before}, {&after}, {winner}).after.at(0), 6);
  const auto only_call = recording({{0, 1}, {50, 51}});
  EXPECT_NEAR(compare({&before}, {&only_call}, {winner}).after.at(0), 2 + 1e-5, 1e-9);
}

TEST_F(Verify, DropsAPatchThatCostsOtherKernelsMoreThanItSaves) {
  write_file(project_.root() / "app.sh", R"sh(cat > "$KERNHONE_RECORDING/1.profile" <<END
0 0 $(grep -q "void a.*= 0" main.cu && echo 8000000 || echo 6000000) _Z1aPf
0 0 $(grep -q "void b.*= 0" main.cu && echo 8000000 || echo 4000000) _Z1bPf
0 0 $(grep -q "void a.*= 0" main.cu && echo 8000000 || echo 20000000) _Z1cPf
END
)sh");
  const Verification result = of({storing("b", 1), storing("a", 1)});
  EXPECT_THAT(result.dropped,
              ElementsAre(Pair("a", "1.33x in the application, but its kernels together were 0.80x")));
  EXPECT_NEAR(*result.kernel_speedup, 1.2, 1e-6);
}

// The application would never end. With `a` patched it gets twice as far, and with `b` patched it hangs.
TEST_F(Verify, AnApplicationThatIsEndedEarlyIsComparedOnTheSameLaunchesAndMayNotHang) {
  write_file(project_.root() / "app.sh", R"sh(grep -q "void a.*= 0" main.cu && set 4 8000000 || set 8 4000000
grep -q "void b.*= 0" main.cu || set 1 $2
for i in $(seq $1); do echo "0 0 $2 _Z1aPf"; echo "0 0 8000000 _Z1bPf"; done > part
mv part "$KERNHONE_RECORDING/1.profile"
until test -e "$KERNHONE_RECORDING/due"; do sleep 0.05; done
exit 9
)sh");
  app_time_limit_ = 0.01;
  const Verification result = of({storing("a", 1), storing("b", 1)});
  EXPECT_THAT(result.dropped, ElementsAre(Pair("b", HasSubstr("got only 25% as far"))));
  EXPECT_NEAR(*result.kept.at(0).application_speedup, 2, 1e-6);
  EXPECT_NEAR(*result.kernel_speedup, 4.0 / 3, 1e-6);
  EXPECT_EQ(result.wall_speedup, std::nullopt);
}

TEST_F(Verify, TellsARecorderThatNeverLoadedFromARunWithNoLaunch) {
  const auto refusal = [&](const std::string& script) {
    write_file(project_.root() / "app.sh", script);
    return refusal_of([&] { of({storing("a", 1)}); });
  };
  const std::string starts = ": > $KERNHONE_RECORDING/1.profile\n";
  EXPECT_THAT(refusal(""), HasSubstr("never loaded kernhone's recorder"));
  EXPECT_THAT(refusal(starts), HasSubstr("launched no CUDA kernel"));
  app_time_limit_ = 0.01;
  EXPECT_THAT(refusal(starts + "sleep 500"), HasSubstr("raise --app-time-limit"));
}

TEST_F(Verify, DropsAPatchThatTheProjectsArchitectureLeavesOut) {
  Winner winner = storing("a", 1);
  winner.proposal.text = "__global__ void a(float* y) { *y = __reduce_max_sync(~0U, 1); }";
  winner.device.arch = 90;
  EXPECT_THAT(
      of({winner}, "true", "-arch=sm_75").dropped,
      ElementsAre(Pair("a", HasSubstr("never ran in the application; it needs a build with -arch=sm_80"))));
  EXPECT_THAT(of({winner}, "true", "--generate-code=arch=compute_90,code=[sm_90]").dropped,
              ElementsAre(Pair("a", HasSubstr("1.00x in the application"))));
}

TEST_F(Verify, SaysWithNoGpuThatTheBuildLeftTheNewCodeOut) {
  Winner winner = storing("a", 1);
  winner.proposal.text = "__global__ void a(float* y) { *y = __reduce_max_sync(~0U, 1); }";
  winner.device.arch = 90;
  Workspace workspace({project_.root(), "true"}, folder_.path() / "work", {});
  const auto missing = [&](const std::string& flag) {
    const VerifyOptions options{.commands = {{.words = {"nvcc", flag}}},
                                .progress = [](const std::string&) {}};
    return join(verify(workspace, {winner}, options).kept.at(0).trial.evidence.checks_missing, "\n");
  };
  EXPECT_THAT(missing("-O2"), HasSubstr("leaves the new code out; it needs a build with -arch=sm_80"));
  EXPECT_THAT(missing("-arch=sm_86"), testing::Not(HasSubstr("new code")));
}

// The build logs itself, and refuses the patches that store 666, and a 5 together with a 6.
TEST(Culprits, AreFoundInFewBuildsAndTheRestAreKept) {
  std::string source;
  for (char name = 'a'; name < 'a' + 16; ++name) {
    source += "__global__ void " + std::string(1, name) + "(float* y) { *y = 0; }\n";
  }
  const Checkout project({{"main.cu", source}, {"notes", ""}});
  const auto outcome = [&](const std::map<char, int>& stored) {
    std::vector<Winner> winners;
    for (char name = 'a'; name < 'a' + 16; ++name) {
      winners.push_back(
          project.winner({name}, "__global__ void " + std::string(1, name) + "(float* y) { *y = " +
                                     std::to_string(stored.contains(name) ? stored.at(name) : 1) + "; }"));
    }
    const TempFolder folder;
    const fs::path log = folder.path() / "builds";
    Workspace workspace(
        {project.root(),
         "printf . >> " + shell_word(log.string()) +
             " && ! grep -q 666 main.cu && ! { grep -q '= 5' main.cu && grep -q '= 6' main.cu; }"},
        folder.path() / "work", {});
    const Verification result = verify(workspace, winners, {.progress = [](const std::string&) {}});
    EXPECT_EQ(result.kept.size() + result.dropped.size(), 16U);
    std::string dropped;
    for (const auto& [id, why] : result.dropped) {
      dropped += id;
    }
    // The first build has no patch.
    return std::pair(dropped, read_file(log).size() - 1);
  };
  EXPECT_THAT(outcome({{'a', 666}}), Pair("a", 6U));
  EXPECT_THAT(outcome({{'p', 666}}), Pair("p", 6U));
  EXPECT_THAT(outcome({{'c', 5}, {'k', 6}}), Pair("k", 6U));
  EXPECT_THAT(outcome({{'d', 666}, {'m', 666}}), Pair("dm", testing::Le(11U)));
  std::map<char, int> all;
  for (char name = 'a'; name < 'a' + 16; ++name) {
    all[name] = 666;
  }
  EXPECT_THAT(outcome(all), Pair("abcdefghijklmnop", testing::Le(24U)));
}

TEST_F(Verify, SaysWhyNvccCannotCompileTheUnpatchedSources) {
  const Winner winner = of({storing("a", 1)}, "").kept.at(0);
  EXPECT_THAT(winner.why_not_built, HasSubstr("absent.h"));
  EXPECT_THAT(winner.trial.evidence.checks_missing, Contains(HasSubstr("absent.h")));
}

}  // namespace
}  // namespace kernhone
