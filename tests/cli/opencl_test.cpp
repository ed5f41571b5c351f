#include "support/json.hpp"
#include "support/text.hpp"
#include "tests/cli/job.hpp"

namespace kernhone {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr const char* optimize = "kernhone optimize --build make --check ./markov --configurations 1 ";

class OpenCl : public Job {
 protected:
  void SetUp() override {
    if (!contains(run({{kernhone_program(), "doctor"}}).output, "ok       device opencl")) {
      GTEST_SKIP() << "this needs an OpenCL device, such as PoCL's";
    }
    environment_["KERNHONE_DEVICE"] = "";
  }

  // A variant wins by leaving out work, so that no test depends on how quiet the machine is.
  static FileTexts with_wasted_work() {
    FileTexts files = example_files("markov");
    files["markov.cl"] =
        replace_all(replace_all(files["markov.cl"], "  if (from <",
                                "  for (volatile int again = 0; again < 8; ++again)\n  if (from <"),
                    "__kernel", "#define UNUSED \"a \\\\ \\\"text\\\"\"\n__kernel");
    files["markov.c"] = replace_all(files["markov.c"], "STATES = 256", "STATES = 64");
    return files;
  }

  void model_says(const std::string& variant) {
    write_file(home() / "reply", "Strategy: do it once\n```c\n" + variant + "\n```\n");
    environment_["REPLY"] = home() / "reply";
  }

  const std::string with_model_ =
      std::string(optimize) +
      R"(--rounds 1 --candidates 1 --repairs 0 --model 'command:cat > "$REPLY.prompt"; cat "$REPLY"' -- ./markov)";
  const std::string once_ = R"(#pragma kernhone tune ROWS = 4
#pragma kernhone when grid.x * block.x >= states && grid.y * block.y >= states
#pragma kernhone when disjoint(two, states * states, one, states * states)
#pragma kernhone launch once<<<dim3(ceil_div(states, 16), ceil_div(states, ROWS)), dim3(16, ROWS)>>>(states, one, two)
__kernel void once(int states, __global const float* one, __global float* two) {
  const int to = get_global_id(0), from = get_global_id(1);
  if (from < states && to < states) {
    float sum = 0;
    for (int via = 0; via < states; ++via) sum += one[from * states + via] * one[via * states + to];
    two[from * states + to] = sum;
  }
})";
};

TEST_F(OpenCl, TheExampleIsCapturedSearchedPatchedAndVerified) {
  has_project(example_files("markov"));
  EXPECT_THAT(types(std::string(optimize) + "-- ./markov").errors,
              HasSubstr("replay reproduces the application's output"));
  EXPECT_EQ(result().at("device").at("measured"), true);
  EXPECT_EQ(result().at("synthesised"), false);
  EXPECT_EQ(result().at("application").at("verified"), true) << result();
  EXPECT_EQ(result().at("kernels").at(0).at("origin"), "rewrite");
  applies_patches();
  EXPECT_THAT(
      types(
          "make check CFLAGS='-Wextra -Werror -pedantic' && c++ -x c++ -Wall -Werror -fsyntax-only markov.c")
          .output,
      HasSubstr("0 of 512 chances are wrong"));
  EXPECT_THAT(types("make -j2 -C kernhone-run/kernels/two_steps run").output,
              HasSubstr("it matches the application's output bit for bit"));
}

