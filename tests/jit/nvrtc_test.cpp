// The back end hides NVRTC's refusals, by going on to nvcc at several times the cost.

#include <gtest/gtest.h>

#include "devices/cuda/compile.hpp"
#include "jit/program.hpp"
#include "tests/cli/user.hpp"

namespace kernhone::jit {
namespace {

class Nvrtc : public testing::Test {
 protected:
  void SetUp() override {
    if (!toolkit_) {
      GTEST_SKIP() << "this needs the CUDA Toolkit";
    }
  }

  const std::optional<Toolkit> toolkit_ = find_toolkit();
};

TEST_F(Nvrtc, TakesTheExamplesWithTheirLaunchPlans) {
  for (const std::string name : {"attention.cu", "rmsnorm.cu"}) {
    const Source source = read_source({source_path("examples/jit/" + name)});
    const Program program = program_of(source, source.reference(), {.backend = "cuda", .arch = 90});
    const Binary binary = compile_with_nvrtc(*toolkit_, program, 90).value();
    EXPECT_TRUE(binary.ok) << binary.log;
  }
}

TEST_F(Nvrtc, TakesTheHostClassesAroundAKernelWithTheirOwnLayout) {
  const std::string classes = R"(#include <string>
#include <sys/types.h>
#include <vector>
struct Host {
  explicit Host(const std::string& file);
  std::string name;
  std::vector<bool> flags;
  std::vector<Host> parts;
  uint last;
};
static_assert(sizeof(Host) == 104, "");
)";
  const auto compiles = [&](const std::string& value) {
    const Program program{classes + "__global__ void k(Host* host) { host->last = " + value + "; }", {"k"}};
    return compile_with_nvrtc(*toolkit_, program, 90).value().ok;
  };
  EXPECT_TRUE(compiles("1"));
  EXPECT_FALSE(compiles("host->parts.size()"));
  EXPECT_TRUE(compile_with_nvcc(*toolkit_, {classes}, 90).ok);
}

}  // namespace
}  // namespace kernhone::jit
