#include "kernel/program.hpp"

#include "tests/kernel/sample.hpp"
#include "tests/support/refusal.hpp"

namespace kernhone {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

const std::string planned =
    "#pragma kernhone launch fast<<<grid, block>>>(n, x)\n__global__ void fast(int, float*) {}\n";
const std::string helper = "__device__ float twice(float v) { return v + v; }\n";

std::string misfit(const std::string& text, const Kernel& kernel = sample_kernel()) {
  return refusal_of([&] { check_fit(kernel, parse_variant(text)); });
}

TEST(Fit, ADirectiveMayNameWhatTheKernelSees) {
  EXPECT_EQ(misfit("#pragma kernhone tune R = 1\n"
                   "#pragma kernhone when span.size + TILE + R + device.sms + grid.y + shared > n\n"
                   "#pragma kernhone scratch float s[n]\n"
                   "#pragma kernhone launch scale<<<1, 1>>>(n, s, span)\n"),
            "");
  EXPECT_THAT(misfit("#pragma kernhone when span.sise\n" + planned), explains("the closest is `span.size`"));
  EXPECT_THAT(misfit("#pragma kernhone scratch int s[1]\n#pragma kernhone when s\n" + planned),
              explains("`s` in `s`"));
  EXPECT_THAT(misfit("#pragma kernhone scratch int x[1]\n" + planned), explains("`x` is taken"));
  EXPECT_THAT(misfit("#pragma kernhone launch other<<<1, 1>>>()\n"), explains("launches `other`"));
}

TEST(Fit, ATunableIsAConstantWithANameOfItsOwn) {
  EXPECT_THAT(misfit("#pragma kernhone tune n = 1\n" + helper), explains("hides a parameter"));
  EXPECT_THAT(misfit("#pragma kernhone tune R = 1\n#if R > 1\n#endif\n" + helper),
              explains("variant.cu:2: the preprocessor cannot see"));
}

TEST(Fit, WithNoPlanOneFunctionIsClearlyReplaced) {
  EXPECT_EQ(misfit(helper), "");
  EXPECT_THAT(misfit("__device__ float twice(float a, float b) {}"), explains("must define `scale`"));
  EXPECT_THAT(misfit(helper + helper), explains("variant.cu:2: `twice` is defined twice"));
  Kernel overloaded = sample_kernel();
  overloaded.functions.push_back(overloaded.functions[1]);
  EXPECT_THAT(misfit(helper, overloaded), explains("overloaded"));
}

TEST(Fit, RequirementsAreJudgedAsFarAsTheyCanBe) {
  const Variant variant = parse_variant(
      "#pragma kernhone tune R = 1\n#pragma kernhone require TILE / R * device.warp <= 128\n"
      "#pragma kernhone require block.x < R\n" +
      helper);
  const auto admits = [&](int r) {
    return is_admissible(sample_kernel().instances[0], variant, {{"R", r}}, {});
  };
  EXPECT_TRUE(admits(4));
  EXPECT_FALSE(admits(2));
  EXPECT_FALSE(admits(0));
}

TEST(Placement, TunablesTakeTheKernelsName) {
  Kernel kernel = sample_kernel();
  kernel.id = "ns.scale-a";
  const Variant variant = parse_variant(
      "#pragma kernhone tune R = 1\n#pragma kernhone tune BIG = 1 << 40\n"
      "constexpr int k = R;\n\n// R stays.\n__device__ float twice(float v) { return k * v; };\n");
  const Placement placement = place(kernel, variant, {{"R", 2}, {"BIG", std::int64_t{1} << 40}});
  EXPECT_EQ(placement.space, "ns_scale_a_tuned");
  EXPECT_EQ(placement.constants,
            "constexpr int NS_SCALE_A_R = 2;\nconstexpr long long NS_SCALE_A_BIG = 1099511627776;\n");
  EXPECT_THAT(placement.pieces,
              ElementsAre(FieldsAre("constexpr int k = NS_SCALE_A_R;", 3, -1),
                          FieldsAre("// R stays.\n__device__ float twice(float v) { return k * v; }", 5, 1)));
}

TEST(Program, ASpliceKeepsTheLinesOfBothSources) {
  const Kernel kernel = sample_kernel();
  const Program program = variant_program(kernel, kernel.instances[0], parse_variant("\n" + helper), {});
  EXPECT_THAT(program.source,
              HasSubstr("#line 2 \"variant.cu\"\n" + helper + "#line 4 \"kernel.cu\"\n\n__global__"));
  EXPECT_THAT(program.source, testing::Not(HasSubstr("2 * v")));
  EXPECT_THAT(program.entries, ElementsAre("ns::scale"));
}

TEST(Program, APlanHasAnEntryForEachLaunch) {
  const Kernel kernel = sample_kernel();
  const Variant variant = parse_variant(
      "#pragma kernhone tune R = 1\n#pragma kernhone launch fast<R, TILE><<<1, 1>>>()\n"
      "#pragma kernhone launch scale<<<grid, block>>>(n, x, span)\n"
      "template <int, int> __global__ void fast() {}");
  const Program program = variant_program(kernel, kernel.instances[0], variant, {{"R", 8}});
  EXPECT_THAT(program.entries, ElementsAre("ns::scale_tuned::fast<8, 16>", "ns::scale"));
  EXPECT_THAT(program.source, HasSubstr(kernel.source));
}

TEST(Edits, ApplyInAnyOrderButNeverOverlap) {
  EXPECT_EQ(apply_edits("abcd", {{{2, 3}, "C"}, {{2, 2}, "1"}, {{2, 2}, "2"}, {{0, 1}, ""}}), "b12Cd");
  EXPECT_THROW(apply_edits("abcd", {{{0, 2}, ""}, {{1, 3}, ""}}), Error);
  EXPECT_THROW(apply_edits("abcd", {{{3, 5}, ""}}), Error);
}

}  // namespace
}  // namespace kernhone
