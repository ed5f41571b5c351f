#include "runner/diagnosis.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "devices/emulator/gpus.hpp"
#include "mep/folder.hpp"
#include "runner/occupancy.hpp"
#include "runner/roofline.hpp"
#include "runner/runner.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Le;

constexpr double mebibyte = 1 << 20;

DeviceInfo h100() { return emulator::info_of(emulator::gpu_named("h100")); }

Demand moving(double read, double written) {
  return {.read = read * mebibyte, .written = written * mebibyte, .footprint = (read + written) * mebibyte};
}

double floor_in_us(const Demand& demand, const DeviceInfo& device = h100(), bool has_double_data = true) {
  return 1e6 * floor_of(demand, device, {1e-2, 1.5e-6, has_double_data});
}

TEST(Roofline, LiesJustBelowTheBestKnownTimes) {
  EXPECT_THAT(floor_in_us(moving(64, 64)), AllOf(Le(44), Ge(44 / 1.15)));
  EXPECT_THAT(floor_in_us(moving(64, 0)), AllOf(Le(25), Ge(25 / 1.15)));
  Demand product = moving(8, 4);
  product.singles = {1 << 30, 1 << 30};
  EXPECT_NEAR(floor_in_us(product), 32, 1);
  // A constant factor in each term.
  product.singles.multiplications *= 2;
  EXPECT_NEAR(floor_in_us(product), 32, 1);
}

TEST(Roofline, ErrsLow) {
  EXPECT_LT(floor_in_us(moving(16, 16)), floor_in_us(moving(64, 64)) / 8);
  EXPECT_DOUBLE_EQ(floor_in_us(moving(0.01, 0)), 1.5);
  const Demand doubles{.doubles = {1e9, 1e9}};
  EXPECT_DOUBLE_EQ(floor_in_us(doubles, h100(), true), 2 * floor_in_us(doubles, h100(), false));
  EXPECT_EQ(floor_in_us({.read = 1e9, .overstated = true}), 0);
  EXPECT_EQ(floor_of(moving(64, 64), h100(), {.original_seconds = 20e-6}), 0);
  EXPECT_EQ(floor_of(moving(64, 64), {}, {.original_seconds = 1}), 0);
}

Residency residency(std::uint32_t grid, std::uint32_t block, Resources resources, std::uint32_t shared = 0) {
  return residency_of({{{grid}, {block}, shared}, resources}, h100()).value_or(Residency());
}

TEST(Occupancy, NamesWhatLimitsIt) {
  EXPECT_EQ(residency(2112, 256, {32}).occupancy, 1);
  EXPECT_EQ(residency(2112, 256, {32}).limiter, "");
  EXPECT_EQ(residency(2112, 256, {32}).waves, 2);
  EXPECT_EQ(residency(2112, 256, {33}).blocks, 6);
  EXPECT_EQ(residency(2112, 256, {128}).limiter, "registers");
  EXPECT_EQ(residency(2112, 32, {32}).limiter, "the block size");
  EXPECT_EQ(residency(2112, 256, {32, 0, 48 << 10}, 28 << 10).blocks, 2);
  EXPECT_EQ(residency(2112, 256, {32, 0, 48 << 10}).limiter, "shared memory");
  EXPECT_EQ(residency(4, 256, {}).idle_sms, 128);
  EXPECT_FALSE(residency_of({}, {}));
}

TEST(Diagnosis, NamesEachLimitFromMadeUpCounts) {
  // A millisecond is 2.6e8 cycles of all the multiprocessors.
  const auto limit = [](std::optional<Counts> counts, Resources resources = {}, double seconds = 1e-3) {
    return diagnosis_of("", {{{{{4096}, {256}}, resources}}, seconds, 1e-6, counts}, {}, h100()).limit;
  };
  EXPECT_EQ(limit({}), "");
  EXPECT_EQ(limit({}, {}, 1.5e-6), limit_name::launch);
  EXPECT_EQ(limit({}, {.registers = 64, .spilled_bytes = 64}), limit_name::spills);
  EXPECT_EQ(limit({}, {.registers = 128}), limit_name::occupancy);
  EXPECT_EQ(limit(Counts{.requests = 1e6, .atomics = 16e6}), limit_name::atomics);
  EXPECT_EQ(limit(Counts{.warp_instructions = 8e8}), limit_name::instructions);
  EXPECT_EQ(limit(Counts{.warp_instructions = 8e8, .active_lanes = 0.2}), limit_name::divergence);
  EXPECT_EQ(limit(Counts{.requests = 2e8, .sectors = 8e8, .least_sectors = 8e8}), limit_name::cache);
  // Too few to matter.
  EXPECT_EQ(limit(Counts{.requests = 1e3, .sectors = 32e3, .least_sectors = 4e3}), limit_name::latency);
  EXPECT_THAT(diagnosis_of("", {}, {}, h100()).facts, IsEmpty());
}