TEST_F(OpenCl, AProgramInAStringIsPatchedThere) {
  FileTexts files = with_wasted_work();
  std::string literal;
  for (const std::string& line : lines_of(files.extract("markov.cl").mapped())) {
    literal += "\n  \"" + replace_all(replace_all(line, "\\", "\\\\"), "\"", "\\\"") + "\\n\"";
  }
  std::string& host = files["markov.c"];
  host.replace(host.find("  static char source"),
               host.find("  cl_program program =") - host.find("  static char source"),
               "  const char* text =" + literal + ";\n  (void)path;\n");
  host = "\xEF\xBB\xBF" + replace_all(host, "\n", "\r\n");
  has_project(files);
  model_says(once_);
  types(with_model_);
  EXPECT_THAT(outcomes(), ElementsAre("two_steps.r1.c1: passed"));
  EXPECT_EQ(result().at("application").at("verified"), true) << result();
  EXPECT_THAT(read_file(home() / "reply.prompt"), HasSubstr("Write OpenCL C in place of CUDA"));
  applies_patches();
  EXPECT_THAT(file("markov.c"), HasSubstr("\"__kernel void two_steps_tuned("));
  EXPECT_THAT(replace_all(file("markov.c"), "\r\n", ""), Not(HasSubstr("\n")));
  EXPECT_THAT(file("markov.c"), HasSubstr("two_steps_tuned_release(&two_steps_tuned_launch, "));
  types("make check");
}

TEST_F(OpenCl, ALaunchThatWaitsForAUserEventIsSkippedButOneBesideItIsNot) {
  const auto extract = [&](const std::string& waits, int status) {
    FileTexts files = example_files("markov");
    std::string& host = files["markov.c"];
    host =
        replace_all(host, "require(clEnqueueND",
                    "clFinish(queue); cl_event go = clCreateUserEvent(context, NULL); require(clEnqueueND");
    host = replace_all(host, "0, NULL, NULL), \"start the kernel\");",
                       waits + ", NULL), \"start\"); clSetUserEventStatus(go, CL_COMPLETE);");
    has_project(files);
    return types("timeout 100 kernhone extract -k two_steps -o ../mep --build 'make -B' -- ./markov", status);
  };
  EXPECT_THAT(extract("1, &go", 1).errors, HasSubstr("it waits for a user event"));
  EXPECT_THAT(extract("0, NULL", 0).output, HasSubstr("Replay reproduces"));
}

TEST_F(OpenCl, WrongAndUnfitVariantsAreRefused) {
  has_project(with_wasted_work());
  types("kernhone extract -k two_steps --build make -o ../mep -- ./markov");
  const auto outcome = [&](const std::string& from, const std::string& to) {
    write_file(home() / "variant.cl", replace_all(once_, from, to));
    return tries("kernhone check ../mep ../variant.cl").output;
  };
  EXPECT_THAT(outcome("ROWS = 4", "ROWS = 2"), ContainsRegex("^(faster|slower|inconclusive)"));
  EXPECT_THAT(outcome("via * states + to", "to * states + via"), HasSubstr("wrong result"));
  EXPECT_THAT(outcome("from < states && to < states", "true"), HasSubstr("rejected"));
  EXPECT_THAT(outcome("= sum;", "= sum"), HasSubstr("compile error"));
  EXPECT_THAT(
      outcome("sum += one[from * states + via] *", "sum += native_divide(one[from * states + via], 1.0f) *"),
      HasSubstr("broken rule"));
}

// A probe of a larger size repeats the indices, so the last block to store wins.
TEST_F(OpenCl, AProbeOnWhichTheOriginalRacesDoesNotCount) {
  const auto kernel = [](const std::string& name, const std::string& index) {
    return "__kernel void " + name +
           "(int n, __global const int* to, __global const float* x, __global float* y) {\n  int i = " +
           index + ";\n  if (i >= 0 && i < n) y[to[i]] = x[i];\n}\n";
  };
  has_project({{"a.cl", kernel("scatter", "get_global_id(0)")},
               {"kernhone.toml",
                "[kernel.scatter.workload]\ngrid = 64\nblock = 64\nn = 4096\nto = { count = 4096, values = "
                "[0, 4095], ascending = true }\n"}});
  types("kernhone extract -k scatter -o ../mep");
  const auto outcome = [&](const std::string& index) {
    write_file(home() / "variant.cl", kernel("scatter", index));
    return tries("kernhone check ../mep ../variant.cl").output;
  };
  EXPECT_THAT(outcome("min(n, (int)get_global_size(0)) - 1 - (int)get_global_id(0)"), HasSubstr("matches"));
  EXPECT_THAT(outcome("get_global_id(0) < n / 2 * 2 ? get_global_id(0) : -1"), HasSubstr("wrong result"));
}

