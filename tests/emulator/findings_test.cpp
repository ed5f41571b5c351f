#include "tests/emulator/fixture.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using Purpose = RunOptions::Purpose;

constexpr Geometry one_block = {{1}, {64}};
constexpr Geometry two_blocks = {{2}, {64}};

// `out` holds 128 zeros.
std::string found(const std::string& body, Geometry geometry = one_block) {
  Bench bench(kernel_around(body));
  return complaints(bench.run(Purpose::inspect, geometry, bench.buffer("out", std::vector<int>(128))));
}

TEST(EmulatorBounds, AnAccessOutOfBoundsIsAFaultAndIsNotMade) {
  Bench bench(kernel_around("out[t + 1] = 7;"));
  const Address out = bench.buffer("out", std::vector<int>(4));
  const Execution execution = bench.run(Purpose::result, {{1}, {8}}, out);
  EXPECT_EQ(execution.status, Execution::Status::fault);
  EXPECT_EQ(
      complaints(execution),
      "variant.cu:1: thread (3,0,0) of block (0,0,0) writes 4 bytes past `out`, which holds 16 bytes\n");
  EXPECT_EQ(execution.findings.at(0).kind, Finding::Kind::out_of_bounds);
  EXPECT_EQ(execution.findings.at(0).memory, "out");
  EXPECT_THAT(bench.values<int>(out, 6), ElementsAre(0, 7, 7, 7, 0, 0));
}

TEST(EmulatorBounds, EachKindOfMemory) {
  EXPECT_THAT(found("out[t] = out[t - 2];"), HasSubstr("reads 8 bytes before `out`"));
  EXPECT_THAT(
      found("__shared__ int a[63], c[64]; a[t] = c[t] = t; __syncthreads(); out[t] = a[t / 2] + c[t / 2];"),
      HasSubstr("4 bytes past `a`"));
  EXPECT_THAT(found("extern __shared__ int s[]; s[t] = t;", {{1}, {64}, 128}),
              HasSubstr("past `dynamic shared memory`"));
  EXPECT_THAT(found("atomicAdd((int*)(long)(out[0] + 64), 1);"),
              HasSubstr("address 0x40, which is in no buffer"));
  EXPECT_THAT(found("memset(out + 120, 0, 32 + out[0] + 1);", {}), HasSubstr("1 byte past `out`"));
}

TEST(EmulatorBounds, OptimisationNeitherHidesNorMakesUpALoad) {
  EXPECT_THAT(found("int v = out[t + 100];\nif (t < 28) out[t] = v;"),
              StartsWith("variant.cu:1: thread (28,0,0)"));
  EXPECT_EQ(found("__shared__ int s; if (out[127]) s = 1; __syncthreads(); out[t] = out[126] ? s : 0;"), "");
}

TEST(EmulatorBounds, OtherFaults) {
  EXPECT_THAT(found("int4 v = *(int4*)(out + 1); out[64 + t] = v.x + v.y + v.z + v.w;"),
              HasSubstr("misaligned address: the access needs a multiple of 16"));
  EXPECT_THAT(found("\nassert(t < 9);"),
              HasSubstr("variant.cu:2: thread (9,0,0) of block (0,0,0) fails the assertion `t < 9`"));
  EXPECT_THAT(found("__syncthreads(); if (t == 40) __trap();"),
              HasSubstr("thread (40,0,0) of block (0,0,0) traps"));
}

TEST(EmulatorUninitialised, SharedMemoryStartsAnewInEachBlock) {
  EXPECT_THAT(found("__shared__ int s[64];\nif (b == 0) s[t] = 1;\nout[b * 64 + t] = s[t];", two_blocks),
              HasSubstr("thread (0,0,0) of block (1,0,0) reads `s` at byte 0, which nothing has written"));
  EXPECT_THAT(found("__shared__ int never[64]; out[t] = never[t];"),
              HasSubstr("`never` at byte 0, which nothing has written"));
}

