#include <set>

#include "kernel/toolkit.hpp"
#include "support/json.hpp"
#include "support/text.hpp"
#include "tests/cli/user.hpp"
#include "tests/support/refusal.hpp"

namespace kernhone {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Gpu : public User {
 protected:
  void SetUp() override {
    const auto toolkit = find_toolkit();
    if (!toolkit || !contains(run({{kernhone_program(), "doctor"}}).output, "ok       device cuda")) {
      GTEST_SKIP() << "this needs an NVIDIA GPU and the CUDA Toolkit";
    }
    environment_ = {{"KERNHONE_DEVICE", "cuda"}, {"NVCC", toolkit->nvcc}};
  }

  Json workloads_of(const std::string& kernel) const {
    return json_file("kernhone-run/kernels/" + kernel + "/mep.json").at("workloads");
  }
};

TEST_F(Gpu, TheExampleEndsInVerifiedPatches) {
  FileTexts files = files_under(source_path("examples/heat"));
  std::erase_if(files, [](const auto& file) {
    return file.first == "app" || file.first.ends_with(".o") || file.first.starts_with("kernhone-run/");
  });
  has_project(files);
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
  has_project({{"traits.cu", read_file(source_path("tests/cli/data/traits.cu"))}});
  const Finished finished = types(
      "kernhone optimize --build '$NVCC -arch=native -o app traits.cu' --check ./app -k regex:. "
      "--configurations 1 -- ./app");
  for (const std::string kernel :
       {"from_constant", "from_static", "by_value", "in_memory", "raise_to", "aliased"}) {
    EXPECT_THAT(finished.errors, ContainsRegex(kernel + ": [^;]* a launch; replay reproduces"));
  }
  std::set<int> instances;
  for (const Json& workload : workloads_of("raise_to")) {
    instances.insert(workload.at("instance").get<int>());
  }
  EXPECT_EQ(instances.size(), 2U);
  std::set<std::size_t> buffers;
  for (const Json& workload : workloads_of("aliased")) {
    buffers.insert(workload.at("allocations").size());
  }
  EXPECT_THAT(buffers, testing::ElementsAre(2, 3));
  EXPECT_EQ(workloads_of("in_memory").at(0).at("needs_addresses"), true);

  // A process gets the captured addresses nearly always, and the harness says to run it again if not.
  EXPECT_THAT(types("cd kernhone-run/kernels/in_memory && make -j4 && (make run || make run)").output,
              HasSubstr("it matches the application's output bit for bit"));
}

TEST_F(Gpu, AnApplicationThatCrashesOrLaunchesNothingIsExplained) {
  has_project({{"rows.cu", read_file(source_path("tests/cli/data/rows.cu"))}});
  EXPECT_THAT(refused("kernhone optimize -- sh -c 'kill -SEGV $$'"), explains("was ended by signal 11"));
  EXPECT_THAT(refused("kernhone optimize -- ./absent"), explains("cannot run ./absent"));
  EXPECT_THAT(refused("kernhone optimize -- true"), explains("launched no CUDA kernel"));
  EXPECT_EQ(types("git status --short --ignored").output, "");
}

}  // namespace
}  // namespace kernhone
