#include <gmock/gmock.h>

#include "kernel/toolkit.hpp"
#include "support/process.hpp"
#include "tests/extractor/fixture.hpp"
#include "tests/support/folder.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Words = std::vector<std::string>;

const FileTexts separate = {{"maths.h",
                             "#pragma once\nstruct Cell { float x; };\nextern __constant__ float gain;\n"
                             "__device__ float weigh(Cell c);\n__device__ float bias();\n"},
                            {"kernel.cu",
                             "#include \"maths.h\"\n#ifndef STEP\n#define STEP 2\n#endif\n"
                             "__global__ void k(Cell* c) { c[STEP].x = weigh(*c) * gain; }\n"},
                            {"weigh.cu",
                             "#include \"maths.h\"\n#define STEP 7\n__constant__ float gain;\n"
                             "__device__ float weigh(Cell c) { return c.x * STEP + bias() * gain; }\n"},
                            {"bias.cu", "#include \"maths.h\"\n__device__ float bias() { return 0.5f; }\n"},
                            {"unrelated.cu", "#include \"maths.h\"\nthis would give a warning"}};

Extraction extract_named(const FileTexts& files, const Words& names, const Words& flags = {}) {
  const NoToolkit no_toolkit;
  const TempFolder folder;
  write_files(folder.path(), files);
  return extract_kernels(folder.path(), bare_commands({folder.path()}, flags), names);
}

TEST(Units, BringsInHelpersThatOtherFilesDefine) {
  const Extraction extraction = extract_named(separate, {"k"}, {"-rdc=true"});
  EXPECT_THAT(extraction.warnings, IsEmpty());
  const Kernel& kernel = extraction.kernels.at(0);
  EXPECT_THAT(kernel.source, AllOf(HasSubstr("return 0.5f;"), HasSubstr("#define STEP 7\n"),
                                   HasSubstr("#undef STEP\n#define STEP 2\n")));
  ASSERT_EQ(kernel.functions.size(), 3U);
  EXPECT_TRUE(kernel.functions[1].shared && kernel.functions[2].shared);
  EXPECT_EQ(kernel.instances.at(0).globals.size(), 1U);
  if (const auto toolkit = find_toolkit()) {
    const TempFolder folder;
    write_file(folder.path() / "alone.cu", kernel.source);
    const Finished built = run({.words = {toolkit->nvcc, "-cubin", "alone.cu"}, .folder = folder.path()});
    EXPECT_TRUE(built.ok()) << built.errors << kernel.source;
  }
}

TEST(Units, JoinsNoFilesThatGiveOneNameTwoMeanings) {
  const Extraction extraction = extract_named(
      {{"a.cu", "static const int n = 1;\n__device__ int f();\n__global__ void k(int* a) { a[n] = f(); }"},
       {"b.cu", "static const int n = 2;\n__device__ int f() { return n; }"}},
      {"k"}, {"-rdc=true"});
  EXPECT_THAT(extraction.warnings, ElementsAre(AllOf(HasSubstr("k calls f"), HasSubstr("compile alone"))));
  EXPECT_THAT(extraction.kernels.at(0).source, Not(HasSubstr("n = 2")));
}

TEST(Units, AHelperIsSharedIfAFileThatWasNotParsedCouldCallIt) {
  const Extraction extraction =
      extract_named({{"common.h", "inline __device__ int common() { return 1; }"},
                     {"a.cu",
                      "#include \"common.h\"\n__device__ int own() { return 2; }\n"
                      "__global__ void k(int* a) { *a = common() + own(); }"},
                     {"b.cu", "#include \"common.h\"\n__global__ void other(int* a) { *a = common(); }"}},
                    {"k"});
  EXPECT_THAT(extraction.kernels.at(0).functions,
              ElementsAre(testing::Field(&Function::name, "k"), testing::Field(&Function::shared, true),
                          testing::Field(&Function::shared, false)));
}

TEST(Units, BareSourcesFindTheirHeadersInTheFoldersAbove) {
  const Extraction extraction =
      extract_files({{"src/force/k.cu",
                      "#include <near.h>\n#include \"tools/far.h\"\n#include <math.h>\n"
                      "__global__ void k(int* a) { *a = NEAR + FAR + TOP; }"},
                     {"src/force/near.h", "#define NEAR 1"},
                     {"src/tools/far.h", "#include \"top.h\"\n#define FAR 2"},
                     {"include/top.h", "#define TOP 3"},
                     {"math.h", "#error this is not the C library's"}});
  EXPECT_THAT(extraction.warnings, IsEmpty());
  EXPECT_THAT(extraction.kernels.at(0).source, HasSubstr("#define TOP 3"));
}

class Listing : public testing::Test {
 protected:
  Listing() {
    write_files(root_,
                {{"a.cu", "#include <name.h>\n__global__ void NAME() {}\nvoid f() { NAME<<<1, 1>>>(); }"},
                 {"second/name.h", "#ifndef NAME\n#define NAME one\n#endif"}});
  }

  std::string list(const std::string& flag = "-O2") const {
    const Words flags = {"-I" + (root_ / "first").string(), "-I" + (root_ / "second").string(), flag};
    const Kernel kernel = list_kernels(root_, bare_commands({root_}, flags), cache_).kernels.at(0);
    return kernel.id + ":" + std::to_string(kernel.launches.at(0).range.line);
  }

  fs::path entry() const { return *fs::directory_iterator(cache_); }

  const NoToolkit no_toolkit_;
  const TempFolder folder_;
  const fs::path root_ = folder_.path() / "my app";
  const fs::path cache_ = folder_.path() / "cache";
};

TEST_F(Listing, TheSecondComesFromTheCacheUnlessThatIsDamaged) {
  EXPECT_EQ(list(), "one:3");
  // Storing it again would put another file in its place.
  const fs::path first = folder_.path() / "entry";
  fs::create_hard_link(entry(), first);
  EXPECT_EQ(list(), "one:3");
  EXPECT_TRUE(fs::equivalent(entry(), first));
  for (const std::size_t size : {100, 3}) {
    fs::resize_file(entry(), size);
    EXPECT_EQ(list(), "one:3");
    EXPECT_GT(fs::file_size(entry()), size);
  }
}

TEST_F(Listing, FollowsSourcesHeadersAndFlags) {
  EXPECT_EQ(list(), "one:3");
  EXPECT_EQ(list("-DNAME=flagged"), "flagged:3");
  write_file(root_ / "a.cu", "\n" + read_file(root_ / "a.cu"));
  EXPECT_EQ(list(), "one:4");
  const fs::file_time_type time = fs::last_write_time(root_ / "second/name.h");
  write_file(root_ / "second/name.h", "#ifndef NAME\n#define NAME two\n#endif");
  fs::last_write_time(root_ / "second/name.h", time);
  EXPECT_EQ(list(), "two:4");
  write_file(root_ / "first/other.h", "");
  EXPECT_EQ(list(), "two:4");
  write_file(root_ / "first/name.h", "#define NAME nearer");
  EXPECT_EQ(list(), "nearer:4");
}

TEST_F(Listing, NeedsNoCacheThatCanBeWritten) {
  write_file(cache_, "a file");
  EXPECT_EQ(list(), "one:3");
}

}  // namespace
}  // namespace kernhone
