#include "tests/cli/night.hpp"

#include <csignal>
#include <random>

#include "record/record.hpp"
#include "support/json.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

Words answered_prompts(const fs::path& run) {
  Words prompts;
  for (const Exchange& exchange :
       fs::exists(run / record_file) ? Record::open(run).exchanges() : std::vector<Exchange>()) {
    if (exchange.reply && exchange.reply->error.empty()) {
      prompts.push_back(exchange.request.prompt);
    }
  }
  return prompts;
}

TEST_F(Night, ARunThatIsKilledAtRandomEndsInTheSamePatchesAndPaysForNoReplyTwice) {
  const double seconds = types(optimize()).seconds;
  const FileTexts undisturbed = patches();
  const Json attempts = result().at("kernels");
  ASSERT_THAT(undisturbed, SizeIs(2));
  start_afresh();
  const fs::path run = root() / "kernhone-run";
  std::mt19937 random(1);
  for (int kills = 0; kills < 30 || fs::exists(run);) {
    const Words answered = answered_prompts(run);
    const double delay = kills < 30 ? seconds / 4 * static_cast<double>(random() % 1000 + 1) / 1000 : 0;
    const Finished finished =
        tries(fmt::format("exec timeout --foreground -s KILL {} {}", delay,
                          fs::exists(run / record_file) ? "kernhone resume" : optimize()));
    for (const std::string& call : take_calls()) {
      EXPECT_THAT(answered, Each(testing::ResultOf(
                                [&](const std::string& prompt) { return contains(call, prompt); }, false)))
          << "after " << kills;
    }
    if (finished.status == 128 + SIGKILL) {
      ++kills;
      continue;
    }
    ASSERT_TRUE(finished.ok()) << finished.errors;
    EXPECT_EQ(patches(), undisturbed);
    EXPECT_EQ(result().at("kernels"), attempts);
    start_afresh();
  }
}

TEST_F(Night, ASignalSavesEndsEveryChildAndSaysHowToGoOn) {
  fs::create_directories(home() / "temporary");
  environment_["TMPDIR"] = home() / "temporary";
  // The model's own child holds a lock for as long as it lives.
  const std::string command =
      "kernhone optimize -k total --model 'command:flock ../held sh -c \"touch ../asked; sleep 500\"'";
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGKILL}) {
    start_afresh();
    const Finished finished =
        interferes(command, until("rm ../asked 2> /dev/null") + "kill -" + std::to_string(signal) + " $job");
    EXPECT_EQ(finished.status, 128 + signal);
    types("flock -w 60 ../held true");
    types("timeout 60 sh -c 'while [ -n \"$(ls \"$TMPDIR\")\" ]; do sleep 0.05; done'");
    if (signal != SIGKILL) {
      EXPECT_THAT(finished.errors, HasSubstr("go on with `kernhone resume kernhone-run`"));
      EXPECT_EQ(result().at("finished"), false);
    }
  }
}

TEST_F(Night, ARunGoesOnUnderNohupShowsItsReportAndKeepsOthersOut) {
  write_file(home() / "model/answer", "touch ../asked; until [ -e ../go ]; do sleep 0.05; done\n" +
                                          read_file(home() / "model/answer"));
  const Finished finished =
      interferes("nohup " + optimize() + " > /dev/null", until("[ -e ../asked ]") + R"sh(kill -HUP $job
kernhone report > /dev/null && cp kernhone-run/report.html ../early.html
kernhone resume 2> ../second
touch ../go)sh");
  EXPECT_TRUE(finished.ok()) << finished.errors;
  EXPECT_THAT(finished.errors, Not(HasSubstr("\033")));
  EXPECT_THAT(read_file(home() / "early.html"),
              AllOf(HasSubstr("The run has not finished"), HasSubstr("The best so far")));
  EXPECT_THAT(read_file(home() / "second"), HasSubstr("another kernhone is working there"));
  EXPECT_THAT(patches(), SizeIs(2));
}

TEST_F(Night, ADryRunShowsThePlanAndAsksNoModel) {
  write_file(root() / "open.cu", "__global__ void open(int n, float* x) { x[n] = 1; }\n");
  const Finished dry = types(optimize() + " -k open --dry-run --time-limit 10h --max-tokens 90000");
  EXPECT_THAT(dry.errors,
              ContainsRegex("^[^\n]*the project has [0-9.]+ KiB, and is worked on in up to 3 copies"));
  EXPECT_THAT(dry.output, AllOf(ContainsRegex("[0-9]%  total\n"), HasSubstr("open: skipped: "),
                                HasSubstr("Disk: "), HasSubstr("10.0 h in all, of which the last 2.0 h"),
                                HasSubstr("at most 4 proposals and 4 repairs, within 90000 tokens"),
                                HasSubstr("This source goes to command:sh"),
                                ContainsRegex("total: kernels/total/kernel.cu [^\n]* from sum.cu"),
                                HasSubstr("open: from open.cu")));
  EXPECT_THAT(take_calls(), IsEmpty());
  EXPECT_FALSE(fs::exists(root() / "kernhone-run/patches"));
  EXPECT_THAT(types("kernhone optimize -k row_dot --dry-run").output,
              HasSubstr("no source leaves this machine"));
  types("kernhone resume --configurations 1");
  EXPECT_THAT(patches(), SizeIs(1));
  EXPECT_THAT(refused("kernhone optimize --dry-run"), HasSubstr("it holds an earlier run"));
}

