#include "mep/synthesis.hpp"

#include <gmock/gmock.h>

#include "replay/lanes.hpp"
#include "support/text.hpp"
#include "tests/extractor/fixture.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using testing::ThrowsMessage;

constexpr const char* gather = R"(struct Shape { int rows; float scale; };
__constant__ int halo;
__global__ void k(Shape shape, const int* offsets, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < shape.rows) for (int j = offsets[i]; j < offsets[i + 1]; ++j) y[i] += shape.scale * x[j + halo];
})";

const Kernel& unlaunched() {
  static const Kernel kernel = kernel_from(gather);
  return kernel;
}

class Synthesise : public testing::Test {
 protected:
  // By default the survey sees the first 100 bytes of each allocation touched.
  Synthesis of(const Kernel& kernel, const std::string& hints = "", Surveyor surveyor = {}) {
    surveyor = surveyor ? surveyor : [](const Workload& workload) {
      return Survey{.seconds = 1e-3, .touched = {workload.allocations.size(), {0, 100}}};
    };
    return synthesise(kernel, parse_hints(hints, "hints", kernel), folder_.path(), surveyor);
  }

  template <class T>
  std::vector<T> data(const Allocation& allocation) const {
    const std::string bytes = read_file(folder_.path() / allocation.before);
    std::vector<T> values(bytes.size() / sizeof(T));
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

  TempFolder folder_;
};

TEST_F(Synthesise, TakesSizesAliasesAndLoopsFromTheSource) {
  const Synthesis made = of(kernel_from(R"(__global__ void k(int t, double (*a)[4], double* b, float* none) {}
int main() { double* p; cudaMalloc(&p, 640); for (int t = 0; t < 30; ++t) k<<<29 - t, dim3(8, 2)>>>(t, (double(*)[4])p, p, nullptr); })"));
  // The last launch has an empty grid.
  ASSERT_EQ(made.workloads.size(), 2U);
  const Workload& middle = made.workloads[1];
  EXPECT_EQ(middle.geometry, (Geometry{{14}, {8, 2}}));
  EXPECT_EQ(load<int>(middle.arguments.data()), 15);
  EXPECT_DOUBLE_EQ(middle.launches, 10);
  EXPECT_DOUBLE_EQ(middle.seconds, 1e-3);
  ASSERT_EQ(middle.allocations.size(), 1U);
  EXPECT_EQ(middle.pointers.size(), 2U);
  EXPECT_EQ(middle.allocations[0].regions.at(0).count, 80U);
  EXPECT_EQ(middle.allocations[0].before, made.workloads[0].allocations[0].before);
  EXPECT_THAT(data<double>(middle.allocations[0]), Each(AllOf(testing::Ge(0.5), testing::Lt(1.5))));
}

TEST_F(Synthesise, GivesAStanzaThatWorksOnceFilledIn) {
  const Synthesis made = of(unlaunched());
  EXPECT_THAT(made.workloads, IsEmpty());
  EXPECT_THAT(made.unknown, ElementsAre("grid", "block", "shape.rows"));
  EXPECT_THAT(made.stanza,
              StartsWith("[kernel.\"k\".workload]\ngrid = ?\nblock = ?\nshape.rows = ?\n# offsets"));
  write_file(folder_.path() / "kernhone.toml",
             "\xEF\xBB\xBF" + replace_all(replace_all(made.stanza, "?", "8"), "\n", "\r\n"));
  EXPECT_EQ(hints_in_file(folder_.path() / "kernhone.toml", unlaunched()).arguments.at("shape.rows").integer,
            8);
  EXPECT_EQ(of(unlaunched(), replace_all(made.stanza, "?", "8")).workloads.size(), 1U);
}

TEST_F(Synthesise, FindsExtentsThatDependOnOtherBuffers) {
  const auto as_the_kernel_runs = [&](const Workload& workload) {
    const Allocation& offsets = workload.allocations[0];
    const std::size_t end = offsets.before.empty() ? 0 : data<int>(offsets).at(4);
    return Survey{.touched = {{0, 20}, {0, end == 0 ? 0 : (end + 3) * 4}, {0, end == 0 ? 0U : 16U}, {0, 4}}};
  };
  const Synthesis made =
      of(unlaunched(),
         "grid = 1\nblock = 32\nshape.rows = 4\nhalo = 3\noffsets = { values = [0, 40], ascending = true }",
         as_the_kernel_runs);
  ASSERT_EQ(made.workloads.size(), 1U) << made.obstacle;
  const std::vector<Allocation>& allocations = made.workloads[0].allocations;
  EXPECT_THAT(data<int>(allocations.at(0)), ElementsAre(0, 10, 20, 30, 40));
  EXPECT_EQ(allocations.at(1).size, 43 * sizeof(float));
  EXPECT_THAT(data<int>(allocations.at(3)), ElementsAre(3));
}

TEST_F(Synthesise, FindsExtentsBehindABranchOnData) {
  const Kernel kernel = kernel_from(
      "__global__ void k(const float* mass, float* y) { if (mass[threadIdx.x] > 0) y[threadIdx.x] = 1; }");
  const auto as_the_kernel_runs = [](const Workload& workload) {
    return Survey{.touched = {{0, 32}, {0, workload.allocations[0].before.empty() ? 0U : 32U}}};
  };
  const Synthesis made = of(kernel, "grid = 1\nblock = 8\n", as_the_kernel_runs);
  EXPECT_EQ(made.workloads.at(0).allocations.at(1).size, 32U);
}

TEST_F(Synthesise, KeepsUnknownIntegersValidAsIndices) {
  const Synthesis made =
      of(unlaunched(), "grid = 1\nblock = 1\nshape.rows = 9\noffsets.count = 4\nx.count = 4\ny.count = 9");
  EXPECT_THAT(data<int>(made.workloads.at(0).allocations[0]), testing::UnorderedElementsAre(0, 1, 2, 3));
}

TEST_F(Synthesise, GivesEachFieldAndBufferItsOwnIndices) {
  const Synthesis made =
      of(kernel_from("__global__ void k(const int2* edges, const int* rows, const int* columns) {}"),
         "grid = 1\nblock = 1\nedges.count = 999\nrows.count = 999\ncolumns.count = 999");
  const std::vector<Allocation>& buffers = made.workloads.at(0).allocations;
  EXPECT_NE(data<int>(buffers.at(0)).at(0), data<int>(buffers.at(0)).at(1));
  EXPECT_NE(data<int>(buffers.at(1)), data<int>(buffers.at(2)));
}

TEST_F(Synthesise, SaysWhatIsInTheWay) {
  const std::string launch = "grid = 1\nblock = 1\nshape.rows = 9\n";
  EXPECT_THAT(of(unlaunched(), launch + "x.count = 4000000000").obstacle, HasSubstr("limit is 1.0"));
  const Synthesis failed = of(unlaunched(), launch + "y.count = 9",
                              [](const Workload&) { return Survey{.failure = "out of bounds"}; });
  EXPECT_THAT(failed.obstacle, HasSubstr("out of bounds"));
  EXPECT_THAT(failed.unknown, ElementsAre("offsets", "x"));
  const Synthesis nested = of(kernel_from("__global__ void k(float** rows) {}"));
  EXPECT_THAT(nested.obstacle, HasSubstr("`rows` holds pointers"));
  EXPECT_EQ(nested.stanza, "");
}

// Touches a float of each buffer for each of the first argument, in 1 ns each.
Survey as_a_copy_runs(const Workload& workload) {
  const auto n = load<std::uint32_t>(workload.arguments.data());
  return {.seconds = 1e-6 + n * 1e-9, .touched = {workload.allocations.size(), {0, n * sizeof(float)}}};
}

Kernel launched_as(const std::string& launches) {
  return kernel_from(R"(int ask();
template <int S> __global__ void k(int n, float* y, int stride = 1) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i * stride] = S;
}
int main() { float* y; cudaMalloc(&y, 40000);
)" + launches + "}");
}

