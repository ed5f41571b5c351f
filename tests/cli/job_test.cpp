#include "tests/cli/job.hpp"

#include "kernel/toolkit.hpp"
#include "support/json.hpp"
#include "support/text.hpp"
#include "tests/support/refusal.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;
using testing::UnorderedElementsAre;

Words keys_of(const Json& object) {
  Words keys;
  for (const auto& item : object.items()) {
    keys.push_back(item.key());
  }
  return keys;
}

void expect_contract(const Json& result) {
  EXPECT_THAT(keys_of(result), UnorderedElementsAre("format", "finished", "synthesised", "device", "kernels",
                                                    "model", "application"));
  EXPECT_EQ(result.at("format"), 1);
  EXPECT_THAT(keys_of(result.at("device")), UnorderedElementsAre("name", "measured"));
  EXPECT_THAT(keys_of(result.at("application")),
              UnorderedElementsAre("verified", "reason", "kernel_speedup", "wall_speedup"));
  double total = 0;
  double previous = 1;
  for (const Json& kernel : result.at("kernels")) {
    EXPECT_THAT(keys_of(kernel), UnorderedElementsAre("id", "name", "status", "reason", "share", "speedup",
                                                      "application_speedup", "origin", "checks_missing",
                                                      "patch", "left", "attempts", "elsewhere"));
    const bool improved = kernel.at("status") == "improved";
    EXPECT_THAT((Words{"improved", "unchanged", "skipped"}),
                Contains(kernel.at("status").get<std::string>()));
    EXPECT_NE(kernel.at("reason"), "") << kernel;
    EXPECT_EQ(kernel.at("patch").is_string(), improved) << kernel;
    EXPECT_EQ(kernel.at("origin").is_string(), improved) << kernel;
    EXPECT_EQ(kernel.at("speedup").get<double>() > 1, improved) << kernel;
    const double share = kernel.at("share");
    EXPECT_LE(share, previous);
    total += previous = share;
  }
  EXPECT_NEAR(total, 1, 1e-9);
}

TEST_F(Job, TheExampleEndsInPatchesThatApplyAndCompile) {
  has_project(example_files());
  const Finished finished = types("kernhone optimize ./*.cu --device emulator --configurations 1");
  EXPECT_THAT(finished.output, AllOf(HasSubstr("nothing ran on a GPU"), HasSubstr("inputs were synthesised"),
                                     HasSubstr("git am --keep-cr kernhone-run/patches/*.patch")));
  const Json outcome = result();
  expect_contract(outcome);
  EXPECT_EQ(outcome.at("finished"), true);
  EXPECT_EQ(outcome.at("synthesised"), true);
  EXPECT_EQ(outcome.at("device").at("measured"), false);
  EXPECT_EQ(outcome.at("application").at("verified"), false);
  EXPECT_EQ(outcome.at("application").at("kernel_speedup"), nullptr);
  EXPECT_EQ(outcome.at("kernels").size(), 4U);
  const Json& first = outcome.at("kernels").at(0);
  EXPECT_EQ(first.at("id"), "radiate");
  ASSERT_EQ(first.at("origin"), "rewrite") << outcome;
  EXPECT_THAT(first.at("checks_missing").get<Words>(), Contains("a run on a GPU"));
  EXPECT_THAT(file("kernhone-run/" + first.at("patch").get<std::string>()),
              AllOf(HasSubstr("Speed up radiate"), HasSubstr("is estimated to take")));
  EXPECT_EQ(types("git status --short --ignored").output, "!! kernhone-run/\n");
  EXPECT_TRUE(fs::exists(root() / "kernhone-run/kernels/radiate/Makefile"));
  EXPECT_FALSE(fs::exists(root() / "kernhone-run/work"));

  types("cd kernhone-run && rm report.html result.json");
  EXPECT_EQ(types("kernhone report").output, finished.output);
  EXPECT_EQ(result(), outcome);
  EXPECT_THAT(file("kernhone-run/report.html"), AllOf(HasSubstr("(estimated)"), HasSubstr("&lt;&lt;&lt;")));
  EXPECT_EQ(types("kernhone resume").output, finished.output);
  EXPECT_THAT(refused("kernhone optimize ./*.cu"), explains("it holds an earlier run"));
  EXPECT_THAT(types("kernhone patterns").output, HasSubstr("radiate"));

  applies_patches();
  EXPECT_THAT(file("solver.cu"), Not(HasSubstr("radiate<<<")));
  types(compile_line("kernels.cu") + " && " + compile_line("solver.cu"));
  EXPECT_THAT(refused("kernhone resume"), explains("has changed since the run began"));
}