TEST_F(Night, AFullDiskIsBlamedOnNoPatchAndWordsAloneAreNoFullDisk) {
  if (!tries("mkdir ../small && unshare -rm mount -t tmpfs none ../small").ok()) {
    GTEST_SKIP() << "this needs a mount namespace";
  }
  write_file(root() / "build", "if grep -q tuned rows.cu; then head -c 40M /dev/zero > large; fi\n");
  write_file(home() / "script", R"sh(mount -t tmpfs -o size=20M none ../small
kernhone optimize rows.cu --build 'sh build' --configurations 1 -o ../small/run; echo "status $?"
mount -o remount,size=1G ../small
kernhone resume ../small/run && ls ../small/run/patches)sh");
  environment_.erase("KERNHONE_CUDA_HOME");
  const Finished finished = types("unshare -rm sh ../script");
  if (contains(finished.errors, "there is no CUDA Toolkit")) {
    GTEST_SKIP() << "this needs the CUDA Toolkit";
  }
  EXPECT_THAT(finished.errors, AllOf(HasSubstr("ran out of disk"), HasSubstr("go on with `kernhone resume")));
  EXPECT_THAT(finished.output, AllOf(HasSubstr("status 1"), HasSubstr("row_dot.patch")));
  EXPECT_NO_THROW(require_room("#error No space left on device", home()));
}

TEST_F(Night, OfTwoThatStartAtOnceNeitherSpoilsTheRun) {
  for (int round = 0; round < 5; ++round) {
    start_afresh();
    types("for job in 1 2; do kernhone optimize sum.cu --dry-run & done; wait");
    EXPECT_TRUE(Record::open(root() / "kernhone-run").state().discovered);
  }
}

TEST_F(Night, ASearchThatTheTimeLimitEndedGoesOn) {
  EXPECT_THAT(types("kernhone optimize rows.cu --configurations 1 --time-limit 0.001s").output,
              AllOf(HasSubstr("the time limit came first"), HasSubstr("`kernhone resume` goes on with it")));
  EXPECT_THAT(types("kernhone resume").errors, HasSubstr("Kernels, by their"));
  EXPECT_THAT(types("kernhone resume --time-limit 1h").output,
              AllOf(HasSubstr("improved"), Not(HasSubstr("goes on with it"))));
}

TEST_F(Night, TheEndOfTheSlurmJobIsALimitIfItComesFirst) {
  const auto plan_with = [&](const std::string& end, const std::string& limit) {
    return types("SLURM_JOB_END_TIME=" + end + " kernhone optimize sum.cu --dry-run " + limit).output;
  };
  const std::string in_five_hours = "$(($(date +%s) + 18000))";
  EXPECT_THAT(plan_with(in_five_hours, ""), HasSubstr("5.0 h in all"));
  EXPECT_THAT(plan_with(in_five_hours, "--time-limit 10h"), HasSubstr("5.0 h in all"));
  EXPECT_THAT(plan_with(in_five_hours, "--time-limit 3h"), HasSubstr("3.0 h in all"));
  EXPECT_THAT(plan_with("never", "--time-limit 3h"), HasSubstr("3.0 h in all"));
}

TEST_F(Night, OnATerminalTheLastLineIsLive) {
  const std::string output =
      types("TERM=xterm script -qec 'kernhone optimize -k row_dot --configurations 2' /dev/null").output;
  EXPECT_THAT(output, ContainsRegex("\r\033\\[K\\[0:[0-9:]+\\] [^\n]*\r\r\033\\[K"));
  EXPECT_THAT(output, ContainsRegex("\r\033\\[Kkernel +share"));
}

TEST_F(Night, ABadValueInTheSettingsNamesItsLineAndTheNearest) {
  write_file(root() / "kernhone.toml", "\xEF\xBB\xBFrounds = 1\r\ndevice = \"cdua\"\r\n");
  EXPECT_THAT(refused("kernhone optimize"),
              AllOf(HasSubstr("kernhone.toml:2: "), HasSubstr("the closest is `cuda`")));
  write_file(root() / "kernhone.toml", "slurm = \"--wrap=true\"\n");
  EXPECT_THAT(refused("kernhone optimize"), HasSubstr("a project cannot choose what jobs you submit"));
}

TEST_F(Night, TheWinnersFileReproducesItsSpeedup) {
  types("kernhone optimize -k row_dot");
  const Json checked = Json::parse(
      types("kernhone check kernhone-run/kernels/row_dot kernhone-run/kernels/row_dot/variant.cu --json")
          .output);
  EXPECT_EQ(checked.at("speedup"), result().at("kernels").at(0).at("speedup"));
}

}  // namespace
}  // namespace kernhone
