#include <set>

#include "support/json.hpp"
#include "tests/cli/user.hpp"
#include "tests/support/refusal.hpp"

namespace kernhone {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

Json workloads_of(const User& user, const std::string& kernel) {
  return user.json_file("kernhone-run/kernels/" + kernel + "/mep.json").at("workloads");
}

TEST_F(Gpu, TheExampleEndsInVerifiedPatches) {
  has_project(example_files());
  EXPECT_THAT(types("kernhone optimize --build make --check 'make test' --configurations 4 -- ./app").output,
              HasSubstr("Verified"));
  const Json result = json_file("kernhone-run/result.json");
  EXPECT_EQ(result.at("device").at("measured"), true);
  EXPECT_EQ(result.at("application").at("verified"), true) << result;
  EXPECT_EQ(result.at("kernels").at(0).at("id"), "radiate");
  EXPECT_EQ(result.at("kernels").at(0).at("status"), "improved") << result;
  EXPECT_EQ(types("git status --short --ignored").output, "!! kernhone-run/\n");
  EXPECT_THAT(types("git am -q --keep-cr kernhone-run/patches/*.patch && make test").output,
              HasSubstr("self-test passed"));
}

TEST_F(Gpu, ReplayReproducesEveryWayOfReachingData) {
  has_project({{"traits.cu", source_text("tests/cli/data/traits.cu")}});
  const Finished finished = types(
      "kernhone optimize --build '$NVCC -arch=native -o app traits.cu' --check ./app -k regex:. "
      "--configurations 1 -- ./app");
  for (const std::string kernel :
       {"from_constant", "from_static", "by_value", "in_memory", "raise_to", "aliased"}) {
    EXPECT_THAT(finished.errors, ContainsRegex(kernel + ": [^;]* a launch; replay reproduces"));
  }
  std::set<int> instances;
  for (const Json& workload : workloads_of(*this, "raise_to")) {
    instances.insert(workload.at("instance").get<int>());
  }
  EXPECT_EQ(instances.size(), 2U);
  std::set<std::size_t> buffers;
  for (const Json& workload : workloads_of(*this, "aliased")) {
    buffers.insert(workload.at("allocations").size());
  }
  EXPECT_THAT(buffers, testing::ElementsAre(2, 3));
  EXPECT_EQ(workloads_of(*this, "in_memory").at(0).at("needs_addresses"), true);

  // A process gets the captured addresses nearly always, and the harness says to run it again if not.
  EXPECT_THAT(types("cd kernhone-run/kernels/in_memory && make -j4 && (make run || make run)").output,
              HasSubstr("it matches the application's output bit for bit"));
}

TEST_F(Gpu, EveryKindOfMemoryAndLaunchIsReplayedOrSkippedWithItsReason) {
  has_project({{"ways.cu", source_text("tests/cli/data/ways.cu")}});
  // Two processes at once, as under mpirun.
  const std::string errors = types(
                                 "kernhone optimize --build '$NVCC -arch=native -o app ways.cu' -k regex:. "
                                 "--configurations 1 -- sh -c './app & ./app && wait $!'")
                                 .errors;
  for (const std::string kernel :
       {"on_managed", "on_pinned", "on_async", "in_a_pool", "through_shared", "across_the_grid"}) {
    EXPECT_THAT(errors, ContainsRegex(kernel + ": [^;\n]* a launch; replay reproduces"));
  }
  for (const std::string kernel : {"in_a_graph", "in_a_node"}) {
    EXPECT_THAT(errors, ContainsRegex(kernel + ": [^;\n]* a launch\n"));
    EXPECT_THAT(file("kernhone-run/kernels/" + kernel + "/mep.json"), HasSubstr("inside its CUDA graph"));
  }
  EXPECT_THAT(errors, HasSubstr("from_a_texture: skipped: it uses texture or surface objects"));
}

TEST_F(Gpu, AProbeOnWhichTheOriginalRacesDoesNotCount) {
  const auto kernel = [](const std::string& row, const std::string& last) {
    return R"(__global__ void rows(int n, int end, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int k = 0; k < 4 && i < )" +
           last + R"(; k++) {
    __nanosleep(50000);
    y[)" + row +
           " * n + i] = x[i] + " + row + ";\n  }\n}\n";
  };
  has_project({{"app.cu", kernel("k", "end") + R"(int main() {
  const int n = 64000;
  float *x, *y;
  cudaMalloc(&x, n * sizeof(float));
  cudaMalloc(&y, 4 * n * sizeof(float));
  cudaMemset(x, 0x3f, n * sizeof(float));
  rows<<<n / 64, 64>>>(n, n, x, y);
  return cudaDeviceSynchronize();
})"},
               {"backwards.cu", kernel("(3 - k)", "end")},
               {"wrong.cu", kernel("k", "end / 2 * 2")}});
  types("kernhone extract -k rows -o mep --build '$NVCC -arch=native -o app app.cu' -- ./app");
  // The rows overlap where a probe makes `n` less than `end`.
  types("kernhone check mep backwards.cu");
  types("kernhone check mep wrong.cu", 1);
}

TEST_F(Gpu, AnApplicationThatCrashesOrLaunchesNothingIsExplained) {
  has_project({{"rows.cu", source_text("tests/cli/data/rows.cu")}});
  EXPECT_THAT(refused("kernhone optimize -- sh -c 'kill -SEGV $$'"), explains("was ended by signal 11"));
  EXPECT_THAT(refused("kernhone optimize -- ./absent"), explains("cannot run ./absent"));
  EXPECT_THAT(refused("kernhone optimize -- true"), explains("never loaded kernhone's recorder"));
  EXPECT_EQ(types("git status --short --ignored").output, "");
}

}  // namespace
}  // namespace kernhone
