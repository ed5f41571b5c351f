#include "patch/edits.hpp"
#include "tests/patch/checkout.hpp"
#include "tests/support/folder.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string plan =
    "#pragma kernhone launch fast<<<n, 1>>>(n, y)\n__global__ void fast(int n, const float* y) {}\n";

TEST(Sites, AMacroThatLaunchesIsWrittenOutWhereItIsUsed) {
  const std::string macros = R"(#define CHECK(what) (void)(what)
#define START(kernel, blocks, ...)            \
  do {                                        \
    kernel<<<blocks, 64>>>(__VA_ARGS__);      \
    CHECK(#kernel);                           \
  } while (0)
#define START_ONE(name, ...) START(name##_all, 1, ##__VA_ARGS__)
#define WITH(grid, block) <<<grid, block>>>
#define SHAPE 2, 32, 0
#define TIMED(...) { __VA_ARGS__; }
#define GO (sum_all)<<<3, 3>>>(3, y)
)";
  const Checkout project(FileTexts{{"main.cu", macros + R"(__global__ void sum_all(int n, const float* y) {}
__global__ void other() {}
int main(int n, char**) {
  float* y = nullptr;
  if (n > 1) START(sum_all, dim3(1, n), n, y); else START_ONE(sum, -n, y);
  START(other, 1);
  sum_all WITH(n, 8) (n, y);
  sum_all<<<SHAPE>>>(n, y);
  TIMED(sum_all<<<4, 4>>>(4, y); ::sum_all<<<5, 5>>>(5, y));
  GO;
}
)"}});
  EXPECT_THAT(project.apply({project.winner("sum_all", plan)}).patches.at(0).text,
              Not(HasSubstr("still run the original")));
  EXPECT_THAT(project.file("main.cu"), AllOf(testing::StartsWith(macros), testing::EndsWith(R"(
  if (n > 1) do {
    sum_all_tuned::launch(dim3(1, n), 64, 0, 0, n, y);
    CHECK("sum_all");
  } while (0); else do {
    sum_all_tuned::launch(1, 64, 0, 0, -n, y);
    CHECK("sum_all");
  } while (0);
  START(other, 1);
  sum_all_tuned::launch(n, 8, 0, 0, n, y);
  sum_all_tuned::launch(SHAPE, 0, n, y);
  TIMED(sum_all_tuned::launch(4, 4, 0, 0, 4, y); sum_all_tuned::launch(5, 5, 0, 0, 5, y));
  sum_all_tuned::launch(3, 3, 0, 0, 3, y);
}
)")));
  project.build();
}

TEST(Sites, AChangedLineEndsWithNoBlanks) {
  const Checkout project(FileTexts{{"main.cu",
                                    "__global__ void sum(int n, const float* y) {}\nint main() {\n  sum<<<1, "
                                    "2>>>(3, \t\n    nullptr);\n}\n"}});
  project.apply({project.winner("sum", plan)});
  EXPECT_THAT(project.file("main.cu"), HasSubstr("launch(1, 2, 0, 0, 3,\n    nullptr);"));
}

TEST(Sites, ACallOfCudaLaunchKernelStillReadsItsArrayAndGivesAStatus) {
  const Checkout project(FileTexts{{"main.cu", R"(#define CHECK(call) if ((call) != cudaSuccess) return 1
template <int N> __global__ void sum(int n, const float* y) {}
int main(int n, char**) {
  float* y = nullptr;
  void* arguments[] = {&n, (void*)&y};
  CHECK(cudaLaunchKernel((void*)sum<2>, dim3(n), 64, arguments));
}
)"}});
  project.apply({project.winner("sum", plan)});
  EXPECT_THAT(project.file("main.cu"),
              HasSubstr("CHECK((sum_tuned::launch<2>(dim3(n), 64, 0, 0, *(decltype(&n))arguments[0], "
                        "*(decltype(&y))arguments[1]), cudaPeekAtLastError()));"));
  project.build();
}

TEST(Sites, APlanCanLaunchAnOriginalThatHasOverloads) {
  const Checkout project(FileTexts{{"main.cu", R"(void sum();
__global__ void sum(const int n, const float* __restrict__ y) {}
__global__ void sum(int n, const double* y) {}
void sum() { sum<<<1, 1>>>(1, static_cast<float*>(nullptr)); }
int main() { sum<<<2, 2>>>(2, static_cast<double*>(nullptr)); }
)"}});
  project.apply({project.winner("sum-main-2", "#pragma kernhone launch sum<<<1, n, shared>>>(n, y)")});
  EXPECT_THAT(project.file("main.cu"), AllOf(HasSubstr("_tuned::launch(1, 1,"), HasSubstr("sum<<<2, 2>>>")));
  project.build();
}

TEST(Sites, AStoredAddressStaysTheOriginals) {
  const std::string uses =
      "void (*stored)(int, const float*) = sum;\nvoid later() { stored<<<1, 1>>>(1, nullptr); }\n";
  const Checkout project(FileTexts{{"main.cu", "__global__ void sum(int n, const float* y) {}\n" + uses +
                                                   "int main() { sum<<<2, 2>>>(2, nullptr); }\n"}});
  EXPECT_THAT(project.apply({project.winner("sum", plan)}).patches.at(0).text,
              HasSubstr("original:\n- main.cu:2: "));
  EXPECT_THAT(project.file("main.cu"), AllOf(HasSubstr(uses), HasSubstr("sum_tuned::launch(2, 2,")));
}

TEST(Sites, AnInstanceThatWasNotCheckedKeepsTheOriginal) {
  const std::string head = "template <class T, int N> __global__ void sum(int n, const float* y)";
  const Checkout project(FileTexts{{"main.cu", head + R"( {}
template <class T> void each() { sum<T, 2><<<3, 3>>>(3, nullptr); }
int main() {
  sum<float, 1><<<1, 1>>>(1, nullptr);
  sum<float, 2><<<2, 2>>>(2, nullptr);
  each<float>();
  each<double>();
}
)"}});
  Winner winner = project.winner("sum", plan);
  const auto& instances = winner.kernel.instances;
  const auto checked =
      std::ranges::find(instances, "sum<float, 2>", &Instance::expression) - instances.begin();
  std::vector<Workload> workloads = {{.instance = static_cast<std::size_t>(checked)}};
  drop_unchecked_instances(winner.kernel, workloads);
  EXPECT_EQ(unchecked_obstacle(winner.kernel), std::nullopt);
  EXPECT_EQ(instances.at(workloads[0].instance).expression, "sum<float, 2>");
  EXPECT_THAT(patch_obstacle(winner.kernel, parse_variant(head + " { return; }")),
              testing::Optional(HasSubstr("cannot be checked")));
  EXPECT_THAT(project.apply({winner}).patches.at(0).text, HasSubstr("`sum<float, 1>`"));
  EXPECT_THAT(
      project.file("main.cu"),
      AllOf(HasSubstr("IsSame<T, float>::value && N == 2"), HasSubstr("sum_tuned::launch<T, 2>(3, 3,"),
            HasSubstr("sum_tuned::launch<float, 2>(2, 2,"), HasSubstr("sum<float, 1><<<1, 1>>>")));
  project.build();
}

TEST(Sites, ALaunchOfSeveralInstancesKeepsTheOriginalIfTheLauncherCannotNameThem) {
  Kernel kernel = kernel_from(R"(template <class T> __global__ void sum(int n, const float* y) {}
template <class T> void each() { sum<T><<<1, 1>>>(1, nullptr); }
struct One {};
struct Other {};
void both() { each<One>(); each<Other>(); })");
  std::vector<Workload> workloads = {{.instance = 1}};
  drop_unchecked_instances(kernel, workloads);
  EXPECT_THAT(patch_obstacle(kernel, parse_variant(plan)), testing::Optional(HasSubstr("was captured")));
  EXPECT_THAT(unchecked_obstacle(kernel), testing::Optional(HasSubstr("would also change the launch at")));
}

TEST(Sites, AnotherDefinitionOfTheKernelKeepsItsLaunches) {
  const auto source = [](const std::string& condition) {
    return FileTexts{{"main.cu", "#if " + condition + R"(
__global__ void sum(int n, const float* y) {}
void near() { sum<<<1, 1>>>(1, nullptr); }
#else
__global__ void sum(int, const float*) { __syncthreads(); }
#endif
int main() {
  sum<<<2, 2>>>(2, nullptr);  // all
}
)"}};
  };
  const Checkout by_arch(source("__CUDA_ARCH__ != 520"));
  EXPECT_THAT(by_arch.series({by_arch.winner("sum", plan)}).refused.at("sum"),
              HasSubstr("another definition"));
  const Checkout project(source("!PLAIN"));
  project.apply({project.winner("sum", plan)});
  EXPECT_THAT(project.file("main.cu"),
              AllOf(HasSubstr("void near() { sum_tuned::launch(1, 1, 0, 0, 1, nullptr); }"),
                    HasSubstr("{\n#if (!PLAIN)\n  sum_tuned::launch(2, 2, 0, 0, 2, nullptr);\n#else\n"
                              "  sum<<<2, 2>>>(2, nullptr);  // all\n#endif\n}")));
  project.build("-DPLAIN");
}

TEST(Sites, AConditionIsRepeatedOnlyWhereItsMacrosAreVisible) {
  const std::string head = "__global__ void sum(int n, const float* y)";
  const Checkout project(
      {{"k.h", head + ";\n"},
       {"config.h", "#define LOOP 1\n"},
       {"k.cu", "#include \"config.h\"\n#if LOOP\n" + head + " {}\n#else\n" + head + " { *y; }\n#endif\n"},
       {"blind.cu", "#include \"k.h\"\nvoid blind() { sum<<<1, 1>>>(1, nullptr); }\n"},
       {"main.cu", "#include \"config.h\"\n#include \"k.h\"\nint main() { sum<<<2, 2>>>(2, nullptr); }\n"}});
  const Patch patch = project.series({project.winner("sum", plan)}).patches.at(0);
  EXPECT_THAT(patch.text, HasSubstr("blind.cu:2: `LOOP` chooses"));
  EXPECT_FALSE(patch.files.contains("blind.cu"));
  EXPECT_THAT(patch.files.at("main.cu"), HasSubstr("#if (LOOP)\nsum_tuned::launch(2, 2,"));
}

TEST(Sites, AKernelThatAMacroMakesCanHaveAPlan) {
  const Checkout project(
      FileTexts{{"main.cu", R"(#define MAKE(name) static __global__ void made_##name(int n, const float* y) {}
MAKE(one)
MAKE(two)
int main() {
  made_one<<<1, 1>>>(1, nullptr);
  made_two<<<2, 2>>>(2, nullptr);
}
)"}});
  project.apply({project.winner("made_one", plan)});
  EXPECT_THAT(project.file("main.cu"),
              AllOf(HasSubstr("MAKE(one)\n\nnamespace made_one_tuned {"),
                    HasSubstr("made_one_tuned::launch(1, 1,"), HasSubstr("made_two<<<")));
  project.build();
}

}  // namespace
}  // namespace kernhone
