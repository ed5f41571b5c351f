#include <set>

#include "support/json.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "tests/cli/user.hpp"

namespace kernhone {
namespace {

using testing::ContainsRegex;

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

TEST_F(Gpu, EveryVariantOfTheOracleGetsItsVerdictOnCapturedInputs) {
  expect_verdicts(*this, {"row_dot", "smooth", "histogram"}, true);
}

}  // namespace
}  // namespace kernhone
