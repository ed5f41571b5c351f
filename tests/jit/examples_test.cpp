#include "devices/cuda/backend.hpp"
#include "devices/hip/compile.hpp"
#include "jit/program.hpp"
#include "kernel/toolkit.hpp"
#include "support/text.hpp"
#include "tests/cli/user.hpp"

namespace kernhone::jit {
namespace {

using testing::HasSubstr;
using testing::Not;

Program example(const std::string& name, Config config, const DeviceInfo& device) {
  const Source source = read_source({source_path("examples/jit/" + name)});
  config.merge(default_config(source.variant));
  return program_of(source, config, device);
}

TEST(JitExamples, CompileForGfx90a) {
  if (!find_hipcc()) {
    GTEST_SKIP() << "this needs hipcc";
  }
  for (const char* name : {"attention.cu", "rmsnorm.cu"}) {
    const Binary binary = compile_with_hiprtc(example(name, {}, {.backend = "hip"}), "gfx90a").value();
    EXPECT_TRUE(binary.ok) << binary.log;
  }
}

TEST(JitExamples, CompileForHopperWithoutSpillsOrSerialisedProducts) {
  if (!find_toolkit() || cuda_backend().compile == nullptr) {
    GTEST_SKIP() << "this needs the CUDA Toolkit";
  }
  const DeviceInfo device{.backend = "cuda", .arch = 90};
  for (const Program& program :
       {example("rmsnorm.cu", {{"WIDTH", 8}, {"STREAMING", 3}}, device), example("attention.cu", {}, device),
        example("attention.cu", {{"HOPPER", 1}, {"WARPS", 8}, {"KEYS", 128}, {"OVERLAP", 2}}, device)}) {
    const Binary binary = cuda_backend().compile(program, device, Compiler::quickest);
    EXPECT_TRUE(binary.ok) << binary.log;
    EXPECT_EQ(binary.spilled_bytes, 0);
    EXPECT_THAT(binary.log, Not(HasSubstr("Performance Loss")));
  }
}

class JitUser : public User {
 protected:
  const fs::path build_ = kernhone_program().parent_path().parent_path();
};

TEST_F(JitUser, TheExamplesAreRightOnTheStandInForAmd) {
  if (!find_hipcc() || !fs::exists(build_ / "stand-in")) {
    GTEST_SKIP() << "this needs hipcc and HIP's headers";
  }
  has_project(example_files("jit"));
  has_amd_gpu();
  const Finished tuned = types("jit_check rmsnorm.cu 3 1000 3");
  EXPECT_THAT(tuned.output, HasSubstr("right: "));
  EXPECT_EQ(tuned.errors, "rmsnorm: tuning for rows=3, columns=1000\n");
  EXPECT_EQ(types("REAL_HIPCC=false jit_check rmsnorm.cu 3 1000").errors, "");
  EXPECT_THAT(types("jit_check attention.cu 1 35 0").output, HasSubstr("right: "));
}

constexpr const char* program = R"(#include <kernhone/jit.hpp>
#include <cstdio>
int main() {
  try {
    kernhone::jit::Kernel("missing.cu");
  } catch (const kernhone::jit::Error& error) {
    std::puts(error.what());
  }
})";

std::string lists(const std::string& finding) {
  return "cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\n" + finding +
         "\nadd_executable(app app.cpp)\ntarget_link_libraries(app PRIVATE kernhone::jit)\n";
}

TEST_F(JitUser, AnInstallationIsFoundByCMake) {
  has_project({{"app.cpp", program}, {"CMakeLists.txt", lists("find_package(kernhone 0.1 REQUIRED)")}});
  types(shell_line({KERNHONE_CMAKE, "--install", build_, "--prefix", home() / "prefix"}));
  types(shell_line({KERNHONE_CMAKE, "-B", "build", "-DCMAKE_PREFIX_PATH=" + (home() / "prefix").string()}));
  EXPECT_THAT(types("make -C build && build/app").output, HasSubstr("missing.cu: cannot read it"));
  EXPECT_TRUE(fs::exists(home() / "prefix/bin/kernhone-jit"));
}

// Building it would take as long as the library's own build.
TEST_F(JitUser, FetchContentNeedsNeitherClangNorAModelClient) {
  has_project(
      {{"app.cpp", program},
       {"CMakeLists.txt", lists("include(FetchContent)\nFetchContent_Declare(kernhone SOURCE_DIR \"" +
                                source_path("").string() + "\")\nFetchContent_MakeAvailable(kernhone)")}});
  types(shell_line({KERNHONE_CMAKE, "-B", "build"}));
  EXPECT_THAT(file("build/CMakeCache.txt"), Not(testing::ContainsRegex("CLANG_PREFIX|CURL|SQLite|Boost")));
}

}  // namespace
}  // namespace kernhone::jit
