#include "patch/demands.hpp"
#include "tests/patch/checkout.hpp"

namespace kernhone {
namespace {

using testing::HasSubstr;

constexpr const char* source = R"(template <class Real>
__global__ void twice(Real* values) {
  values[threadIdx.x] *= 2;
}
int main() {
  twice<float><<<1, 32>>>(nullptr);
}
)";

std::string splice(const std::string& statement) {
  return "#pragma kernhone tune STEP = 1\ntemplate <class Real>\n__global__ void twice(Real* values) {\n  " +
         statement + "\n}\n";
}

constexpr const char* plan = R"(#pragma kernhone launch other<Real><<<grid, block>>>(values)
template <class Real>
__global__ void other(Real* values) { values[threadIdx.x] += values[threadIdx.x]; }
)";

TEST(Architectures, APlanIsKeptToTheWarpWidthThatAHelperReliesOn) {
  const Kernel kernel{.flags = {.language = Language::hip},
                      .source = "__device__ float swapped(float x) { return __shfl_xor(x, 1); }",
                      .functions = {{}},
                      .instances = {{}}};
  const Variant variant = parse_variant(
      "#pragma kernhone launch wide<<<1, 64>>>(x)\n__global__ void wide(float* x) { *x = swapped(*x); }");
  EXPECT_EQ(demands_of(kernel, variant, {.arch = 910, .warp = 64, .amd_target = "gfx90a"}).warp, 64);
}

TEST(Architectures, SplicesAndPlansEachKeepToTheirOwn) {
  const Checkout checkout({{std::string("main.cu"), source}});
  std::vector<Winner> winners;
  for (const auto& [arch, variant] : {std::pair(90, splice("values[threadIdx.x] *= 2 * STEP;")),
                                      {80, splice("values[threadIdx.x * STEP] *= 2;")},
                                      {86, plan},
                                      {89, plan}}) {
    Winner& winner = winners.emplace_back(checkout.winner("twice", variant));
    winner.device = {.name = "a GPU", .arch = arch};
    winner.exclusive = true;
  }
  const Series series = checkout.series(winners);
  ASSERT_EQ(series.patches.size(), 1U) << testing::PrintToString(series.refused);
  write_file(checkout.root() / "main.cu", series.patches[0].files.at("main.cu"));

  const auto seen_by = [&](int arch) {
    return checkout.shell("cpp -P -x c++ main.cu -D__CUDA_ARCH__=" + std::to_string(arch));
  };
  EXPECT_THAT(seen_by(900), HasSubstr("*= 2 * TWICE_STEP;"));
  EXPECT_THAT(seen_by(800), HasSubstr("TWICE_SM_80_STEP] *= 2;"));
  EXPECT_THAT(seen_by(750), HasSubstr("values[threadIdx.x] *= 2;"));
  EXPECT_THAT(seen_by(750), HasSubstr("twice_sm_86_tuned::launch<float>(1, 32"));
  EXPECT_THAT(seen_by(750), HasSubstr("twice_sm_89_tuned::launch<Real>(grid"));
  checkout.build("-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90");
}

}  // namespace
}  // namespace kernhone