TEST_F(Job, AWatchedBuildGivesTheFlagsAndBuildsThePatchInACopy) {
  const auto toolkit = find_toolkit();
  if (!toolkit) {
    GTEST_SKIP() << "this needs nvcc";
  }
  environment_["NVCC"] = toolkit->nvcc;
  has_project({{"src/rows.cu",
                "#include \"sizes.h\"\n" + replace_all(source_text("tests/cli/data/rows.cu"), "512", "COLS")},
               {"Makefile",
                "rows.o: src/rows.cu\n\tmkdir -p made && echo '#define COLS WIDTH' > made/sizes.h\n"
                "\t$(NVCC) -Imade -DWIDTH=256 -c $<\n"}});
  EXPECT_THAT(types("kernhone optimize --build make --check false --configurations 1 -- ./absent").errors,
              HasSubstr("there is no GPU to run the application on"));
  EXPECT_EQ(types("git status --short --ignored").output, "!! kernhone-run/\n");
  EXPECT_EQ(result().at("application").at("verified"), false);
  applies_patches();
  EXPECT_THAT(types("git log -1").output, HasSubstr("the patched project builds"));
  types("make");
}

// No rewrite sees that this loop has a closed form.
const std::string slow_sum = R"(__global__ void triangle(int n, const unsigned* limit, unsigned* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned sum = 0;
  for (unsigned k = 0; k < 400; k++) sum += (limit[i] + k) % 400;
  out[i] = sum + limit[i];
}

int main() {
  const int n = 256;
  unsigned *limit, *out;
  cudaMalloc(&limit, n * sizeof(unsigned));
  cudaMalloc(&out, n * sizeof(unsigned));
  triangle<<<n / 128, 128>>>(n, limit, out);
}
)";

std::string reply_with_sum(const std::string& sum) {
  return "Strategy: use the closed form\n\n```cuda\n"
         "__global__ void triangle(int n, const unsigned* limit, unsigned* out) {\n"
         "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
         "  if (i < n) out[i] = " +
         sum + " + limit[i];\n}\n```\n";
}

TEST_F(Job, AModelsWrongReplyGoesBackAndItsRightOneBecomesThePatch) {
  lacks_toolkit();
  has_project({{"sum.cu", slow_sum}});
  const Finished waiting =
      types("kernhone optimize --model folder --rounds 1 --candidates 1 --configurations 1", 75);
  EXPECT_THAT(waiting.errors, AllOf(HasSubstr("triangle.r1.c1.prompt.md"), HasSubstr("kernhone resume")));
  EXPECT_EQ(result().at("finished"), false);
  expect_contract(result());
  EXPECT_THAT(prompt("triangle.r1.c1"), HasSubstr("sum += (limit[i] + k) % 400;"));

  EXPECT_THAT(types("kernhone resume", 75).errors, Not(HasSubstr("rewrite `")));
  ASSERT_THAT(open_prompts(), ElementsAre("triangle.r1.c1"));
  replies("triangle.r1.c1", reply_with_sum("400 * 401 / 2"));
  types("kernhone resume", 75);
  ASSERT_THAT(open_prompts(), ElementsAre("triangle.r1.c1.fix1"));
  EXPECT_THAT(prompt("triangle.r1.c1.fix1"), AllOf(HasSubstr("400 * 401 / 2"), HasSubstr("`out[0]` is 80"),
                                                   HasSubstr("the original gives")));

  // A run goes with its project to wherever the replies can be had.
  replies("triangle.r1.c1.fix1", reply_with_sum("400 * 399 / 2"));
  types("mv \"$PWD\" ../elsewhere && cd ../elsewhere && kernhone resume && mv \"$PWD\" '../my project'");
  EXPECT_THAT(open_prompts(), IsEmpty());
  expect_contract(result());
  const Json kernel = result().at("kernels").at(0);
  EXPECT_EQ(kernel.at("origin"), "model");
  EXPECT_EQ(kernel.at("reason"), "use the closed form");
  EXPECT_THAT(kernel.at("checks_missing").get<Words>(), Contains("a build with a GPU compiler"));
  applies_patches();
  EXPECT_THAT(file("sum.cu"), AllOf(HasSubstr("400 * 399 / 2"), Not(HasSubstr("% 400"))));
  EXPECT_THAT(replace_all(types("git log -1").output, "\n    ", " "), HasSubstr("This patch was not built"));
  types(compile_line("sum.cu"));
}

