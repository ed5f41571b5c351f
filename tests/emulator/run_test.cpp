#include <array>
#include <bit>
#include <numeric>

#include "support/error.hpp"
#include "tests/emulator/fixture.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using Purpose = RunOptions::Purpose;

// What the body leaves in the first `count` integers of `out`, which start as 0. The run must be clean.
std::vector<int> output(const std::string& body, std::size_t count, Geometry geometry = {},
                        const std::string& before = "") {
  Bench bench(kernel_around(body, before));
  const Address out = bench.buffer("out", std::vector<int>(count));
  EXPECT_EQ(complaints(bench.run(Purpose::inspect, geometry, out)), "");
  return bench.values<int>(out, count);
}

// Each condition, one a line, must hold in every thread. `one` is 1, but the compiler does not know.
void expect_all(const std::string& conditions, Geometry geometry = {}, const std::string& before = "") {
  const std::string head = "#define CHECK(...) if (!(__VA_ARGS__)) atomicMax(out, __LINE__);\n" + before;
  EXPECT_THAT(output("const int one = out[1] + 1; " + conditions, 2, geometry, head), ElementsAre(0, 0))
      << "the first number is the last line that failed";
}

std::string needs(const std::string& source) {
  const Binary binary = compiled(source);
  EXPECT_FALSE(binary.ok);
  EXPECT_TRUE(binary.unsupported) << binary.log;
  return binary.log;
}

TEST(EmulatorRun, NumbersThreadsAndBlocksAlongAllAxes) {
  std::vector<int> expected(std::size_t{12} * 24);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(output(R"(const dim3 at = threadIdx;
                      int i = ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + b) * 24 +
                              (at.z * blockDim.y + at.y) * blockDim.x + t;
                      out[i] = i;)",
                   expected.size(), {{2, 3, 2}, {4, 2, 3}}),
            expected);
}

TEST(EmulatorRun, PassesRecordsAndNarrowScalarsAndFindsOverloadsAndGlobals) {
  struct Mesh {
    char tag;
    double scale;
    Address cells;
  };
  Bench bench(R"(struct Mesh { char tag; double scale; float* cells; };
                 namespace ns { __constant__ float table[2]; static __device__ int calls = 5; }
                 template <int N> static __global__ void k(int) {}
                 template <int N> static __global__ void k(bool on, Mesh mesh, short add, float2 pair) {
                   if (on) mesh.cells[0] = mesh.scale * N + mesh.tag + add + pair.y + ns::table[1];
                   ++ns::calls;
                 })",
              {"static_cast<void (*)(bool, Mesh, short, float2)>(k<3>)"}, {"ns::table", "ns::calls"});
  const std::array<float, 2> pair = {0, 1000};
  ASSERT_EQ(bench.module->global(0).size, sizeof pair);
  bench.device->write(bench.module->global(0).address, pair.data(), sizeof pair);
  const Address cells = bench.buffer<float>("cells", {0});
  EXPECT_EQ(complaints(bench.run(Purpose::result, {}, true, Mesh{7, 100, cells}, short{-2}, pair)), "");
  EXPECT_THAT(bench.values<float>(cells, 1), ElementsAre(2305));
  EXPECT_THAT(bench.values<int>(bench.module->global(1).address, 1), ElementsAre(6));
}

TEST(EmulatorRun, SharesStaticAndDynamicMemoryAcrossBarriers) {
  EXPECT_THAT(output(R"(__shared__ int sums[1024];
                        extern __shared__ int total[];
                        sums[t] = t + b;
                        for (int half = 512; half > 0; half /= 2) {
                          __syncthreads();
                          if (t < half) sums[t] += sums[t + half];
                        }
                        if (t == 0) total[1] = sums[0];
                        __syncthreads();
                        if (t == 1023) out[b] = total[1];)",
                     2, {{2}, {1024}, 8}),
              ElementsAre(523776, 524800));
}

TEST(EmulatorRun, BarriersVoteAmongTheThreadsThatHaveNotExited) {
  expect_all(R"(if (t >= 70) return;
                CHECK(__syncthreads_count(t % 2) == 35)
                CHECK(__syncthreads_and(t < 70) && !__syncthreads_and(t < 69))
                CHECK(__syncthreads_or(t == 69) && !__syncthreads_or(t == 70)))",
             {{1}, {100}});
}

