#include "devices/hip/compile.hpp"

#include <gmock/gmock.h>

#include "kernel/toolkit.hpp"

namespace kernhone {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* source = R"(#include <hip/hip_runtime.h>
#line 1 "variant.cu"
namespace ns {
__device__ float offset = 1;
template <int N>
__global__ void turn(float* values) {
  __shared__ float tile[N];
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = __shfl_xor(tile[N - 1 - threadIdx.x], 32) + offset;
}
})";

using Compile = std::optional<Binary> (*)(const Program&, const std::string&);

class AmdCompiler : public testing::TestWithParam<Compile> {
 protected:
  void SetUp() override {
    if (!find_hipcc()) {
      GTEST_SKIP() << "this needs hipcc and hipRTC";
    }
  }
};

TEST_P(AmdCompiler, NamesSymbolsAndReportsRegistersAndLocalMemory) {
  for (const std::string target : {"gfx906", "gfx90a"}) {
    const Binary binary = GetParam()({source, {"ns::turn<256>"}, {"ns::offset"}}, target).value();
    ASSERT_TRUE(binary.ok) << binary.log;
    EXPECT_THAT(binary.image, HasSubstr(target));
    EXPECT_THAT(binary.entries, ElementsAre("_ZN2ns4turnILi256EEEvPf"));
    EXPECT_THAT(binary.globals, ElementsAre("_ZN2ns6offsetE"));
    EXPECT_EQ(binary.resources.at(0).static_shared, 1024U);
    EXPECT_GT(binary.registers, 1);
  }
}

TEST_P(AmdCompiler, AnErrorNamesItsLine) {
  const Binary binary =
      GetParam()({std::string(source) + "\nint broken = missing;", {"ns::turn<64>"}}, "gfx90a").value();
  EXPECT_FALSE(binary.ok);
  EXPECT_THAT(binary.log, HasSubstr("variant.cu:11"));
}

INSTANTIATE_TEST_SUITE_P(Both, AmdCompiler, testing::Values(compile_with_hiprtc, compile_with_hipcc),
                         [](const auto& test) { return test.index == 0 ? "hiprtc" : "hipcc"; });

}  // namespace
}  // namespace kernhone