TEST_F(OpenCl, NoVariantEscapesTheSearchForRaces) {
  FileTexts files = with_wasted_work();
  ASSERT_THAT(files["markov.c"], HasSubstr("NULL, \"\","));
  files["markov.c"] = replace_all(files["markov.c"], "NULL, \"\",", "NULL, \"-cl-std=CL1.1\",");
  has_project(files);
  types("kernhone extract -k two_steps --build make -o ../mep -- ./markov");
  const auto outcome = [&](const std::string& statement) {
    write_file(home() / "variant.cl", replace_all(once_, "  if (from <", statement + "\n  if (from <"));
    return tries("kernhone check ../mep ../variant.cl").output;
  };
  EXPECT_THAT(outcome(""), Not(HasSubstr("the emulator's search for races")));
  EXPECT_THAT(outcome("__local volatile int last; last = to;"), HasSubstr("under the emulator"));
  EXPECT_THAT(outcome("prefetch(one, 4);"), HasSubstr("cannot be searched for races"));
}

TEST_F(OpenCl, AProjectsMacroDoesNotReplaceTheBuiltInFunctionOfAVariant) {
  FileTexts files = with_wasted_work();
  // PoCL has a macro of that name itself.
  files["markov.cl"] = "#ifndef min\n#define min(a, b) only_for_others(a, b)\n#endif\n" + files["markov.cl"];
  has_project(files);
  model_says(replace_all(once_, "via < states", "via < min(states, states + 1)"));
  types(with_model_);
  EXPECT_EQ(result().at("application").at("verified"), true) << result();
  EXPECT_THAT(types("cat kernhone-run/patches/*").output, HasSubstr("via < (min)(states,"));
}

// With no size among its arguments, a wider range takes the original far past its buffers.
TEST_F(OpenCl, AProbeOnWhichTheOriginalOverrunsHarmsNoVariant) {
  const std::string kernel = R"(__kernel void outer(__global const float* x, __global float* y) {
  const int row = get_global_id(0), column = get_global_id(1);
  y[row * get_global_size(0) + column] = x[row] * x[column];
})";
  has_project({{"a.cl", kernel},
               {"kernhone.toml",
                "[kernel.outer.workload]\ngrid = [16, 16]\nblock = [8, 8]\nx = { count = 128 }\ny = { count "
                "= 16384 }\n"}});
  types("kernhone extract -k outer -o ../mep");
  write_file(home() / "variant.cl", replace_all(kernel, "x[row] * x[column]", "x[column] * x[row]"));
  EXPECT_THAT(tries("kernhone check ../mep ../variant.cl").output, HasSubstr("matches"));
}

TEST_F(Job, KernelsAreSearchedSideBySideOnOneDevice) {
  const std::string kernel = "__kernel void NAME(__global float* x) { x[get_global_id(0)] += 1; }\n";
  const std::string hint = "[kernel.NAME.workload]\ngrid = 8\nblock = 64\n";
  const auto both = [](const std::string& text) {
    return replace_all(text, "NAME", "one") + replace_all(text, "NAME", "other");
  };
  has_project({{"a.cl", both(kernel)}, {"kernhone.toml", "jobs = 2\n" + both(hint)}});
  EXPECT_THAT(
      types("kernhone optimize --rounds 1 --candidates 1 --configurations 1 --model folder", 75).errors,
      HasSubstr("searching up to 2 kernels at once"));
  EXPECT_THAT(open_prompts(), ElementsAre("one.r1.c1", "other.r1.c1"));
  EXPECT_THAT(refused("kernhone resume --jobs 0"), HasSubstr("--jobs"));
}

