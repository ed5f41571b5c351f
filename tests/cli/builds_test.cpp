#include "support/text.hpp"
#include "tests/cli/user.hpp"
#include "tests/support/refusal.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using Builds = User;
using Subset = User;

// The build is a script that stands for CMake, and the compiler a program that does nothing.
TEST_F(Builds, AFolderOutsideTheProjectIsBuiltInACopyToo) {
  environment_["KERNHONE_CUDA_HOME"] = home();
  fs::copy_file(*find_program("true"), home() / "nvcc");
  has_project({{"src/k.cpp", "#include \"made.h\"\n__global__ void NAME() {}\n"},
               {"configure", R"(top=$PWD; mkdir -p "$2/part" && cd "$2/part"
echo '#define NAME PASTED' > made.h
echo "-I\"$PWD\" -DPASTED=generated" > flags.rsp
../../nvcc --options-file flags.rsp -x cu -c "$top/src/k.cpp"
../../nvcc @removed.rsp -o app
)"}});
  const std::string line = "kernhone list --build 'sh configure -B ../build'";
  if (!mounts_allowed()) {
    EXPECT_THAT(refused(line), explains("the build would write there"));
    return;
  }
  EXPECT_EQ(types(line).output, "generated  src/k.cpp:2\n");
  EXPECT_TRUE(fs::is_empty(home() / "build"));
}

TEST_F(Builds, AnMpiWrapperIsAskedForItsHeaders) {
  environment_["KERNHONE_CUDA_HOME"] = home();
  write_files(home(), {{"mpi/mpi.h", "#define MPI_VERSION 3\n"},
                       {"bin/mpicxx",
                        "#!/bin/sh\necho g++ -I" + shell_word((home() / "mpi").string()) + " -lmpi\n"}});
  has_project({{"k.cu", "#include <mpi.h>\n#if MPI_VERSION == 3\n__global__ void k() {}\n#endif\n"},
               {"compile_commands.json",
                R"([{"directory": ".", "file": "k.cu", "command": "ccache nvcc -ccbin mpicxx -c k.cu"}])"}});
  EXPECT_EQ(types("chmod +x ../bin/mpicxx && PATH=$PWD/../bin:$PATH kernhone list").output, "k  k.cu:3\n");
}

TEST_F(Subset, AnyOfARunsPatchesMakeASeriesOfTheirOwn) {
  environment_["KERNHONE_CUDA_HOME"] = home();
  std::string source;
  for (const std::string name : {"first", "second"}) {
    source += "__global__ void " + name + R"((int n, const float* a, float* y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  for (int j = 0; j < n; j++) y[row] += a[row * n + j];
}
)";
  }
  has_project({{"main.cu", source + R"(int main() {
  float *a, *y;
  cudaMalloc(&a, 128 * 128 * sizeof(float));
  cudaMalloc(&y, 128 * sizeof(float));
  first<<<2, 64>>>(128, a, y);
  second<<<2, 64>>>(128, a, y);
}
)"}});
  types("kernhone optimize main.cu --configurations 1");
  const auto series = [&] { return files_under(root() / "kernhone-run/patches"); };
  const FileTexts whole = series();
  ASSERT_EQ(whole.size(), 2U);
  EXPECT_THAT(refused("kernhone report --only third"), explains("--only third: the run has no patch"));

  types("kernhone report --only first --only second");
  EXPECT_EQ(series(), whole);
  // As if an earlier version had made it.
  const auto& [name, text] = *whole.begin();
  write_file(root() / "kernhone-run/all-patches" / name, replace_all(text, "_tuned", "_old"));
  types("kernhone report --only first --only second");
  EXPECT_THAT(series().at(name), HasSubstr("differs from the one that the run made, and was not built"));
  write_file(root() / "kernhone-run/all-patches" / name, text);

  types("kernhone report --only first");
  EXPECT_THAT(types("kernhone report kernhone-run --only second").output, HasSubstr("only for second"));
  EXPECT_EQ(series().size(), 1U);
  types("git am -q --keep-cr kernhone-run/patches/*.patch");
  EXPECT_THAT(file("main.cu"), AllOf(HasSubstr("second_tuned::launch"), Not(HasSubstr("first_tuned"))));
  EXPECT_THAT(types("git log -1").output, AllOf(HasSubstr("estimated to take"), HasSubstr("has only some")));

  EXPECT_THAT(refused("kernhone report --only first"), HasSubstr("main.cu: it has changed"));
  EXPECT_EQ(series().size(), 1U);
  types("kernhone report");
  EXPECT_EQ(series(), whole);
}

}  // namespace
}  // namespace kernhone