TEST(EmulatorRun, WarpOperations) {
  expect_all(R"(const int lane = t % 32;
                CHECK(__shfl_sync(~0u, t, 35, 8) == t / 8 * 8 + 3)
                CHECK(__shfl_up_sync(~0u, t * 0.5, 2) == (lane < 2 ? t : t - 2) * 0.5)
                CHECK(__shfl_down_sync(~0u, t * 1.f, 3, 16) == (t % 16 > 12 ? t : t + 3))
                CHECK(__shfl_xor_sync(~0u, (long long)t << 40, 5) == (long long)(t ^ 5) << 40)
                CHECK(__ballot_sync(~0u, lane % 2) == 0xaaaaaaaa)
                CHECK(__any_sync(~0u, lane == 9) && !__all_sync(~0u, lane != 9))
                CHECK(__match_any_sync(~0u, lane / 16) == (lane < 16 ? 0xffffu : 0xffff0000u))
                CHECK(__reduce_add_sync(~0u, lane) == 496 && __reduce_min_sync(~0u, -lane) == -31)
                CHECK(__reduce_max_sync(lane < 4 ? 15u : ~15u, 0u - lane) == (lane < 4 ? ~0u : ~3u))
                if (lane < 3) { CHECK(__activemask() == 7) })",
             {{1}, {64}});
}

TEST(EmulatorRun, Atomics) {
  EXPECT_THAT(
      output(
          R"(atomicAdd(out, t); atomicMax(out + 1, t); atomicMin(out + 2, -t); atomicOr(out + 3, 1 << t % 8);
                        atomicInc((unsigned*)out + 4, 9); atomicAdd((float*)out + 5, 0.5f);
                        int old = out[6], seen;
                        do { seen = old; old = atomicCAS(out + 6, seen, seen + 2); } while (old != seen);)",
          7, {{2}, {64}}),
      ElementsAre(4032, 63, -63, 255, 8, std::bit_cast<int>(64.F), 256));
}

TEST(EmulatorRun, AThreadThatSpinsLetsALaterOneRun) {
  EXPECT_THAT(output(R"(if (t == 0) { while (atomicAdd(out, 0) == 0) {} out[2] = out[1]; }
                        if (t == 63) { out[1] = 7; __threadfence(); atomicExch(out, 1); })",
                     3, {{1}, {64}}),
              ElementsAre(1, 7, 7));
}

TEST(EmulatorRun, VolatileAccessesGoInLockStep) {
  Bench bench(kernel_around(R"(__shared__ volatile int s[64];
                               s[t] = t;
                               __syncthreads();
                               if (t < 32) for (int d = 32; d > 0; d /= 2) s[t] += s[t + d];
                               if (t == 0) *out = s[0];)"));
  const Address out = bench.buffer<int>("out", {0});
  EXPECT_EQ(complaints(bench.run(Purpose::result, {{1}, {64}}, out)), "");
  EXPECT_THAT(bench.values<int>(out, 1), ElementsAre(2016));
}

TEST(EmulatorRun, MathsAndIntrinsics) {
  expect_all(R"(const float x = one; float s, c; int power;
                CHECK(fabsf(expf(x) - 2.7182817f) < 1e-6f && fabs(atan2(one, 1.0) - M_PI / 4) < 1e-15)
                CHECK(rsqrtf(4 * x) == 0.5f && pow(2 * x, 3) == 8 && sqrt(9 * one) == 3 && __expf(x - 1) == 1)
                CHECK((sincosf(x - 1, &s, &c), s == 0 && c == 1) && sinpif(x) == 0 && frexp(12.0 * x, &power) == 0.75)
                CHECK(min(one, 2u) == 1 && max(x, 2.5) == 2.5 && isnan(sqrtf(-x)) && fminf(x, NAN) == 1)
                CHECK(__popc(7 * one) == 3 && __clz(one - 1) == 32 && __ffs(8 * one) == 4 && __brev(one) == 1u << 31)
                CHECK(__umulhi(1u << 31, 4 * one) == 2 && __byte_perm(0x04030201 * one, 0, 0x0123) == 0x01020304)
                CHECK(__float2int_rn(2.5f * x) == 2 && __float2int_rd(-0.5f * x) == -1 && __ldg(out + 1) == 0))");
}

TEST(EmulatorRun, ArithmeticThatTrapsOrWrapsOnACpuDoesAsOnAGpu) {
  expect_all(R"(volatile int zero = one - 1, least = INT_MIN, minus = -one, word = 32 * one;
                CHECK(7 / zero == -1)
                volatile int quotient = least / minus, rest = least % minus; CHECK(quotient == INT_MIN && rest == 0)
                volatile int left = 1u << word, right = minus >> word; CHECK(left == 0 && right == -1)
                CHECK((int)(3e10f * one) == INT_MAX && (unsigned)(-1.f * one) == 0))");
}

TEST(EmulatorRun, FusesUnlessToldNotTo) {
  const auto residue = [](Flags flags) {
    Bench bench(
        "__global__ void k(float* v) { v[2] = v[0] * v[0] - v[1]; v[3] = __fmul_rn(v[4], v[4]) - v[1]; }",
        {"k"}, {}, std::move(flags));
    const float x = 1 + 0x1p-12F;
    const Address v = bench.buffer<float>("v", {x, 1 + 0x1p-11F, 1, 1, x});
    bench.run(Purpose::result, {}, v);
    return bench.values<float>(v + 8, 2);
  };
  EXPECT_THAT(residue({.options = {"--fmad=false"}}), Each(0));
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2")) {
    GTEST_SKIP() << "this CPU has no fused multiply-add";
  }
#endif
  EXPECT_THAT(residue({}), ElementsAre(0x1p-24F, 0));
}