TEST_F(Synthesise, RunsEachInstanceAndBlockWithNumbersFromAnotherLaunch) {
  const Synthesis made =
      of(launched_as("k<0><<<2, 128>>>(256, y);\nk<1><<<2, 128>>>(ask(), y);\n"
                     "k<0><<<4, 256>>>(ask(), y);\nk<0><<<ask(), 64>>>(640, y);"));
  ASSERT_EQ(made.workloads.size(), 4U) << made.obstacle;
  EXPECT_EQ(made.workloads[1].geometry, (Geometry{{4}, {256}}));
  EXPECT_EQ(made.workloads[2].geometry, (Geometry{{10}, {64}}));
  EXPECT_EQ(made.workloads[3].instance, 1U);
  EXPECT_THAT(made.gaps, ElementsAre(HasSubstr("n=1024"), HasSubstr("grid=10x1x1"), HasSubstr("`k<1>`")));
  EXPECT_THAT(made.unchecked_sites, IsEmpty());
}

TEST_F(Synthesise, RunsTheBlockOfASiteThatIsNotTypicalOrThatAHintOverrides) {
  const auto blocks = [](const Synthesis& made) {
    std::vector<unsigned> threads;
    for (const Workload& workload : made.workloads) {
      threads.push_back(workload.geometry.block.x);
    }
    return threads;
  };
  const Kernel kernel = launched_as(
      "k<0><<<1, 32>>>(32, y); k<0><<<1, 512>>>(32, y); k<0><<<2, 32>>>(64, y); k<0><<<3, 32>>>(96, y);");
  EXPECT_THAT(blocks(of(kernel)), ElementsAre(32, 32, 32, 512));
  EXPECT_THAT(blocks(of(kernel, "block = 64\ngrid = 1\nn = 64")), ElementsAre(64, 32, 512));
}

