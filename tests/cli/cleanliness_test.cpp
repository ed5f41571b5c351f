#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <thread>

#include "devices/emulator/linux_abi.hpp"
#include "runner/judge.hpp"
#include "support/text.hpp"
#include "tests/cli/user.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// The body sees `n`, `x`, `y` and its thread's index `i`.
std::string kernel(const std::string& body, const std::string& pointers = "const float* x, float* y") {
  return "__global__ void k(int n, " + pointers +
         ") {\n  int i = blockIdx.x * blockDim.x + threadIdx.x;\n  " + body + "\n}\n";
}

const std::string doubling = "if (i < n) y[i] = 2 * x[i];";
const std::string restricted = "const float* __restrict__ x, float* __restrict__ y";

std::string launched_on(const std::string& blocks, const std::string& name = "k") {
  return "#pragma kernhone when grid.x * block.x >= n\n#pragma kernhone launch " + name + "<<<" + blocks +
         ", 256>>>(n, x, y)\n";
}

class Cleanliness : public User {
 protected:
  // `a` and `b` hold `n` floats each. The hint keeps a short launch from being tried at a larger size too.
  void has_original(const std::string& source, int n, const std::string& arguments = "n, a, b") {
    has_project(
        {{"kernhone.toml", "[kernel.k.workload]\nn = " + std::to_string(n) + "\n"},
         {"app.cu", source + "int main() { const int n = " + std::to_string(n) +
                        "; float *a, *b; cudaMalloc(&a, 4 * n); cudaMalloc(&b, 4 * n); k<<<n / 256, 256>>>(" +
                        arguments + "); }"}});
    types("kernhone extract app.cu -k k -o ../mep");
  }
  Finished checks(const std::string& variant, int status) {
    write_file(root() / "v.cu", variant);
    return types("kernhone check ../mep v.cu", status);
  }
  std::string accepts(const std::string& variant) { return checks(variant, 0).output; }
  std::string rejects(const std::string& variant) { return checks(variant, 1).output; }
};

TEST_F(Cleanliness, AWorkloadThatWasCutDownIsComparedAtFullSizeToo) {
  has_original(kernel(doubling), 1 << 22);
  EXPECT_THAT(rejects(launched_on("min(ceil_div(n, 256), 16383)")),
              ContainsRegex("wrong result: .*`y.*at full size"));
  EXPECT_THAT(accepts(kernel(doubling)), ContainsRegex("  checked: results at full size.*cut down to n="));
}

TEST_F(Cleanliness, TheFullSizeHasAToleranceOfItsOwn) {
  has_original(kernel("if (i < n) atomicAdd(y, x[i]);"), 1 << 21);
  const std::string sums =
      "float s = 0; for (; i < n; i += gridDim.x * blockDim.x) s += x[i]; atomicAdd(y, s);";
  EXPECT_THAT(accepts(launched_on("8") + kernel(sums)), HasSubstr("  checked: results at full size"));
  EXPECT_THAT(rejects(launched_on("min(ceil_div(n, 256), 7800)")), HasSubstr("at full size"));
}

TEST_F(Cleanliness, WhatIsTooLargeToCompareIsSampledAndSaidToBe) {
  const std::string sum = "{ float s = 0; for (int j = 0; j < 64; j++) s += x[(i + j) % n]; y[i] = s; }";
  has_original(kernel("if (i < n) " + sum), 1 << 22);
  const std::string capped = launched_on("min(ceil_div(n, 256), 8192)");
  EXPECT_THAT(rejects(capped), HasSubstr("write within 8.0 MiB of `y`, and the original's span 16.0 MiB"));
  EXPECT_THAT(accepts(capped + kernel("for (; i < n; i += gridDim.x * blockDim.x) " + sum)),
              ContainsRegex("not checked: results at full size.*cut down to n="));
}

TEST_F(Cleanliness, ARaceOfEqualValuesExcusesNoOtherAndIsNeverCalledNoRace) {
  const auto staged = [](const std::string& first, const std::string& barrier) {
    return kernel("__shared__ volatile float s[256]; int t = threadIdx.x; " + first +
                  " s[t] = i < n ? x[i] : 0; " + barrier + " if (i < n) y[i] = s[t] + (t ? s[t - 1] : 0);");
  };
  const std::string barrier = "__syncthreads();";
  has_original(staged("s[0] = 0;" + barrier, barrier), 512);
  EXPECT_THAT(rejects(staged("", "")), ContainsRegex("unclean: .*no barrier between them"));
  EXPECT_THAT(accepts(staged("s[0] = 0;" + barrier, barrier)),
              AllOf(HasSubstr("not checked: races that store the same value in `s`"),
                    Not(HasSubstr("bounds, race"))));
  EXPECT_THAT(accepts(staged("", barrier)), HasSubstr("no access out of bounds, race or uninitialised read"));
}