TEST(EmulatorRun, HalfAndBfloat) {
  expect_all(R"(const __half h = __float2half(2049.f * one);
                CHECK(__half2float(h) == 2048 && __half_as_ushort(__float2half(one)) == 0x3c00)
                CHECK((float)(h + h) == 4096 && h > __half(1.f) && __half2float(hsqrt(h + h)) == 64)
                const half2 pair = __hfma2(__floats2half2_rn(one, 2), __float2half2_rn(3), __half2half2(1.f));
                CHECK(__half22float2(pair).x == 4 && __high2float(pair) == 7)
                CHECK(__half2float(__shfl_xor_sync(~0u, __int2half_rn(t), 1)) == (t ^ 1))
                CHECK(__bfloat162float(__float2bfloat16(257.f * one)) == 256)
                CHECK(__low2float(__floats2bfloat162_rn(one, 2) * __float2bfloat162_rn(3)) == 3))",
             {{1}, {32}}, "#include <cuda_fp16.h>\n#include <cuda_bf16.h>");
}

TEST(EmulatorRun, CooperativeGroups) {
  expect_all(R"(namespace cg = cooperative_groups;
                const cg::thread_block block = cg::this_thread_block();
                const auto tile = cg::tiled_partition<8>(block);
                CHECK(block.size() == 64 && tile.thread_rank() == t % 8 && tile.meta_group_rank() == t / 8)
                CHECK(cg::reduce(tile, t, cg::plus<int>()) == t / 8 * 64 + 28 && tile.ballot(t % 2) == 0xaa)
                CHECK(cg::exclusive_scan(tile, 1) == t % 8 && tile.shfl(t, 0) == t / 8 * 8)
                CHECK(cg::this_grid().thread_rank() == b * 64 + t)
                cg::sync(block);
                if (t % 4 == 1) { const auto few = cg::coalesced_threads(); CHECK(few.size() == 8 && few.shfl(t, 1) % 32 == 5) })",
             {{2}, {64}}, "#include <cooperative_groups.h>\n#include <cooperative_groups/reduce.h>");
}

TEST(EmulatorRun, StandardHeadersAndCallsThatAreNotInlined) {
  expect_all(R"(CHECK(std::sqrt(4.f * one) == 2 && std::max(one, 3) == 3 && std::abs(-one) == 1)
                CHECK(fibonacci(10 * one) == 55 && std::numeric_limits<std::int8_t>::max() == 127)
                Square square; const Shape* volatile shape = &square;
                CHECK(shape->sides() == 4)
                switch (one) { case 0: CHECK(false) break; case 1: break; case 5: out[1] = 3; default: out[1] += 9; })",
             {}, R"(#include <cuda_runtime.h>
                    #include <algorithm>
                    #include <cassert>
                    #include <cmath>
                    #include <cstdint>
                    #include <cstdio>
                    #include <cstdlib>
                    #include <cstring>
                    #include <limits>
                    #include <math.h>
                    struct Shape { virtual __device__ int sides() const { return 0; } };
                    struct Square : Shape { __device__ int sides() const override { return 4; } };
                    __device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); })");
}

TEST(EmulatorRun, Prints) {
  Bench bench(kernel_around(R"(printf("%d%% %s %5.2f %lld\n", t + 3, "of", 1.5f, 1ll << 40);)"));
  testing::internal::CaptureStdout();
  bench.run(Purpose::result, {}, Address{0});
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "3% of  1.50 1099511627776\n");
}

