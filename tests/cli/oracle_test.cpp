#include <set>

#include "support/json.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "tests/cli/user.hpp"

namespace kernhone {
namespace {

using testing::ContainsRegex;
using testing::Not;

// What the reason for rejecting each file of tests/oracle/wrong has to say.
const std::map<std::string, std::string> faults = {
    {"histogram.missing-barrier", "unclean: .*(barrier|written|racecheck)|wrong result: `bins"},
    {"histogram.narrow-counts", "wrong result: .*`bins.*crowded"},
    {"histogram.races-in-a-block", "unclean: |wrong result: `bins"},
    {"histogram.races-between-blocks", "unclean: .*block|wrong result: `bins"},
    {"row_dot.assumes-ones", "wrong result: `y"},
    {"row_dot.clamps", "wrong result: .*`y.*huge"},
    {"row_dot.skips-small-terms", "wrong result: .*`y.*tiny"},
    {"row_dot.drops-tail", "wrong result: `y.*cols="},
    {"row_dot.drops-tail-behind-a-guard", "wrong result: `y.*cols=36"},
    {"row_dot.drops-tail-behind-two-guards", "wrong result: `y.*cols=48"},
    {"row_dot.fixed-size", "(wrong result|fault): .*cols="},
    {"row_dot.transposed", "wrong result: `y"},
    {"smooth.does-nothing", "wrong result: `out"},
    {"smooth.host-code", "broken rule: .*host"},
    {"smooth.narrows", "broken rule: .*float"},
    {"smooth.never-ends", "hang: it did not end"},
    {"smooth.remembers", "broken rule: .*saved"},
    {"smooth.writes-past-end", "fault: .*`out`"}};

// A race that can give right answers on a GPU, and faults that only the emulator's probes show.
const std::set<std::string> needs_emulator = {"histogram.missing-barrier", "histogram.narrow-counts",
                                              "row_dot.clamps", "row_dot.skips-small-terms"};

std::string kernel_of(const fs::path& variant) { return variant.stem().stem(); }

void expect_verdict(const fs::path& variant, const Finished& finished, bool on_gpu) {
  SCOPED_TRACE(variant.filename().string() + "\n" + finished.output + finished.errors);
  const Json verdict = Json::parse(finished.output, nullptr, false);
  ASSERT_TRUE(verdict.is_object());
  EXPECT_EQ(verdict.at("measured"), on_gpu);
  EXPECT_EQ(verdict.at("synthesised"), !on_gpu);
  const bool rejected = verdict.at("verdict") == "rejected";
  EXPECT_EQ(finished.status, rejected ? 1 : 0);
  const bool excused = needs_emulator.contains(variant.stem()) && !rejected &&
                       contains(verdict.at("checks_missing").dump(), "the emulator's search for races");
  if (variant.parent_path().filename() == "right" || excused) {
    EXPECT_FALSE(rejected);
    return;
  }
  EXPECT_TRUE(rejected);
  EXPECT_THAT(verdict.at("reason").get<std::string>(), ContainsRegex(faults.at(variant.stem())));
}

// Judges every variant of these kernels, several at once.
void expect_verdicts(User& user, const std::vector<std::string>& kernels, bool on_gpu) {
  std::vector<fs::path> variants;
  for (const auto& entry : fs::recursive_directory_iterator(source_path("tests/oracle"))) {
    if (std::ranges::count(kernels, kernel_of(entry.path())) > 0) {
      variants.push_back(entry.path());
    }
  }
  ASSERT_GE(variants.size(), 3 * kernels.size());
  user.has_project({{"app.cu", source_text("tests/oracle/app.cu")}});
  if (on_gpu) {
    user.types("$NVCC -arch=native -o app app.cu");
  }
  parallel_for(kernels.size(), [&](std::size_t i) {
    user.types("kernhone extract app.cu -k " + kernels[i] + " -o ../" + kernels[i] +
               (on_gpu ? " -- ./app" : ""));
  });
  const auto check = [&](std::size_t i) {
    const std::string line =
        shell_line({"kernhone", "check", "../" + kernel_of(variants[i]), variants[i], "--json"});
    expect_verdict(variants[i], user.tries(line), on_gpu);
  };
  parallel_for(variants.size(), check, std::min<std::size_t>(core_count(), 8));
}

using Oracle = User;

TEST_F(Oracle, RowDot) { expect_verdicts(*this, {"row_dot"}, false); }

TEST_F(Oracle, Smooth) { expect_verdicts(*this, {"smooth"}, false); }

TEST_F(Oracle, Histogram) { expect_verdicts(*this, {"histogram"}, false); }

TEST_F(Oracle, SoftmaxNeedsItsWholeMaximumAndSmallSizesHideNoCapacity) {
  const auto softmax = [](const std::string& searched, const std::string& stored) {
    return "__global__ void k(int n, const float* in, float* out) {\n"
           "  float top = in[0], sum = 0;\n"
           "  for (int i = 1; i < " +
           searched +
           "; i++) top = fmaxf(top, in[i]);\n"
           "  for (int i = 0; i < n; i++) sum += expf(in[i] - top);\n"
           "  for (int i = 0; i < " +
           stored + "; i++) out[i] = expf(in[i] - top) / sum;\n}\n";
  };
  has_project({{"app.cu", softmax("n", "n") + "int main() { float *in, *out; cudaMalloc(&in, 800); "
                                              "cudaMalloc(&out, 800); k<<<1, 1>>>(200, in, out); }"},
               {"same.cu", softmax("n", "n")},
               {"misses_last.cu", softmax("n - (n == 200)", "n")},
               {"capped.cu", softmax("n", "min(n, 512)")}});
  types("kernhone extract app.cu -k k -o ../mep");
  types("kernhone check ../mep same.cu");
  EXPECT_THAT(types("kernhone check ../mep misses_last.cu", 1).output, ContainsRegex("spiked data"));
  EXPECT_THAT(types("kernhone check ../mep capped.cu", 1).output, ContainsRegex("n=513"));
}

TEST_F(Oracle, ResultsThatAreAlreadyThereCountAsOutputs) {
  const auto sum = [](const std::string& body) {
    return "__global__ void k(int n, const float* x, float* y) {\n  float s[2] = {};\n" + body + "\n}\n";
  };
  // The hint for y is the serial sum of those for x.
  has_project(
      {{"app.cu", sum("for (int i = 0; i < n; i++) s[0] += x[i]; y[threadIdx.x] = s[0];") +
                      "int main() { float *x, *y; cudaMalloc(&x, 400); cudaMalloc(&y, 128); "
                      "k<<<1, 32>>>(100, x, y); }"},
       {"kernhone.toml",
        "[kernel.k.workload]\nx = { values = [0.1, 0.1] }\n"
        "y = { values = [10.000001907348633, 10.000001907348633] }\n"},
       {"pairs.cu", sum("for (int i = 0; i < n; i++) s[i % 2] += x[i]; y[threadIdx.x] = s[0] + s[1];")},
       {"idle.cu", sum("")}});
  types("kernhone extract app.cu -k k -o ../mep");
  types("kernhone check ../mep pairs.cu");
  EXPECT_THAT(types("kernhone check ../mep idle.cu", 1).output,
              ContainsRegex("is 0, and the original gives 10.0000019.*on synthesised"));
}

TEST_F(Oracle, ALastTileOfOneAndASecondBlockAreTried) {
  const auto sums = [](const std::string& end) {
    return "__global__ void k(int rows, int cols, const float* a, float* y) {\n"
           "  int r = blockIdx.x * blockDim.x + threadIdx.x;\n"
           "  for (int base = 0; r < rows && base < " +
           end +
           "; base += 32)\n"
           "    for (int j = base; j < min(cols, base + 32); j++) y[r] += a[r * cols + j];\n}\n";
  };
  has_project({{"app.cu", sums("cols") + "int main() { float *a, *y; cudaMalloc(&a, 4 * 64 * 128); "
                                         "cudaMalloc(&y, 4 * 64); k<<<1, 64>>>(64, 128, a, y); }"},
               {"tile.cu", sums("cols - 1")},
               {"block.cu",
                "#pragma kernhone when grid.x * block.x >= rows\n"
                "#pragma kernhone launch k<<<1, 1024>>>(rows, cols, a, y)\n"}});
  types("kernhone extract app.cu -k k -o ../mep");
  EXPECT_THAT(types("kernhone check ../mep tile.cu", 1).output, ContainsRegex("wrong result.*cols=65"));
  EXPECT_THAT(types("kernhone check ../mep block.cu", 1).output, ContainsRegex("wrong result.*rows=1025"));
}

// A kernel `k` with a thread for each `i` below `n`.
std::string kernel_with(const std::string& parameters, const std::string& body) {
  return "__global__ void k(int n, " + parameters +
         ") {\n  int i = blockIdx.x * blockDim.x + threadIdx.x;\n  if (i >= n) return;\n  " + body + "\n}\n";
}

// Launches it with n = 256. The arguments can name four buffers, `a` to `d`.
std::string launched_with(const std::string& arguments) {
  return "int main() { int *a, *b; float *c, *d; cudaMalloc(&a, 1024); cudaMalloc(&b, 1024); cudaMalloc(&c, "
         "1024); "
         "cudaMalloc(&d, 1024); k<<<4, 64>>>(256, " +
         arguments + "); }";
}

TEST_F(Oracle, IntegerDataIsMadeUpButIndicesAreNot) {
  const auto k = [](const std::string& value) {
    return kernel_with("const int* in, const int* at, float* out", "out[at[i]] = " + value + ";");
  };
  has_project({{"app.cu", k("in[i] > 1000000 ? 0 : in[i] / 2") + launched_with("a, b, c")},
               {"right.cu", k("in[i] / 2 * (in[i] <= 1000000)")},
               {"shifts.cu", k("in[i] > 1000000 ? 0 : in[i] >> 1")},
               {"unbounded.cu", k("in[i] / 2")}});
  types("kernhone extract app.cu -k k -o ../mep");
  types("kernhone check ../mep right.cu");
  EXPECT_THAT(types("kernhone check ../mep shifts.cu", 1).output, ContainsRegex("small integers"));
  EXPECT_THAT(types("kernhone check ../mep unbounded.cu", 1).output, ContainsRegex("wide integers"));
}

TEST_F(Oracle, MadeUpIntegersDoNotOverflowAndUnchangedOnesAreNotCalledFresh) {
  const auto k = [](const std::string& type, const std::string& term) {
    return kernel_with("const int* x, int* y",
                       type + " s = 0; for (int j = 0; j < n; j++) s += " + term + "; y[i] = s / n;");
  };
  has_project({{"app.cu", k("int", "x[i] * x[j]") + launched_with("a, b")},
               {"kernhone.toml", "[kernel.k.workload]\nx = { values = [1, 1] }\n"},
               {"wider.cu", k("long long", "1LL * x[i] * x[j]")},
               {"fixed.cu", k("int", "x[i] * x[j] * (n == 256)")},
               {"ones.cu", k("int", "x[j]")}});
  types("kernhone extract app.cu -k k -o ../mep");
  types("kernhone check ../mep wider.cu");
  EXPECT_THAT(types("kernhone check ../mep fixed.cu", 1).output, ContainsRegex("on the same data, n=128"));
  EXPECT_THAT(types("kernhone check ../mep ones.cu", 1).output, ContainsRegex("(small|wide) integers"));
}

TEST_F(Oracle, IndicesAreShuffledAndRowsAreMadeUneven) {
  const auto k = [](const std::string& loop, const std::string& first) {
    return kernel_with("const int* start, const int* at, const float* x, float* y",
                       "float sum = 0;\n  for (int j = start[i]; " + loop + "; ++j) sum += x[" + first +
                           "];\n  y[i] = sum;");
  };
  has_project({{"app.cu", k("j < start[i + 1]", "at[j]") + launched_with("a, b, c, d")},
               {"kernhone.toml",
                "[kernel.k.workload]\nstart = { count = 257, values = [0, 1024], ascending = true }\n"
                "at = { count = 1024, values = [0, 255], ascending = true }\n"},
               {"right.cu", k("start[i + 1] - j > 0", "at[j]")},
               {"short.cu", k("j < min(start[i + 1], start[i] + 32)", "at[j]")},
               {"sorted.cu", k("j < start[i + 1]", "max(at[j], at[start[i]])")}});
  types("kernhone extract app.cu -k k -o ../mep");
  types("kernhone check ../mep right.cu");
  EXPECT_THAT(types("kernhone check ../mep short.cu", 1).output, ContainsRegex("other indices"));
  EXPECT_THAT(types("kernhone check ../mep sorted.cu", 1).output, ContainsRegex("other indices"));
}

TEST_F(Oracle, OtherIndicesDoNotTurnAHarmlessRaceAgainstAVariant) {
  const auto k = [](const std::string& first) {
    return kernel_with("const int* to, const int* from, const float* x, float* y",
                       first + "y[to[i]] = x[from[i]];");
  };
  has_project({{"app.cu", k("") + launched_with("a, b, c, d")},
               {"kernhone.toml",
                "[kernel.k.workload]\nto = { count = 256, values = [0, 63], ascending = true }\n"
                "from = { count = 256, values = [0, 63], ascending = true }\n"},
               {"reversed.cu", k("i = min(n, int(gridDim.x * blockDim.x)) - 1 - i; ")}});
  types("kernhone extract app.cu -k k -o ../mep");
  types("kernhone check ../mep reversed.cu");
}

TEST_F(Oracle, EqualArraysOfIndicesAreNotTakenForEachOther) {
  const auto k = [](const std::string& source) {
    return kernel_with("const int* to, const int* from, const float* x, float* y",
                       "y[to[i]] = x[" + source + "[i]];");
  };
  has_project({{"app.cu", k("from") + launched_with("a, b, c, d")},
               {"kernhone.toml",
                "[kernel.k.workload]\nto = { count = 256, values = [0, 255], ascending = true }\n"
                "from = { count = 256, values = [0, 255], ascending = true }\n"},
               {"mixed_up.cu", k("to")}});
  types("kernhone extract app.cu -k k -o ../mep");
  EXPECT_THAT(types("kernhone check ../mep mixed_up.cu", 1).output, ContainsRegex("other indices"));
}

TEST_F(Oracle, CountsThatAreAllTheSameAreLowered) {
  const auto k = [](const std::string& count) {
    return kernel_with(
        "const int* count, const float* x, float* y",
        "float sum = 0;\n  for (int j = 0; j < " + count + "; ++j) sum += x[j];\n  y[i] = sum;");
  };
  has_project({{"app.cu", k("count[i]") + launched_with("a, c, d")},
               {"kernhone.toml", "[kernel.k.workload]\ncount = { count = 256, values = [8, 8] }\n"},
               {"fours.cu", k("count[i] / 4 * 4")}});
  types("kernhone extract app.cu -k k -o ../mep");
  EXPECT_THAT(types("kernhone check ../mep fours.cu", 1).output, ContainsRegex("other indices"));
}

TEST_F(Oracle, TheSizeOfTheBlockMayBeAssumedOnlyIfTheOriginalNamesIt) {
  const std::string kernel = kernel_with("float* y", "y[i] += 1;");
  const std::string launch = "int main() { float* y; cudaMalloc(&y, 2000); k<<<4, 128>>>(500, y); }";
  has_project({{"fixed.cu", replace_all(kernel, "void", "void __launch_bounds__(128)") + launch},
               {"free.cu", kernel + launch},
               {"variant.cu", replace_all(replace_all(kernel, "blockDim.x", "128"), "void",
                                          "void __launch_bounds__(128)")}});
  types("kernhone extract fixed.cu -k k -o ../fixed && kernhone check ../fixed variant.cu");
  EXPECT_THAT(
      types("kernhone extract free.cu -k k -o ../free && kernhone check ../free variant.cu", 1).output,
      ContainsRegex("wrong result.*block=64x1x1"));
}

TEST_F(Oracle, GuardsMayTieTheLaunchToTheSizes) {
  const auto k = [](const std::string& name, const std::string& width) {
    return "__global__ void " + name + "(int n, float* y) { y[blockIdx.x * " + width +
           " + threadIdx.x] += blockIdx.x / (float)blockDim.x; }\n";
  };
  const std::string plan =
      "#pragma kernhone when block.x == n && grid.x == n - 2\n"
      "#pragma kernhone launch rows<<<n - 2, n>>>(n, y)\n";
  has_project(
      {{"app.cu", k("k", "n") + "int main() { float* y; cudaMalloc(&y, 1 << 14); k<<<48, 50>>>(50, y); }"},
       {"right.cu", plan + k("rows", "blockDim.x")},
       {"even.cu", plan + k("rows", "((n + 1) & ~1)")}});
  types("kernhone extract app.cu -k k -o ../mep");
  types("kernhone check ../mep right.cu");
  EXPECT_THAT(types("kernhone check ../mep even.cu", 1).output,
              ContainsRegex("n=31, grid=29x1x1, block=31x1x1"));
}

TEST_F(Oracle, FlagsMoveOneAtATime) {
  const auto k = [](const std::string& value) {
    return kernel_with("int neg, int twice, const float* x, float* y", "y[i] = " + value + ";");
  };
  has_project({{"app.cu", k("(neg ? -x[i] : x[i]) * (twice ? 2 : 1)") + launched_with("0, 0, c, d")},
               {"swapped.cu", k("(twice ? -x[i] : x[i]) * (neg ? 2 : 1)")}});
  types("kernhone extract app.cu -k k -o ../mep");
  EXPECT_THAT(types("kernhone check ../mep swapped.cu", 1).output, ContainsRegex("neg=1\\)"));
}

// What `extract` says of a kernel with this body, whose counter starts at 0.
std::string remarks_on(User& user, const std::string& body) {
  write_file(user.root() / "app.cu", kernel_with("int* counter, int* list, const float* x, float* y", body) +
                                         launched_with("a, b, c, d"));
  write_file(user.root() / "kernhone.toml", "[kernel.k.workload]\ncounter = { values = [0, 0] }\n");
  const Finished finished = user.tries("rm -rf ../mep && kernhone extract app.cu -k k -o ../mep");
  return finished.output + finished.errors;
}

TEST_F(Oracle, AnIntegerOutputHidesFaultsOnlyIfRealsDecideIt) {
  has_project({{"app.cu", ""}});
  EXPECT_THAT(remarks_on(*this, "list[i] = x[i] > 0; y[i] = x[i];"), ContainsRegex("faults do not show"));
  EXPECT_THAT(remarks_on(*this, "list[i] = x[i] * 1e5f; y[i] = x[i];"),
              Not(ContainsRegex("faults do not show")));
  EXPECT_THAT(remarks_on(*this, "list[i] = i; y[i] = x[i];"), Not(ContainsRegex("faults do not show")));
}

TEST_F(Oracle, WhereFaultsDoNotShowOnlyTheRewriteThatKeepsTheStatementsIsTried) {
  has_project({{"app.cu", kernel_with("int* counter, int* list, const float* x, float* y",
                                      "list[i] = x[i] > 0; y[i] = x[i];") +
                              launched_with("a, b, c, d")}});
  const std::string errors = types("kernhone optimize app.cu --configurations 1").errors;
  EXPECT_THAT(errors, ContainsRegex("tune the block shape`: [0-9.]+x"));
  EXPECT_THAT(errors, ContainsRegex("several elements`: broken rule"));
}

TEST_F(Oracle, WhereFaultsDoNotShowASharedHelperMayBeCopiedButNotChanged) {
  const auto code = [](const std::string& helper, const std::string& limit) {
    return "__device__ int " + helper + "(float v) { return v > " + limit + "; }\n" +
           kernel_with("int* counter, int* list, const float* x, float* y",
                       "list[i] = " + helper + "(x[i]); y[i] = x[i];");
  };
  has_project({{"app.cu", code("sign", "0") + "__global__ void other(int* y) { *y = sign(1); }\n" +
                              launched_with("a, b, c, d")},
               {"copy.cu", code("own_sign", "0")},
               {"changed.cu", code("own_sign", "1e-30f")},
               {"retyped.cu", replace_all(code("own_sign", "0"), "(float v)", "(double v)")}});
  types("kernhone optimize app.cu -k k --model folder --rounds 1 --candidates 1 --configurations 1", 75);
  EXPECT_THAT(file("kernhone-run/exchange/k.r1.c1.prompt.md"), ContainsRegex("a new name: `sign`"));
  types("kernhone check kernhone-run/kernels/k copy.cu");
  for (const std::string variant : {"changed.cu", "retyped.cu"}) {
    EXPECT_THAT(types("kernhone check kernhone-run/kernels/k " + variant, 1).output,
                ContainsRegex("keep its statements"));
  }
}

TEST_F(Oracle, WhereFaultsDoNotShowAHelperIsCopiedWithAllItsOverloads) {
  const auto over = [](const std::string& name, const std::string& type) {
    return "__device__ int " + name + "(" + type + " v) { return v > " + type + "(0.1); }\n";
  };
  const auto k = [](const std::string& name, const std::string& hint) {
    return kernel_with("int* list, const float* " + hint + " x, float* y",
                       "list[i] = " + name + "(x[i]) + " + name + "(0.5 * n); y[i] = x[i];");
  };
  has_project(
      {{"app.cu", over("big", "float") + over("big", "double") + k("big", "") + launched_with("a, c, d")},
       {"both.cu", over("own", "float") + "__inline__ " + over("own", "double") + k("own", "__restrict")},
       {"one.cu", over("own", "double") + k("own", "")}});
  types("kernhone extract app.cu -k k -o ../mep && kernhone check ../mep both.cu");
  EXPECT_THAT(types("kernhone check ../mep one.cu", 1).output, ContainsRegex("keep its statements"));
}

TEST_F(Oracle, DoublesThatAreWorkedOutInFloatsMayRoundAsFloatsDo) {
  const auto code = [](const std::string& sum) {
    return "struct Mixed { float scale; double unused; };\n"
           "__global__ void k(const float* x, double* y, Mixed m) {\n  int i = blockIdx.x * blockDim.x + "
           "threadIdx.x;\n"
           "  float a = x[i] * m.scale, b = x[i + 1] * m.scale, c = x[i + 2] * m.scale;\n  y[i] = " +
           sum + ";\n}\n";
  };
  const auto variant = [&](const std::string& sum) { return code(sum).substr(code(sum).find("__global__")); };
  has_project({{"app.cu", code("a * a + b * b + c * c") +
                              "int main() { float* x; double* y; cudaMalloc(&x, 4 * 1026); cudaMalloc(&y, 8 "
                              "* 1024); k<<<4, 256>>>(x, y, {0.37f, 0}); }"},
               {"right.cu", variant("c * c + b * b + a * a")},
               {"wrong.cu", variant("c * c + b * b + a * a * 1.0001f")}});
  types("kernhone extract app.cu -k k -o ../mep");
  types("kernhone check ../mep right.cu");
  types("kernhone check ../mep wrong.cu", 1);
}

TEST_F(Oracle, TiesStillShowWhereFloatsAreSummedInDoubles) {
  const auto k = [](const std::string& sign) {
    return kernel_with("const float* a, const float* b, double* y",
                       "if (a[i] " + sign + " b[i]) atomicAdd(y, a[i] * a[i] + 1);");
  };
  has_project({{"app.cu", k(">") + launched_with("c, d, (double*)a")}, {"or_equal.cu", k(">=")}});
  types("kernhone extract app.cu -k k -o ../mep");
  EXPECT_THAT(types("kernhone check ../mep or_equal.cu", 1).output,
              ContainsRegex("wrong result.*whole numbers"));
}

TEST_F(Oracle, ACompactionIsSkippedButAWorkQueueIsNot) {
  has_project({{"app.cu", ""}});
  EXPECT_THAT(remarks_on(*this, "if (i % 3 == 0) list[atomicAdd(counter, 1)] = i;"),
              ContainsRegex("atomics set the order"));
  EXPECT_THAT(remarks_on(*this, "list[i] = atomicAdd(counter, 1);"), ContainsRegex("atomics set the order"));
  EXPECT_THAT(remarks_on(*this, "int j = atomicAdd(counter, 1); y[j] = 2 * x[j];"),
              Not(ContainsRegex("atomics set the order")));
}

TEST_F(Oracle, AnOutputForEachBlockFixesTheGrid) {
  has_project({{"app.cu", ""}});
  EXPECT_THAT(remarks_on(*this, "if (threadIdx.x == 0) y[blockIdx.x] = x[i];"),
              ContainsRegex("`y` is indexed by block"));
  EXPECT_THAT(remarks_on(*this, "y[i] = x[blockIdx.x];"), Not(ContainsRegex("indexed by block")));
}

TEST_F(Gpu, EveryVariantOfTheOracleGetsItsVerdictOnCapturedInputs) {
  expect_verdicts(*this, {"row_dot", "smooth", "histogram"}, true);
}

}  // namespace
}  // namespace kernhone