constexpr const char* nsight_report =
    R"csv(==PROF== Connected to process 7
"ID","Kernel Name","gpu__time_duration.sum","smsp__inst_executed.sum","smsp__thread_inst_executed.sum",)csv"
    R"csv("l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",)csv"
    R"csv("l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",)csv"
    R"csv("smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct",)csv"
    R"csv("sm__throughput.avg.pct_of_peak_sustained_elapsed"
"","","ns","inst","inst","request","sector","%","%"
"0","k(int, float *)","3,000","1,000","32,000","100","3,200","12.50","80"
"1","rest(int)","1,000","1,000","16,000","n/a","0","0","40"
)csv";

// How many of three diagnoses start a stand-in for ncu that logs this, and what the last one reads.
std::pair<int, std::optional<Counters>> watch_thrice(const std::string& log) {
  const TempFolder folder;
  write_file(folder.path() / "log", log);
  write_file(folder.path() / "ncu",
             "#!/bin/sh\nwhile [ \"$1\" != --log-file ]; do shift; done\ncp \"${0%/*}/log\" \"$2\"\n");
  fs::permissions(folder.path() / "ncu", fs::perms::owner_all);
  Nsight nsight;
  std::pair<int, std::optional<Counters>> result;
  for (int i = 0; i < 3; ++i) {
    result.second = nsight.watch(folder.path() / "ncu", [&](std::vector<std::string> wrapper) {
      EXPECT_THAT(join(wrapper, " "), HasSubstr("--clock-control none"));
      result.first += run({.words = std::move(wrapper)}).ok() ? 1 : 0;
    });
  }
  return result;
}

TEST(Nsight, AddsUpTheLaunches) {
  const auto [starts, counters] = watch_thrice(nsight_report);
  EXPECT_EQ(starts, 3);
  EXPECT_THAT(
      join(diagnosis_of("", {{{}}, 1e-3}, counters, h100()).facts, "\n"),
      AllOf(HasSubstr("Nsight Compute: 100 global requests of 32.0 sectors each (4.0 if coalesced)"),
            HasSubstr("2 k warp instructions, with 75% of the lanes"), HasSubstr("multiprocessors 70%")));
}

TEST(Nsight, GivesTheRatesWhereNoEmulatorCounts) {
  const Counters counters =
      read_nsight_report(
          R"csv("ID","smsp__inst_executed.sum","dram__bytes.sum","smsp__sass_thread_inst_executed_op_ffma_pred_on.sum",)csv"
          R"csv("smsp__sass_thread_inst_executed_op_fadd_pred_on.sum"
"0","1,000","500,000,000","1,000,000,000","500,000,000"
)csv")
          .value_or(Counters());
  const Bottleneck told = diagnosis_of("", {{{{{4096}, {256}}}}, 50e-6}, counters, h100(), 128 * mebibyte);
  EXPECT_EQ(told.limit, limit_name::arithmetic);
  EXPECT_THAT(join(told.facts, "\n"),
              AllOf(HasSubstr("2.5 G single-precision operations, 50000 GFLOP/s"),
                    HasSubstr("its buffers hold 128.0 MiB"), HasSubstr("2684 GB/s of an attainable")));
  // Only what its buffers hold has to be moved.
  EXPECT_EQ(demand_of(counters, 128 * mebibyte).read, 128 * mebibyte);
  EXPECT_EQ(demand_of(counters, 1e9).read, 5e8);
}

TEST(Nsight, IsNotAskedAgainOnceItRefuses) {
  EXPECT_EQ(watch_thrice("==ERROR== ERR_NVGPUCTRPERM - The user does not have permission\n").first, 1);
  EXPECT_EQ(watch_thrice("").first, 2);
}