TEST(EmulatorRun, RefusesLaunchesThatAGpuWould) {
  Bench bench("__global__ void k() {}\n__global__ void __launch_bounds__(128, 2) bounded() {}",
              {"k", "bounded"});
  const auto refusal = [&](const Launch& launch) {
    const Execution execution = bench.run(Purpose::result, {launch});
    return execution.status == Execution::Status::bad_launch ? execution.detail : "accepted";
  };
  EXPECT_THAT(refusal(bench.launch(0, {{1}, {64, 32}})), HasSubstr("2048 threads"));
  EXPECT_THAT(refusal(bench.launch(0, {{0}, {1}})), HasSubstr("the grid is (0,1,1)"));
  EXPECT_THAT(refusal(bench.launch(0, {{1, 65536}, {1}})), HasSubstr("the grid is (1,65536,1)"));
  EXPECT_THAT(refusal(bench.launch(0, {{1}, {1}, 1 << 20})), HasSubstr("shared memory"));
  EXPECT_THAT(refusal(bench.launch(0, {}, 1)), HasSubstr("arguments"));
  EXPECT_THAT(refusal(bench.launch(1, {{1}, {129}})), HasSubstr("__launch_bounds__"));
  EXPECT_EQ(refusal(bench.launch(1, {{1}, {128}, 200 << 10})), "accepted");
}

TEST(EmulatorCompile, ErrorsKeepTheirPlaces) {
  const Binary binary = compiled("__global__ void k() {\n  nonsense();\n}");
  EXPECT_FALSE(binary.ok || binary.unsupported);
  EXPECT_THAT(binary.log, AllOf(HasSubstr("variant.cu:2:"), HasSubstr("nonsense")));
}

TEST(EmulatorCompile, DoesNotBindDeviceCodeToTheCLibrary) {
  EXPECT_THAT(compiled(kernel_around("*out = getpid();", "extern \"C\" __device__ int getpid();")).log,
              HasSubstr("variant.cu:1: error: `getpid` is not defined in device code"));
}

TEST(EmulatorCompile, SaysWhatNeedsAGpu) {
  EXPECT_THAT(needs(kernel_around(R"(asm("mov.u32 %0, %%laneid;" : "=r"(*out));)")),
              HasSubstr("variant.cu:1: inline PTX needs a GPU"));
  EXPECT_THAT(needs(kernel_around(R"(using namespace nvcuda::wmma; fragment<accumulator, 16, 16, 16, int> f;
 load_matrix_sync(f, out, 16, mem_row_major); *out = f.x[0];)",
                                  "#include <mma.h>")),
              HasSubstr("needs a GPU"));
  EXPECT_THAT(needs(kernel_around("*out = tex2D<float>(0, 0, 0);")), HasSubstr("`tex2D` needs a GPU"));
  EXPECT_THAT(
      needs(kernel_around("cooperative_groups::this_grid().sync();", "#include <cooperative_groups.h>")),
      HasSubstr("a barrier across the grid needs a GPU"));
}

TEST(EmulatorCompile, IgnoresPtxThatNoEntryReachesAndEmptyAssembly) {
  EXPECT_THAT(output(R"(asm volatile("" ::: "memory"); *out = 1;)", 1, {},
                     R"(__global__ void other() { asm("trap;"); })"),
              ElementsAre(1));
}

TEST(EmulatorDevice, MapsMemoryAtGivenAddressesOnce) {
  const auto device = emulator_backend().open({});
  const Address free = device->allocate(1 << 20)->address();
  const std::vector<Span> spans = {{free + 256, 100}, {free + 512, 8000}};
  const auto memory = device->map(spans);
  ASSERT_NE(memory, nullptr);
  device->fill(spans[1].address, 7, spans[1].size);
  device->copy(spans[0].address, spans[1].end() - 100, 100);
  EXPECT_TRUE(device->equal(spans[0].address, spans[1].address, 100));
  EXPECT_EQ(device->map(spans), nullptr);
}

TEST(EmulatorDevice, NamesItsGpus) {
  const DeviceInfo info = emulator_backend().open({.target_gpu = "A100"})->info();
  EXPECT_EQ(info.name, "emulator, estimating for a100");
  EXPECT_FALSE(info.measured);
  EXPECT_THAT([] { emulator_backend().open({.target_gpu = "h1000"}); },
              testing::ThrowsMessage<InputError>(HasSubstr("h100, h200")));
}

}  // namespace
}  // namespace kernhone