TEST(EmulatorUninitialised, ScratchIsWrittenByAnEarlierLaunch) {
  Bench bench(
      "__global__ void fill(int* s) { s[threadIdx.x] = 1; }\n__global__ void k(int* s) { s[63 - threadIdx.x] "
      "+= 1; }",
      {"fill", "k"});
  const Address scratch = bench.reserve("scratch", 256, false);
  const auto after_filling = [&](std::uint32_t count) {
    return complaints(bench.run(
        Purpose::inspect, {bench.launch(0, {{1}, {count}}, scratch), bench.launch(1, one_block, scratch)}));
  };
  EXPECT_EQ(after_filling(64), "");
  EXPECT_THAT(after_filling(63), AllOf(StartsWith("variant.cu:2:"), HasSubstr("`scratch` at byte 252")));
}

TEST(EmulatorBarriers, Divergence) {
  EXPECT_THAT(found("if (t < 32) __syncthreads();\nelse __syncthreads();"),
              HasSubstr("variant.cu:1: thread (0,0,0) of block (0,0,0) waits at a barrier while thread "
                        "(32,0,0) waits at variant.cu:2"));
  EXPECT_THAT(found("if (t < 16) __syncthreads();\nout[t] = 1;"),
              HasSubstr("waits at a barrier that thread (16,0,0) goes round"));
  EXPECT_THAT(found("if (t < 16) out[t] = __shfl_down_sync(~0u, t, 1);\n__syncthreads();"),
              HasSubstr("variant.cu:1: thread (0,0,0) of block (0,0,0) waits at a warp operation"));
}

TEST(EmulatorBarriers, ALaneMustBeInItsOwnMask) {
  EXPECT_THAT(found("out[t] = __shfl_down_sync(0xffff, t, 1);"),
              HasSubstr("thread (16,0,0) of block (0,0,0) calls a warp operation whose mask, 0x0000ffff"));
  EXPECT_EQ(found("if (t % 32 < 16) out[t] = __shfl_xor_sync(0xffff, t, 1);"), "");
}

TEST(EmulatorBarriers, LeavingEarlyIsNoDivergence) {
  EXPECT_EQ(found("if (t >= 40) {\nout[t] = 0;\nreturn; }\n__syncthreads();\nout[t] = 1;"), "");
}

TEST(EmulatorRaces, WithinABlock) {
  EXPECT_THAT(found("__shared__ int s[64];\ns[t] = t;\n__syncthreads();\nout[t] = s[63 - t];\ns[t] = "
                    "-1;\n__syncthreads(); out[t] += s[0];"),
              AllOf(StartsWith("variant.cu:4: thread (32,0,0) of block (0,0,0) reads `s` at byte 124, which "
                               "thread (31,0,0) writes at variant.cu:5"),
                    Not(HasSubstr("same value"))));
  EXPECT_THAT(found("out[t / 2] += 1;"), HasSubstr("with no barrier between them"));
  EXPECT_THAT(found("out[0] = 5;"), HasSubstr("all racing writes store the same value"));
  EXPECT_THAT(found("out[0] = t / 60;"), AllOf(HasSubstr("thread (60,0,0)"), Not(HasSubstr("same value"))));
}

TEST(EmulatorFootprints, TellStoresFromAtomicsByteByByte) {
  Bench bench(kernel_around(
      "if (t < 2) ((char*)out)[63 + t] = 1; if (t == 2) atomicAdd(out + 20, 0); out[64 + 2 * t] = t;"));
  const Address out = bench.buffer("out", std::vector<int>(128));
  const Execution::Touched touched = bench.run(Purpose::inspect, {{1}, {3}}, out).touched.at(0);
  const auto at = [&](std::size_t offset, std::size_t size) {
    return testing::FieldsAre(out + offset, size);
  };
  EXPECT_THAT(touched.stored, ElementsAre(at(63, 2), at(256, 4), at(264, 4), at(272, 4)));
  EXPECT_THAT(touched.updated, ElementsAre(at(80, 4)));
  EXPECT_FALSE(touched.scatters);
}