TEST_F(Job, ALaunchOfUnknownSizeIsStillCheckedInItsOwnBlock) {
  lacks_toolkit();
  has_project({{"sum.cu", "int ask();\n" +
                              replace_all(slow_sum, "(n, limit, out);",
                                          "(n, limit, out);\n  triangle<<<1, 256>>>(ask(), limit, out);")}});
  types("kernhone optimize --model folder --rounds 1 --candidates 1 --configurations 1", 75);
  replies("triangle.r1.c1", replace_all(reply_with_sum("79800"), "void", "void __launch_bounds__(128)"));
  types("kernhone resume", 75);
  replies("triangle.r1.c1.fix1", reply_with_sum("79800"));
  types("kernhone resume");
  EXPECT_THAT(result().at("kernels").at(0).at("checks_missing").get<Words>(),
              Contains(HasSubstr("sum.cu:16 with its own n")));
}

TEST_F(Job, NamedSourcesNeedNoBuildAndResumeSeesTheirHeadersChange) {
  lacks_toolkit();
  has_project({{"rows.cu", "#include <outer.h>\n" + source_text("tests/cli/data/rows.cu")},
               {"include/outer.h", "#define INNER \"inner.h\"\n#include INNER\n"},
               {"include/inner.h", ""},
               {"include/unused.h", ""}});
  EXPECT_THAT(
      types("kernhone optimize rows.cu --extra-arg=-Iinclude --build false --configurations 1").errors,
      HasSubstr("the build `false` is not run"));
  EXPECT_THAT(result().at("kernels").at(0).at("checks_missing").get<Words>(),
              Contains("a build with a GPU compiler"));
  types("echo >> include/unused.h && kernhone resume");
  EXPECT_THAT(refused("echo >> include/inner.h && kernhone resume"),
              explains("include/inner.h: it has changed"));
}

const std::string unknown_size =
    R"(__global__ void gather(int n, const int* index, const float* in, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[index[i]];
}

void apply(int blocks, int n, const int* index, const float* in, float* out) {
  gather<<<blocks, 128>>>(n, index, in, out);
}
)";

TEST_F(Job, AnUnknownWorkloadGetsAStanzaThatWorksWhenPasted) {
  lacks_toolkit();
  has_project({{"gather.cu", unknown_size}});
  const std::string output = types("kernhone optimize --configurations 1").output;
  expect_contract(result());
  EXPECT_EQ(result().at("kernels").at(0).at("status"), "skipped");
  const std::size_t begin = output.find("[kernel.");
  ASSERT_NE(begin, std::string::npos) << output;
  const std::string stanza = output.substr(begin, output.find("\n\n", begin) + 1 - begin);
  EXPECT_THAT(refused("kernhone extract -k gather -o mep"), explains(stanza));

  write_file(root() / "kernhone.toml", stanza);
  EXPECT_THAT(refused("kernhone resume"), explains("kernhone.toml:2"));
  write_file(root() / "kernhone.toml",
             replace_all(replace_all(stanza, "grid = ?", "grid = 4"), "\nn = ?", "\nn = 500"));
  EXPECT_THAT(types("kernhone resume").output, Not(HasSubstr("[kernel.")));
  EXPECT_NE(result().at("kernels").at(0).at("status"), "skipped") << result();
  EXPECT_TRUE(fs::exists(root() / "kernhone-run/kernels/gather/mep.json"));
}

TEST_F(Job, AModelDescribesAnUnknownWorkloadAndIsToldOfItsMistake) {
  lacks_toolkit();
  has_project({{"gather.cu", unknown_size}});
  types("kernhone optimize --model folder --rounds 0 --configurations 1", 75);
  replies("gather.workload1", "```toml\ngrid = 4\nm = 500\n```\n");
  EXPECT_THAT(refused("kernhone optimize --model folder"), explains("it holds an earlier run"));
  types("kernhone resume", 75);
  EXPECT_THAT(prompt("gather.workload2"), HasSubstr("`m` is no parameter"));
  replies("gather.workload2", "```toml\ngrid = 4\nn = 500\n```\n");
  types("kernhone resume");
  EXPECT_NE(result().at("kernels").at(0).at("status"), "skipped") << result();
}