TEST_F(Job, AnOpenClVariantMayNotRelyOnWhatOtherLaunchesChange) {
  const std::string parameters = "(__global float* x, __local float* part)";
  has_project(
      {{"a.cl", "__kernel void twice" + parameters +
                    " {\n  part[get_local_id(0)] = x[get_global_id(0)];\n  x[get_global_id(0)] += "
                    "part[get_local_id(0)];\n}\n"},
       {"kernhone.toml", "[kernel.twice.workload]\ngrid = 8\nblock = 128\npart = { count = 512 }\n"}});
  types("kernhone extract -k twice -o ../mep");
  const auto complaint = [&](const std::string& variant) {
    write_file(home() / "variant.cl", variant);
    return refused("kernhone check ../mep ../variant.cl");
  };
  EXPECT_THAT(complaint("__kernel void twice" + parameters +
                        " { x[get_group_id(0) * get_local_size(0) + get_local_id(0)] *= 2; }"),
              HasSubstr("if a range has an offset"));
  EXPECT_THAT(
      complaint(
          "#pragma kernhone launch narrow<<<grid.x * block.x / 64, 64>>>(x, part)\n__kernel void narrow" +
          parameters + " { part[get_local_id(0)] = 2; x[get_global_id(0)] *= part[get_local_id(0)]; }"),
      HasSubstr("still uses the application's `part`"));
}

TEST_F(OpenCl, ACheckOfAnUnpatchedProgramVerifiesNothing) {
  has_project(with_wasted_work());
  fs::copy_file(root() / "markov.cl", home() / "markov.cl");
  model_says("__kernel void two_steps" + once_.substr(once_.find("(int states")));
  types(replace_all(
      with_model_, "--check ./markov",
      "--check " + shell_word("app=$PWD/markov && cd " + shell_word(home().string()) + " && \"$app\"")));
  ASSERT_EQ(result().at("kernels").at(0).at("status"), "improved") << result();
  EXPECT_EQ(result().at("application").at("verified"), false);
  EXPECT_THAT(result().at("application").at("reason").get<std::string>(),
              HasSubstr("does not run the new code"));
}

TEST_F(OpenCl, EachOfTwoDevicesGetsItsOwnCode) {
  has_project(with_wasted_work());
  environment_["POCL_DEVICES"] = "basic";
  if (!contains(types("kernhone doctor").output, "basic")) {
    GTEST_SKIP() << "this needs PoCL's two devices";
  }
  model_says(once_);
  types(with_model_);
  environment_["POCL_DEVICES"] = "pthread";
  model_says(replace_all(once_, "ROWS = 4", "ROWS = 2"));
  types("kernhone resume --add-device");
  EXPECT_EQ(result().at("application").at("verified"), true) << result();
  applies_patches();
  EXPECT_THAT(file("markov.c"), HasSubstr("two_steps_tuned_is_on(queue, \"pthread"));
  EXPECT_THAT(file("markov.c"), HasSubstr("two_steps_device2_tuned_is_on(queue, \"basic"));
  types("make check");
  // The last kernel that PoCL has compiled for a launch is the one that ran.
  EXPECT_THAT(types("POCL_DEVICES=basic POCL_CACHE_DIR=../compiled ./markov > /dev/null && find ../compiled "
                    "-name '*.so' -printf '%f'")
                  .output,
              "two_steps_device2_tuned.so");
}

TEST_F(Job, OpenClSourcesAreListedAndEstimatedWithNoDevice) {
  has_project(example_files("markov"));
  EXPECT_THAT(types("kernhone list").output,
              ContainsRegex("two_steps  markov.cl:2\n  launched at markov.c:[0-9]+\n"));
  write_file(root() / "kernhone.toml",
             "[kernel.two_steps.workload]\ngrid = [8, 8]\nblock = [16, 16]\nstates = 128\n");
  types("kernhone optimize --configurations 1");
  EXPECT_EQ(result().at("kernels").at(0).at("status"), "improved") << result();
  EXPECT_THAT(refused("kernhone resume --add-device --target-gpu a100"), HasSubstr("use real devices"));
}

}  // namespace
}  // namespace kernhone