TEST(EmulatorRaces, LockStepOrdersNothingButWarpOperationsDo) {
  const auto with = [](const std::string& between) {
    return found("__shared__ volatile int s[64]; s[t] = t; " + between + "; out[t] = s[t ^ 1];");
  };
  EXPECT_THAT(with(""), HasSubstr("no barrier between them"));
  EXPECT_EQ(with("__syncwarp()"), "");
  EXPECT_EQ(with("__syncwarp(3u << (t & 30))"), "");
  EXPECT_THAT(with("__syncwarp(t % 2 ? 0xaaaaaaaa : 0x55555555)"), HasSubstr("no barrier between them"));
  EXPECT_THAT(found("out[t] = t; __syncwarp(); out[64 + t] = out[t ^ 32];"),
              HasSubstr("no barrier between them"));
}

TEST(EmulatorRaces, NeighbouringBytesDoNotRace) {
  EXPECT_EQ(found("out[64 + t] = 1; ((char*)out)[t] = t;"), "");
  EXPECT_THAT(found("if (t == 0) out[0] = 1; if (t == 1) ((char*)out)[2] = 1;"),
              HasSubstr("`out` at byte 2"));
}

TEST(EmulatorRaces, BetweenBlocks) {
  EXPECT_THAT(
      found("if (t == 0) out[0] += 1;", two_blocks),
      HasSubstr("of block (1,0,0) reads `out` at byte 0, which thread (0,0,0) of block (0,0,0) writes"));
  EXPECT_THAT(found("if (b == 0 && t == 0) out[0] = 0; __syncthreads(); atomicAdd(out, 1);", two_blocks),
              HasSubstr("nothing to order the two blocks"));
}

TEST(EmulatorRaces, AnAtomicOfBlockScopeRacesWithOtherBlocks) {
  for (const char* body :
       {"atomicAdd_block(out, 1);", "atomicInc_block((unsigned*)out, 999);",
        "atomicCAS_block(out, t, t + 1);", "if (b == 0) atomicMax_block(out, t); else atomicMax(out, t);"}) {
    EXPECT_THAT(found(body, two_blocks), HasSubstr("for its own block only")) << body;
  }
  EXPECT_EQ(found("atomicAdd_block(out + b, 1); atomicAdd_system(out + 2, 1);", two_blocks), "");
}

TEST(EmulatorRaces, TheLastBlockMayReadWhatWasFenced) {
  const auto with = [](const std::string& fence) {
    return found("__shared__ bool last; if (t == 0) { out[1 + b] = b; " + fence +
                     "; last = atomicInc((unsigned*)out, 9) == 1; } __syncthreads(); if (last && t == 5) "
                     "out[9] = out[1] + out[2];",
                 two_blocks);
  };
  EXPECT_EQ(with("__threadfence()"), "");
  EXPECT_THAT(with(""), HasSubstr("nothing to order the two blocks"));
}

TEST(EmulatorRaces, AVolatileFlagAfterAFenceIsNoRace) {
  EXPECT_EQ(found(R"(volatile int* flag = out;
                     if (t == 0) { while (!*flag) {} __threadfence_block(); out[2] = out[1]; }
                     if (t == 40) { out[1] = 3; __threadfence_block(); *flag = 1; })"),
            "");
}

TEST(EmulatorRaces, AHistogramNeedsBothBarriersAndItsAtomics) {
  const auto with = [](const std::string& first, const std::string& second, const std::string& merge) {
    return found("__shared__ int counts[64]; counts[t] = 0; " + first +
                     "; for (int i = t; i < 300; i += 64) atomicAdd(&counts[i * 31 % 61], 1); " + second +
                     "; " + merge,
                 two_blocks);
  };
  const std::string barrier = "__syncthreads()";
  const std::string add = "atomicAdd(&out[t], counts[t]);";
  EXPECT_EQ(with(barrier, barrier, add), "");
  EXPECT_THAT((std::vector{with("", barrier, add), with(barrier, "", add)}),
              Each(HasSubstr("no barrier between them")));
  EXPECT_THAT(with(barrier, barrier, "out[t] += counts[t];"), HasSubstr("nothing to order the two blocks"));
}

}  // namespace
}  // namespace kernhone