TEST_F(Synthesise, LeavesALaunchOfUnknownBlockToTheOriginalOrAsksForIt) {
  const Synthesis left = of(launched_as("k<0><<<2, 128>>>(256, y);\nk<0><<<2, ask()>>>(256, y);"));
  EXPECT_THAT(left.unchecked_sites, ElementsAre(testing::Pair(1, HasSubstr("block"))));
  EXPECT_THAT(left.gaps, ElementsAre(HasSubstr(":8, which stays on the original")));

  const Synthesis asked = of(launched_as(
      "#define GO k<0><<<2, 128>>>(256, y); k<0><<<1, 128>>>(128, y)\nGO; k<0><<<2, ask()>>>(256, y);"));
  EXPECT_THAT(asked.workloads, IsEmpty());
  EXPECT_THAT(asked.stanza, HasSubstr("block = ?"));
}

TEST_F(Synthesise, ShrinksALaunchWhoseGridFollowsItsSize) {
  const auto slowly = [](const Workload& workload) {
    Survey survey = as_a_copy_runs(workload);
    survey.seconds = load<int>(workload.arguments.data()) / 200.0;
    return survey;
  };
  const Synthesis made = of(launched_as("k<0><<<64, 128>>>(8192, y);"), "", slowly);
  ASSERT_EQ(made.workloads.size(), 1U) << made.obstacle;
  EXPECT_THAT(made.workloads[0].name, HasSubstr("scaled to n=128, grid=1x1x1"));
  EXPECT_EQ(made.workloads[0].allocations[0].size, 512U);
  EXPECT_THAT(made.gaps, ElementsAre(HasSubstr("limit is 20")));
  EXPECT_NEAR(made.seconds, 8192 / 200.0, 1e-6);

  const Synthesis fixed = of(launched_as("k<0><<<8, 128>>>(1 << 29, y);"), "", slowly);
  EXPECT_THAT(fixed.obstacle, HasSubstr("its grid follows none of its arguments"));
  EXPECT_THAT(fixed.stanza, AllOf(HasSubstr("grid = ?"), HasSubstr("n = ?")));
}

TEST_F(Synthesise, AlsoTimesAShortLaunchAtALargerSize) {
  const Synthesis made = of(launched_as("k<0><<<1, 32>>>(4, y);"), "", as_a_copy_runs);
  ASSERT_EQ(made.workloads.size(), 2U);
  EXPECT_THAT(made.gaps, ElementsAre(HasSubstr("also timed with n=2048, grid=64x1x1")));
  EXPECT_DOUBLE_EQ(made.seconds, made.workloads[0].seconds);
  EXPECT_THAT(of(launched_as("k<0><<<1, 32>>>(4, y, 100);"), "", as_a_copy_runs).gaps,
              ElementsAre(HasSubstr("does not follow `stride`")));
}

TEST(Hints, NameTheKeyAndTheFix) {
  const std::pair<const char*, const char*> cases[] = {
      {"\nshape.row = 1", "hints:2: `shape.row` is no parameter"},
      {"grid = ?", "in place of each `?`"},
      {"grid = 0", "`grid` is not a whole number"},
      {"block = [64, 64]", "more than 1024"},
      {"shape.rows = 3000000000", "to 2147483647"},
      {"shape.scale = 'x'", "not a number"},
      {"x = 5", "count = 1024"},
      {"x = { size = 5 }", "`x.size`"},
      {"offsets.values = [5, 1]", "least and a greatest"}};
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { parse_hints(bad.first, "hints", unlaunched()); },
                ThrowsMessage<InputError>(HasSubstr(bad.second)));
  }
}

}  // namespace
}  // namespace kernhone