TEST_F(Cleanliness, OnlyAtomicsMayGoBetweenTheOriginalsStores) {
  has_original(kernel("if (i < n && i % 2 == 0) y[i] = 2 * x[i];"), 512);
  const std::string evens =
      "if (i >= n) return; if (i % 2 == 0) y[i] = 2 * x[i]; else if (i == 1 && n > 2 && gridDim.x * "
      "blockDim.x > 2) ";
  EXPECT_THAT(
      rejects(kernel(evens + "{ volatile float* atomic_free = y; atomic_free[i] = atomic_free[i]; }")),
      HasSubstr("bytes of `y` that the original leaves alone, first at byte 4"));
  accepts(kernel(evens + "atomicAdd((int*)y + i, 0);"));
  accepts(kernel("if (i < n && i % 2 == 0) { y[i] = 0; atomicAdd(y + i, 2 * x[i]); }"));
}

TEST_F(Cleanliness, TheProjectsMacrosDoNotReachTheCodeThatChecksAPlan) {
  has_original("#define A 1\n#define T 2\n#define value 3\n#define integer int\n" +
                   kernel("if (i < n) y[i] = A * T * value * x[i] + integer(0);"),
               1024);
  write_file(root() / "v.cu", launched_on("ceil_div(n, 256)"));
  EXPECT_THAT(types("kernhone check ../mep v.cu").output, HasSubstr("matches"));
}

TEST_F(Cleanliness, AHistogramsEmptyBinsMayBeStoredTo) {
  const std::string bin = "(x[j] > 1e30f ? 1 : x[j] > 0.5f ? 2 : 0)";
  has_original(kernel("int j = i; if (j < n) atomicAdd(y + " + bin + ", 1.0f);"), 512);
  accepts(launched_on("1") + kernel("if (i >= 3) return; float s = 0; for (int j = 0; j < n; j++) s += " +
                                    bin + " == i; y[i] += s;"));
}

TEST_F(Cleanliness, ArgumentsThatAliasGetNoRestrict) {
  has_original(kernel(doubling), 512, "n, a, a");
  const auto refused = HasSubstr("is `__restrict__` in the variant and not in the original");
  EXPECT_THAT(rejects(kernel(doubling, restricted)), refused);
  EXPECT_THAT(rejects("typedef float* __restrict__ Out;\n" + launched_on("grid.x") +
                      kernel(doubling, "const float* x, Out y")),
              refused);
  EXPECT_THAT(rejects("__device__ void twice(" + restricted + ") { *y = 2 * *x; }\n" +
                      kernel("if (i < n) twice(x + i, &y[i]);")),
              refused);
  EXPECT_THAT(rejects(kernel("const float* __restrict__ p = x + i; if (i < n) y[i] = 2 * *p;")), refused);
  accepts(kernel(doubling));
}

TEST_F(Cleanliness, PartsOfOneAllocationThatDoNotMeetMayBeRestricted) {
  const std::string halves = "if (i + 1 < n && i % 2 == 0) y[i + 1] = 2 * x[i];";
  has_original(kernel(halves), 512, "n, a, a");
  accepts(kernel(halves, restricted));
}

TEST_F(Cleanliness, TheOriginalsOwnRestrictMayStay) {
  has_original(kernel(doubling, "const float* __restrict__ x, float* y"), 512, "n, a, a");
  accepts(kernel(doubling, restricted));
}

// A filter holds for the thread that sets it, and for the processes that it starts.
bool hide_landlock() {
  std::array<sock_filter, 4> steps = {
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, emulator::linux_abi::landlock_create_ruleset, 0, 1),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{steps.size(), steps.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

TEST_F(Cleanliness, AMissingSandboxIsToldOnce) {
  has_original(kernel(doubling), 512);
  write_file(root() / "v.cu", "#pragma kernhone tune BLOCKS = 1, 2\n" + launched_on("grid.x * BLOCKS"));
  std::optional<std::string> errors;
  std::thread([&] {
    errors = hide_landlock() ? std::optional(types("kernhone tune ../mep v.cu").errors) : std::nullopt;
  }).join();
  if (!errors) {
    GTEST_SKIP() << "this needs seccomp";
  }
  EXPECT_THAT(*errors,
              HasSubstr("warning: variants run without the whole sandbox\n  this system has no Landlock"));
  EXPECT_EQ(errors->find("warning"), errors->rfind("warning"));
}

TEST(LeastSeconds, IsBelowRealTimesAndNearThemBeyondTheCache) {
  const DeviceInfo h100{.arch = 90, .l2 = 50 << 20, .bandwidth = 3.35e12};
  for (double bytes = 4; bytes < 1e11; bytes *= 1.5) {
    // L2 takes its fill at 7 TB/s, memory takes the rest at its peak, and the timer is 3 us short.
    const double quickest = std::max(bytes / 7e12, (bytes - 50 * 0x1p20) / 3.35e12) - 3e-6;
    EXPECT_LE(least_seconds(bytes, h100), std::max(quickest, 0.0)) << bytes;
  }
  EXPECT_GT(least_seconds(1e9, h100), 0.65 * 1e9 / 3e12);
  EXPECT_EQ(least_seconds(1e9, {}), 0);
  EXPECT_LT(least_seconds(1e9, {.arch = 87, .l2 = 4 << 20, .bandwidth = 4e10}), 1e9 / 2e11);
}

}  // namespace
}  // namespace kernhone
