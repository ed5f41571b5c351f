#include "extractor/opencl_sites.hpp"

#include <gmock/gmock.h>

#include "tests/support/folder.hpp"

namespace kernhone {
namespace {

// `before` and `inside` stand before a function that makes and launches `handle`, and at its start.
bool can_rewrite(const std::string& before, const std::string& inside, FileTexts others = {}) {
  const TempFolder folder;
  others["main.cpp"] =
      before + "\nvoid f() {\n" + inside +
      "\nhandle = clCreateKernel(program, \"scale\", 0);\nclSetKernelArg(handle, 0, 4, &n);\n"
      "clEnqueueNDRangeKernel(queue, handle, 1, 0, &size, 0, 0, 0, 0);\nclReleaseKernel(handle);\n}\n";
  for (const auto& [name, text] : others) {
    write_file(folder.path() / name, text);
  }
  return OpenClHosts(folder.path())
      .launches_of({.name = "scale", .file = "scale.cl"})
      .at(0)
      .syntax.has_value();
}

TEST(OpenClSites, AHandleWhoseSettersAreAllSeenIsRewritten) {
  EXPECT_TRUE(can_rewrite("", "cl_kernel handle; float a[2] = {};"));
  EXPECT_TRUE(
      can_rewrite("cl_kernel handle;", "", {{"other.c", "cl_kernel handle; void g(cl_kernel handle);"}}));
  EXPECT_TRUE(can_rewrite("static cl_kernel handle;", "", {{"a.h", "extern cl_kernel handle;"}}));
  EXPECT_TRUE(can_rewrite("", "cl_kernel handle;",
                          {{"a.h", "#define SET(handle) clSetKernelArg(handle, 0, 4, &n)\n"}}));
}

TEST(OpenClSites, AHandleThatOtherFilesReachIsLeft) {
  EXPECT_FALSE(can_rewrite("cl_kernel handle;", "", {{"a.h", "EXTERN cl_kernel handle;"}}));
  EXPECT_FALSE(can_rewrite("cl_kernel handle;", "", {{"a.h", "cl_kernel handle;"}}));
  EXPECT_FALSE(can_rewrite("namespace gpu { cl_kernel handle; }", "",
                           {{"a.h", "namespace gpu { extern cl_kernel handle; }"}}));
  EXPECT_FALSE(can_rewrite("namespace gpu { struct State { cl_kernel handle; }; }", ""));
  EXPECT_FALSE(
      can_rewrite("", "cl_kernel handle;", {{"a.h", "#define SET(n) clSetKernelArg(handle, 0, 4, &n)\n"}}));
}

TEST(OpenClSites, ALocalHandleThatOtherThreadsReachIsLeft) {
  EXPECT_FALSE(can_rewrite("", "static cl_kernel handle;"));
  EXPECT_FALSE(
      can_rewrite("", "cl_kernel handle; std::thread([&] { clSetKernelArg(handle, 1, 4, &n); }).join();"));
  EXPECT_FALSE(can_rewrite("", "cl_kernel handle;\n#pragma omp parallel\nclSetKernelArg(handle, 1, 4, &n);"));
}

}  // namespace
}  // namespace kernhone
