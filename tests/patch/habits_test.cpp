#include "patch/habits.hpp"

#include "tests/patch/checkout.hpp"
#include "tests/patch/sum.hpp"
#include "tests/support/folder.hpp"

namespace kernhone {
namespace {

using sum::plain;
using sum::plan;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

TEST(Habits, AreReadOnceForManySeries) {
  const Checkout project(
      FileTexts{{"main.cu", plain}, {"graph.cpp", "auto begin = cudaStreamBeginCapture;\n"}});
  const ProjectText text(project.root());
  fs::remove(project.root() / "graph.cpp");
  const std::vector<Winner> winners = {project.winner("sum", plan)};
  EXPECT_THAT(make_series(project.root(), text, winners).patches.at(0).text, HasSubstr("runs_now(stream)"));
}

TEST(Macros, OfAVariantAndOfTheProjectStayApart) {
  const Checkout project(FileTexts{{"main.cu", R"(#define STEP 3
__device__ int one() { return 1; }
int on_host() { return STEP; }
__global__ void sum(int* y) { *y = one(); }
)"}});
  const std::string macro = "#ifndef STEP\n#define STEP 1\n#endif\n";
  const std::string kernel = "__global__ void sum(int* y) { *y = one() * STEP; }";
  EXPECT_THAT(project
                  .series({project.winner("sum",
                                          "#define y z\n__device__ int one() { return 2; }\n__global__ void "
                                          "sum(int* y) { y[0] = one(); }")})
                  .refused,
              ElementsAre(Pair("sum", HasSubstr("`y` would reach"))));
  project.apply({project.winner("sum", macro + "__device__ int one() { return STEP; }\n" + kernel)});
  EXPECT_THAT(project.shell(shell_word(KERNHONE_CXX) + " -E -P -x c++ main.cu"),
              AllOf(HasSubstr("return 3;"), HasSubstr("one() * 1;")));
}

TEST(Style, NewCodeIsIndentedAsTheOriginalIs) {
  const Checkout project(FileTexts{{"main.cu", replace_all(plain, "  y", "    y")}});
  project.apply({project.winner("sum", R"(__global__ void sum(int n,
                    int* y) {
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    // Twice.
    y[0] = max(n,
               n) +
           1;
  }
})")});
  EXPECT_THAT(project.file("main.cu"), testing::StartsWith(R"(__global__ void sum(int n,
                    int* y) {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
        // Twice.
        y[0] = max(n,
                   n) +
               1;
    }
})"));
}

TEST(Habits, AProjectThatHipCanBuildKeepsItsNamesAndTheOriginalForIt) {
  const std::string api = R"(#ifdef __HIPCC__
#define gpuStream_t hipStream_t
#else
#define gpuStream_t cudaStream_t
#define gpuDeviceSynchronize cudaDeviceSynchronize
#endif
)";
  const Checkout project(
      {{"api.h", api},
       {"main.cu", "#include \"api.h\"\n" + plain + "void wait() { gpuDeviceSynchronize(); }\n"},
       {"other.cu",
        "#ifdef __HIPCC__\n#endif\n__global__ void other(int n, int* y) {}\nvoid go() { other<<<1, 1>>>(1, "
        "nullptr); }\n"}});
  project.apply({project.winner("sum", plan), project.winner("other", plan)});
  EXPECT_THAT(project.file("main.cu"), HasSubstr("size_t shared, gpuStream_t stream"));
  // What HIP's compiler would see.
  const std::string seen =
      project.shell(shell_word(KERNHONE_CXX) + " -E -P -D__HIPCC__ -x c++ main.cu other.cu");
  EXPECT_THAT(seen, AllOf(Not(HasSubstr("cuda")), Not(HasSubstr("fast")), HasSubstr("other<<<grid")));
  project.build();
}

TEST(Habits, OfAnotherProgramInTheSameTreeLeaveAPatchAlone) {
  const FileTexts own = {{"main.cu", "#include \"config.h\"\n" + replace_all(plain, "= n", "= Real(n)")},
                         {"config.h", "typedef float Real;\n"}};
  FileTexts more = own;
  more["hip/config.h"] =
      "#include <hip/hip_runtime.h>\n#ifdef SINGLE\ntypedef float Real;\n#else\ntypedef double "
      "Real;\n#endif\n";
  more["hip/main.hip"] = "#include \"config.h\"\n";
  const auto patch = [](const FileTexts& files) {
    const Checkout project(files);
    return project.series({project.winner("sum", plan)}).patches.at(0).text;
  };
  EXPECT_THAT(patch(more), AllOf(patch(own), Not(HasSubstr("+#if"))));
}

TEST(Habits, AttributesThatAnyFileSetsCarryOverAndAGraphKeepsItsLaunch) {
  const auto with = [](const std::string& calls) {
    return FileTexts{{"main.cu", plain},
                     {"setup.cu", "__global__ void sum(int, int*);\nvoid set(cudaFuncCache chosen) {\n" +
                                      calls + "\n(void)chosen;\n}\n"}};
  };
  const Checkout computed(with("cudaFuncSetCacheConfig(sum, chosen);"));
  EXPECT_THAT(computed.series({computed.winner("sum", plan)}).patches.at(0).text,
              AllOf(HasSubstr("chosen at run time"), Not(HasSubstr("runs_now")), Not(HasSubstr("carveout"))));
  const Checkout clustered(with("cudaFuncSetAttribute(sum, cudaFuncAttributeRequiredClusterWidth, 2);"));
  EXPECT_THAT(clustered.series({clustered.winner("sum", plan)}).refused,
              ElementsAre(Pair("sum", HasSubstr("cluster size"))));

  const Checkout project(with(R"(cudaFuncSetCacheConfig(sum, cudaFuncCachePreferShared);
cudaFuncSetAttribute(sum, cudaFuncAttributePreferredSharedMemoryCarveout, 50);
cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);)"));
  project.apply({project.winner("sum", plan)});
  EXPECT_THAT(project.file("main.cu"),
              AllOf(HasSubstr("cudaFuncSetCacheConfig(fast, cudaFuncCachePreferShared)"),
                    HasSubstr(">(sum, fast)"), HasSubstr("runs_now(stream)")));
  project.build("-std=c++11");
}

}  // namespace
}  // namespace kernhone