// A kernel with this body, on two buffers of 4 Mi floats.
Mep mep_of(const TempFolder& folder, const std::string& body, int blocks = 16384) {
  write_file(folder.path() / "k.cu", fmt::format(R"(
__global__ void k(int n, const float* x, float* y) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  {}
}}
int main() {{
  float *x, *y;
  cudaMalloc(&x, 4 << 22);
  cudaMalloc(&y, 4 << 22);
  k<<<{}, 256>>>(1 << 22, x, y);
}}
)",
                                                 body, blocks));
  write_file(folder.path() / "kernhone.toml", "[kernel.k.workload]\nn = 4194304\n");
  const Finished extracted =
      run({.words = {kernhone_program(), "extract", "k.cu", "-k", "k", "-o", "mep", "--device", "emulator"},
           .folder = folder.path()});
  EXPECT_TRUE(extracted.ok()) << extracted.errors;
  return read_mep(folder.path() / "mep");
}

std::string text_of(const Bottleneck& bottleneck) {
  return bottleneck.limit + "\n" + join(bottleneck.facts, "\n");
}

// The V100's L2 is too small for the buffers.
std::string diagnosed(const std::string& body, int blocks = 16384) {
  const TempFolder folder;
  return text_of(Runner(mep_of(folder, body, blocks), {.backend = "emulator", .target_gpu = "v100"})
                     .diagnose_original());
}

auto tells(const char* limit, const char* fact) { return AllOf(testing::StartsWith(limit), HasSubstr(fact)); }

TEST(Diagnose, ACopy) {
  EXPECT_THAT(diagnosed("if (i < n) y[i] = x[i];"),
              tells(limit_name::memory, "read 16.0 MiB and write 16.0 MiB"));
}

TEST(Diagnose, AnUncoalescedKernel) {
  EXPECT_THAT(diagnosed("if (i < n) y[i % 1024 * (n / 1024) + i / 1024] = x[i];"),
              tells(limit_name::uncoalesced, "18.0 sectors each (4.0 if coalesced)"));
}

TEST(Diagnose, BankConflicts) {
  EXPECT_THAT(
      diagnosed(R"(__shared__ float s[256 * 32];
                           s[threadIdx.x * 32] = i < n ? x[i] : 0;
                           __syncthreads();
                           float sum = 0;
                           for (int j = 0; j < 4; ++j) sum += s[(threadIdx.x + j) % 256 * 32];
                           if (i < n) y[i] = sum;)"),
      AllOf(tells(limit_name::bank_conflicts, "31.0 bank conflicts"), HasSubstr("limited by shared memory")));
}

TEST(Diagnose, Arithmetic) {
  EXPECT_THAT(diagnosed(R"(if (i >= n) return;
                           float v = x[i], sum = 0;
                           _Pragma("unroll") for (int j = 0; j < 500; ++j) sum = sum * v + 1;
                           y[i] = sum;)"),
              tells(limit_name::arithmetic, "4.19 G single-precision"));
}

TEST(Diagnose, CountsOnlyTheSectorsThatAStrideTouches) {
  EXPECT_THAT(
      diagnosed("if (i < n / 64) { y[i] = 0; for (int j = 0; j < 4; ++j) y[i] += x[i * 64 + j]; }", 256),
      HasSubstr("read 2.0 MiB and write 256"));
}

TEST(Diagnose, OneBlockAndAVariantThatCuresIt) {
  const TempFolder folder;
  Runner runner(mep_of(folder, "for (; i < n; i += gridDim.x * blockDim.x) y[i] = 2 * x[i];", 1),
                {.backend = "emulator", .target_gpu = "v100"});
  const Bottleneck original = runner.diagnose_original();
  EXPECT_THAT(text_of(original), tells(limit_name::threads, "leaves 79 of 80 multiprocessors idle"));
  EXPECT_NEAR(original.floor_seconds, 32 * mebibyte / 828e9, 1e-6);

  const Variant variant = parse_variant(R"(
#pragma kernhone launch part<<<ceil_div(n / 2, 256), 256>>>(0, n / 2, x, y)
#pragma kernhone launch part<<<ceil_div(n - n / 2, 512), 512>>>(n / 2, n, x, y)
__global__ void part(int begin, int end, const float* x, float* y) {
  int i = begin + blockIdx.x * blockDim.x + threadIdx.x;
  if (i < end) y[i] = 2 * x[i];
}
)");
  const Trial trial = runner.measure(variant, std::array{default_config(variant)}, 0).at(0);
  ASSERT_TRUE(trial.passed()) << trial.detail;
  const Bottleneck cured = runner.diagnose(variant, trial);
  EXPECT_THAT(text_of(cured), tells(limit_name::memory, "Launch 2 of 2: grid 4096, block 512"));
  EXPECT_EQ(cured.floor_seconds, original.floor_seconds);
}

}  // namespace
}  // namespace kernhone