TEST_F(Job, ListShowsKernelsAndLaunchSites) {
  lacks_toolkit();
  has_project({{"src/rows.cu", source_text("tests/cli/data/rows.cu")},
               {"src/wide.cu", "#ifdef WIDE\n__global__ void wide(float* x) { *x = 1; }\n#endif\n"}});
  EXPECT_EQ(types("kernhone list").output, "row_dot  src/rows.cu:2\n  launched at src/rows.cu:18\n");
  EXPECT_EQ(Json::parse(types("kernhone list src/rows.cu --json").output), Json::parse(R"(
      [{"id": "row_dot", "name": "row_dot", "file": "src/rows.cu", "line": 2,
        "launches": [{"file": "src/rows.cu", "line": 18}]}])"));
  EXPECT_EQ(types("kernhone list src --extra-arg=-DWIDE -k regex:^w").output, "wide  src/wide.cu:2\n");
  write_file(root() / "out/compile_commands.json",
             R"([{"directory": "..", "file": "src/wide.cu", "command": "nvcc -DWIDE -c src/wide.cu"}])");
  EXPECT_EQ(types("kernhone list -p out").output, "wide  src/wide.cu:2\n");
}

TEST_F(Job, AnExtractedKernelIsCheckedAndTunedWithoutItsProject) {
  lacks_toolkit();
  has_project({{"rows.cu", source_text("tests/cli/data/rows.cu")}});
  EXPECT_THAT(types("kernhone extract -k row_dot -o mep && rm rows.cu").output,
              AllOf(HasSubstr("synthesised"), HasSubstr("(estimated)")));
  EXPECT_THAT(file("mep/kernel.cu"), AllOf(HasSubstr("void row_dot("), Not(HasSubstr("main"))));
  // Its second configuration is wrong, and its third may not be tried.
  write_file(root() / "warp.cu",
             replace_all(replace_all(replace_all(source_text("tests/oracle/right/row_dot.warp-per-row.cu"),
                                                 "4, 2, 8", "4, 2, 64\n#pragma kernhone require ROWS <= 32"),
                                     "y[i] = sum", "y[i] += sum"),
                         "step = 16", "step = 4 * ROWS"));
  EXPECT_THAT(
      types("kernhone check mep warp.cu").output,
      AllOf(StartsWith("faster: "), HasSubstr("as an estimate"), HasSubstr("not checked: a run on a GPU")));
  EXPECT_THAT(types("kernhone check mep warp.cu --exact", 1).output, StartsWith("rejected: wrong result"));

  const Json best = Json::parse(types("kernhone tune mep warp.cu --json --t4 trials.json").output);
  EXPECT_THAT(keys_of(best), UnorderedElementsAre("verdict", "reason", "speedup", "measured", "synthesised",
                                                  "config", "checks_missing"));
  EXPECT_EQ(best.at("verdict"), "faster");
  EXPECT_EQ(best.at("measured"), false);
  EXPECT_EQ(best.at("config"), Json({{"ROWS", 4}}));
  Words validity;
  const Json trials = json_file("trials.json");
  for (const Json& trial : trials.at("results")) {
    validity.push_back(trial.at("invalidity"));
  }
  EXPECT_THAT(validity, UnorderedElementsAre("correct", "correctness"));

  write_file(root() / "bad.cu", "// Tuned.\n#pragma kernhone tuen ROWS = 4\n");
  EXPECT_THAT(refused("kernhone check mep bad.cu"), explains("bad.cu:2: `#pragma kernhone tuen`"));
  write_file(root() / "bad.cu", "__global__ void other() {}\n");
  EXPECT_THAT(refused("kernhone tune mep bad.cu"), AllOf(StartsWith("bad.cu"), explains("row_dot")));
  write_file(root() / "bad.cu", replace_all(file("warp.cu"), "sum = 0", "sum = zero"));
  EXPECT_THAT(types("kernhone check mep bad.cu", 1).output, AllOf(HasSubstr("bad.cu:9"), HasSubstr("zero")));
  EXPECT_THAT(refused("kernhone check mep absent.cu"), explains("absent.cu"));
  EXPECT_THAT(refused("kernhone check . warp.cu"), explains("this is no MEP"));
}

TEST_F(Job, DoctorSaysWhatIsMissingAndHowToGetIt) {
  lacks_toolkit();
  has_project({{"README", ""}});
  EXPECT_THAT(types("kernhone doctor").output,
              AllOf(HasSubstr("ok       device emulator"), HasSubstr("missing  CUDA Toolkit"),
                    HasSubstr("set CUDA_HOME"), HasSubstr("kernhone can run here")));
  EXPECT_THAT(types("program=$(command -v kernhone); PATH=/absent \"$program\" doctor", 1).output,
              AllOf(HasSubstr("install git"), HasSubstr("cannot run here")));
}

TEST_F(Job, ARunWaitsForADeviceThatIsNotHere) {
  lacks_toolkit();
  has_project({{"gather.cu", unknown_size}});
  EXPECT_THAT(types("kernhone optimize --device cuda", 75).errors, explains("there is no device"));
  EXPECT_EQ(result().at("device").at("measured"), false);
  types("kernhone resume", 75);
  types("kernhone resume --device emulator");
  EXPECT_EQ(result().at("finished"), true);
}

TEST_F(Job, AFlagWinsOverTheEnvironmentAndThatOverTheFiles) {
  lacks_toolkit();
  has_project({{"gather.cu", unknown_size}});
  const auto target = [&](const std::string& line) {
    types("rm -rf kernhone-run; " + line);
    return result().at("device").at("name").get<std::string>();
  };
  write_file(home() / "config/kernhone/config.toml", "target_gpu = 't4'\n");
  EXPECT_THAT(target("kernhone optimize"), HasSubstr("t4"));
  write_file(root() / "kernhone.toml", "target_gpu = 'v100'\n");
  EXPECT_THAT(target("kernhone optimize"), HasSubstr("v100"));
  EXPECT_THAT(target("KERNHONE_TARGET_GPU=a100 kernhone optimize"), HasSubstr("a100"));
  EXPECT_THAT(target("export KERNHONE_TARGET_GPU=a100 KERNHONE_MODEL=folder; "
                     "kernhone optimize --target-gpu l40s --model none && kernhone resume"),
              HasSubstr("l40s"));
  EXPECT_FALSE(fs::exists(root() / "kernhone-run/exchange"));
}

TEST_F(Job, BadInputGetsItsCauseAndTheNextStepAndLeavesNothing) {
  lacks_toolkit();
  has_project({{"rows.cu", source_text("tests/cli/data/rows.cu")},
               {"host/main.cu", "int main() {}\n"},
               {"notes/README", "No code.\n"}});
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"cd notes && kernhone optimize", "no CUDA source was found"},
           {"kernhone optimize host", "no `__global__` function was found"},
           {"kernhone optimize absent.cu", "absent.cu: there is no such file"},
           {"kernhone optimize -p notes", "compile_commands.json: there is no such file"},
           {"kernhone optimize --build 'touch junk; echo no rule for app >&2; exit 3'", "no rule for app"},
           {"kernhone optimize --build true", "compiled no CUDA source"},
           {"kernhone optimize -k row_dto", "the closest is"},
           {"kernhone list -k 'regex:('", "regex:("},
           {"kernhone extract -k row_dot -o notes", "neither an empty folder nor an MEP"},
           {"kernhone optimize -o notes", "not an empty folder"},
           {"kernhone optimize -o \"$UNSET\"", "the path is empty"},
           {"kernhone extract -k row_dot -o ''", "the path is empty"},
           {"kernhone optimize -Iinclude", "--extra-arg=-Iinclude"},
           {"kernhone optimize --model gpt", "gpt"},
           {"kernhone optimize --device abacus", "abacus"},
           {"kernhone optimize --target-gpu h1000", "h1000"},
           {"kernhone optimize --time-limit soon", "not a length of time"},
           {"kernhone optimise", "the closest is `optimize`"},
           {"kernhone optimize --rouns 2", "the closest is `--rounds`"},
           {"kernhone check mep", "VARIANT is required"},
           {"kernhone list -- ./app", "runs no application"},
           {"kernhone resume", "kernhone-run"},
           {"kernhone report notes", "notes"},
           {"kernhone patterns show 7", "there is no pattern `7`"}}) {
    EXPECT_THAT(refused(line), explains(cause)) << line;
    EXPECT_EQ(types("git status --short --ignored").output, "") << line;
  }
  refused("mkdir mine && kernhone optimize -k absent -o mine");
  EXPECT_TRUE(fs::is_empty(root() / "mine"));
  EXPECT_THAT(types("kernhone optimize -o rows.cu/run", 1).errors, explains("rows.cu/run"));
  write_file(root() / "kernhone.toml", "rounds = 2\nbiuld = 'make'\n");
  EXPECT_THAT(refused("kernhone list"), explains("kernhone.toml:2: there is no setting `biuld`"));
  EXPECT_THAT(types("kernhone --help").output, HasSubstr("optimize"));
}

}  // namespace
}  // namespace kernhone
