#include "tests/emulator/fixture.hpp"

namespace kernhone {
namespace {

using testing::DoubleNear;
using Purpose = RunOptions::Purpose;

// Each buffer is huge and never touched as a whole.
class Kernels {
 public:
  Kernels(const std::string& source, std::vector<std::string> names) : bench_(source, std::move(names)) {
    for (const char* name : {"a", "b", "c"}) {
      buffers_.push_back(bench_.reserve(name, std::size_t{4} << 30));
    }
  }

  // Each kernel takes (int n, float* a, float* b, float* c).
  Execution run(std::size_t entry, Geometry geometry, int n, Purpose purpose = Purpose::time) const {
    Execution execution =
        bench_.run(purpose, {bench_.launch(entry, geometry, n, buffers_[0], buffers_[1], buffers_[2])});
    EXPECT_EQ(complaints(execution), "");
    return execution;
  }

  double seconds(std::size_t entry, Geometry geometry, int n) const {
    return run(entry, geometry, n).seconds;
  }
  Address buffer(std::size_t index) const { return buffers_[index]; }

 private:
  Bench bench_;
  std::vector<Address> buffers_;
};

std::string kernel(const std::string& name, const std::string& body) {
  return "__global__ void " + name + "(int n, float* a, float* b, float* c) {\n" +
         "const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t, row = blockIdx.y * blockDim.y + "
         "threadIdx.y;\n" +
         body + "\n}\n";
}

Counts counts_of(const std::string& body, int n = 1) {
  return *Kernels(kernel("k", body), {"k"}).run(0, {{1000}, {64}}, n).counts;
}

auto within(double share, double value) { return DoubleNear(value, value * share); }

TEST(EmulatorCounts, SectorsOfEachRequest) {
  const Counts coalesced = counts_of("a[i] = b[i];");
  EXPECT_THAT(coalesced.warps, within(1e-9, 2000));
  EXPECT_THAT(coalesced.requests, within(1e-9, 4000));
  EXPECT_THAT(coalesced.sectors, within(1e-9, 16000));
  EXPECT_THAT(counts_of("a[i * 8] = 0;").sectors, within(1e-9, 64000));
}

TEST(EmulatorCounts, AVectorIsOneRequest) {
  const Counts counts = counts_of("float4 v = ((float4*)b)[i]; ((float4*)a)[i] = {v.y, v.x, v.w + 1, v.z};");
  EXPECT_THAT(counts.requests, within(1e-9, 4000));
  EXPECT_THAT(counts.sectors, within(1e-9, 64000));
}

TEST(EmulatorCounts, BankConflicts) {
  const std::string body = "__shared__ float s[64 * 33]; s[t * n] = t; __syncthreads(); a[i] = s[0];";
  EXPECT_THAT(counts_of(body, 32).bank_conflicts, within(1e-9, 2000 * 31));
  EXPECT_EQ(counts_of(body, 33).bank_conflicts, 0);
}

TEST(EmulatorCounts, DivergentLanesComeTogetherAgain) {
  const Counts counts =
      counts_of("if (t % 4 == 0) for (int j = 0; j < n; ++j) b[i] += expf(a[j]);\nc[i] = 0;", 101);
  EXPECT_THAT(counts.active_lanes, DoubleNear(0.25, 0.02));
  EXPECT_THAT(counts.requests, DoubleNear(2000 * 204, 2000));
}

TEST(EmulatorSampling, ExtrapolatesLongLoopsWithoutCountingATailTwice) {
  const Kernels kernels(kernel("k", R"(float sum = 0; int j = 0;
                                       for (; j + 3 < n; j += 4) sum += a[j] + a[j + 1] + a[j + 2] + a[j + 3];
                                       for (; j < n; ++j) sum += a[j];
                                       c[i] = sum;)"),
                        {"k"});
  EXPECT_THAT(kernels.run(0, {{100}, {256}}, 100'000'003).accesses, within(0.001, 25600 * 1e8));
}

TEST(EmulatorSampling, ATriangularNestHasItsWholeExtentsAndAnEstimateThatRepeats) {
  const Kernels kernels(kernel("k", R"(for (int j = i; j < n; ++j) {
                                         c[i * n + j] = 0;
                                         for (int r = 0; r < n; ++r) c[i * n + j] += a[r * n + i] * a[r * n + j];
                                       })"),
                        {"k"});
  const Execution extents = kernels.run(0, {{8}, {256}}, 2048, Purpose::extents);
  EXPECT_EQ(extents.touched[0].read.address, kernels.buffer(0));
  EXPECT_EQ(extents.touched[0].read.size, 2048 * 2048 * 4);
  EXPECT_EQ(extents.touched[0].written.size + extents.touched[1].read.size, 0);
  EXPECT_EQ(extents.touched[2].written.size, 2048 * 2048 * 4);
  EXPECT_THAT(extents.accesses, within(0.1, 3 * 2048.0 * 2048 * 1024));
  EXPECT_EQ(kernels.seconds(0, {{8}, {256}}, 2048), kernels.seconds(0, {{8}, {256}}, 2048));
}

TEST(EmulatorSampling, EndsALoopThatNeverWould) {
  const Kernels kernels(kernel("k", "while (a[i] == 0) b[i] += 1;"), {"k"});
  EXPECT_GT(kernels.seconds(0, {{1 << 20}, {1024}}, 0), 0);
}

TEST(EmulatorEstimate, RanksMatrixVectorProducts) {
  const Kernels kernels(
      kernel("memory", "for (int j = 0; j < n; ++j) c[i] += a[j * n + i] * b[j];") +
          kernel("held",
                 "float sum = 0; for (int j = 0; j < n; ++j) sum += a[j * n + i] * b[j]; c[i] = sum;") +
          kernel("split", R"(float sum = 0;
                             for (int j = row; j < n; j += blockDim.y * gridDim.y) sum += a[j * n + i] * b[j];
                             atomicAdd(c + i, sum);)"),
      {"memory", "held", "split"});
  const double held = kernels.seconds(1, {{16}, {256}}, 4096);
  const double split = kernels.seconds(2, {{128, 4}, {32, 16}}, 4096);
  EXPECT_GT(kernels.seconds(0, {{16}, {256}}, 4096), 3 * held);
  EXPECT_GT(held, 3 * split);
  EXPECT_GT(split, 4096.0 * 4096 * 4 / 3350e9);
}

TEST(EmulatorEstimate, RanksTransposes) {
  const std::string tiled = R"(__shared__ float s[32][32 + PAD];
                               for (int r = threadIdx.y; r < 32; r += 8) s[r][t] = a[(blockIdx.y * 32 + r) * n + i];
                               __syncthreads();
                               for (int r = threadIdx.y; r < 32; r += 8) b[(blockIdx.x * 32 + r) * n + blockIdx.y * 32 + t] = s[t][r];)";
  const Kernels kernels(
      kernel("plain", "b[i * n + row] = a[row * n + i];") + "template <int PAD>" + kernel("tiled", tiled),
      {"plain", "tiled<0>", "tiled<1>"});
  const double conflicted = kernels.seconds(1, {{256, 256}, {32, 8}}, 8192);
  EXPECT_GT(kernels.seconds(0, {{256, 1024}, {32, 8}}, 8192), conflicted);
  EXPECT_GT(conflicted, 1.3 * kernels.seconds(2, {{256, 256}, {32, 8}}, 8192));
}

TEST(EmulatorEstimate, AtomicsAtOneAddressTakeTurns) {
  const Kernels kernels(kernel("each", "atomicAdd(c, a[i]);") + kernel("warp", R"(float v = a[i];
                                              for (int d = 16; d > 0; d /= 2) v += __shfl_down_sync(~0u, v, d);
                                              if (t % 32 == 0) atomicAdd(c, v);)"),
                        {"each", "warp"});
  EXPECT_GT(kernels.seconds(0, {{4096}, {256}}, 0), 10 * kernels.seconds(1, {{4096}, {256}}, 0));
}

}  // namespace
}  // namespace kernhone
