#include "kernel/toolkit.hpp"
#include "support/json.hpp"
#include "support/text.hpp"
#include "tests/cli/job.hpp"

namespace kernhone {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Hip : public Job {
 protected:
  void SetUp() override {
    if (!find_hipcc() || !fs::exists(stand_in_)) {
      GTEST_SKIP() << "this needs hipcc and HIP's headers";
    }
  }

  const fs::path stand_in_ = kernhone_program().parent_path().parent_path() / "stand-in";
};

TEST_F(Hip, TheExampleGetsAPatchForEachWarpWidthThatCompilesForBothVendors) {
  has_project(example_files("cosine"));
  types("kernhone optimize -k score --configurations 1 --build 'make TARGET=--offload-arch=gfx90a'");
  EXPECT_EQ(result().at("device").at("name"), "emulator, estimating for mi210");
  const std::string patch = file("kernhone-run/patches/0001-score.patch");
  EXPECT_THAT(patch, HasSubstr("hipDeviceAttributeWarpSize) == 64"));
  EXPECT_THAT(patch, HasSubstr("the patched project builds"));

  types("kernhone resume --add-device --target-gpu h100");
  applies_patches();
  for (const char* code :
       {"device_arch() == 910", "threadIdx.x % 64", "device_arch() == 90", "threadIdx.x % 32"}) {
    EXPECT_THAT(file("cosine.hip"), HasSubstr(code));
  }
  types("make TARGET='--offload-arch=gfx906 --offload-arch=gfx90a -Wall -Werror'");
  if (const auto toolkit = find_toolkit()) {
    types(shell_line({toolkit->nvcc, "-x", "cu", "-I", hip_mapping_folder(), "-c", "cosine.hip"}));
  }
}

TEST_F(Hip, AVariantThatAssumesOneWarpWidthFailsAtTheOther) {
  has_project(example_files("cosine"));
  types("kernhone extract -k score -o ../mep");
  write_file(
      home() / "variant.hip",
      R"(#pragma kernhone when grid.x * block.x >= rows && disjoint(scores, rows, table, rows * width) && disjoint(scores, rows, query, width)
#pragma kernhone launch by_warp<<<rows, device.warp>>>(rows, width, table, query, scores)
__global__ void by_warp(int rows, int width, const float* table, const float* query, float* scores) {
  float dot = 0, squares = 0;
  for (int i = threadIdx.x; i < width; i += warpSize) {
    const float value = table[blockIdx.x * width + i];
    dot += value * query[i];
    squares += value * value;
  }
  for (int distance = 16; distance > 0; distance /= 2) {
    dot += __shfl_down(dot, distance);
    squares += __shfl_down(squares, distance);
  }
  if (threadIdx.x == 0) scores[blockIdx.x] = dot / sqrtf(squares + 1e-6f);
})");
  const auto outcome = [&](const std::string& gpu) {
    return tries("kernhone check ../mep ../variant.hip --target-gpu " + gpu).output;
  };
  EXPECT_THAT(outcome("h100"), ContainsRegex("^(faster|slower|inconclusive)"));
  EXPECT_THAT(outcome("w7900"), ContainsRegex("^(faster|slower|inconclusive)"));
  EXPECT_THAT(outcome("mi210"), HasSubstr("wrong result"));
}

TEST_F(Hip, KernelsAreSearchedOnEveryVisibleGpu) {
  const std::string source = source_text("tests/cli/data/rows.cu");
  const std::string rows = "#include <hip/hip_runtime.h>\n" + replace_all(source, "cuda", "hip");
  has_project({{"a.hip", rows}, {"b.hip", replace_all(rows, "row_dot", "row_sum")}});
  has_amd_gpu();
  environment_["HIP_VISIBLE_DEVICES"] = "3,5";
  EXPECT_THAT(types("kernhone optimize --configurations 1").errors,
              testing::AllOf(HasSubstr("running on GPU 0"), HasSubstr("running on GPU 1")));
  EXPECT_TRUE(fs::exists(home() / "cache/kernhone/gpu-5.lock"));
  for (const int kernel : {0, 1}) {
    EXPECT_EQ(result().at("kernels").at(kernel).at("status"), "improved") << result();
  }
}

TEST_F(Hip, TheSelfTestPassesOnTheStandIn) {
  has_project({{"README", ""}});
  has_amd_gpu();
  const std::string output = types("kernhone doctor --self-test").output;
  EXPECT_THAT(output, HasSubstr("ok       its kernel replays on stand-in"));
  EXPECT_THAT(output, HasSubstr("ok       a faster one is patched in"));
}

TEST_F(Hip, GlobalsAndTemplatesAreCapturedAndTheMepBuildsWithHipcc) {
  has_project({{"app.hip", R"(#include <hip/hip_runtime.h>
namespace ns {
__device__ float bias[2];
template <int N>
__global__ void shift(float* values) { values[threadIdx.x] += N * bias[threadIdx.x % 2]; }
}
int main() {
  const float given[2] = {3, 5};
  void* bias = nullptr;
  float* values = nullptr;
  hipGetSymbolAddress(&bias, ns::bias);
  hipMemcpy(bias, given, sizeof given, hipMemcpyHostToDevice);
  hipMalloc(&values, 1024);
  hipMemset(values, 0, 1024);
  ns::shift<2><<<1, 64>>>(values + 64);
  return hipDeviceSynchronize();
})"}});
  has_amd_gpu();
  EXPECT_THAT(types("kernhone extract -k shift --build 'hipcc app.hip -o app' -o ../mep -- ./app").output,
              HasSubstr("Replay reproduces the application's output"));
  EXPECT_THAT(types("make -j2 -C ../mep run ARCH=gfx906").output,
              HasSubstr("it matches the application's output bit for bit"));
}

}  // namespace
}  // namespace kernhone
