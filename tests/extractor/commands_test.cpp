#include "extractor/commands.hpp"

#include <gmock/gmock.h>

#include "extractor/options.hpp"
#include "support/error.hpp"
#include "support/shell.hpp"

namespace kernhone {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using Words = std::vector<std::string>;

Words files_of(std::string_view line) {
  Words files;
  for (const CompileCommand& command : commands_of_invocation("/p/build", split_words(line))) {
    files.push_back(command.file);
  }
  return files;
}

CompileOptions options_of(std::string_view line, const fs::path& folder = "/p/build") {
  return read_options(folder, commands_of_invocation(folder, split_words(line)).at(0).words);
}

TEST(Commands, FindsEachCudaSource) {
  EXPECT_THAT(files_of("nvcc -o app ../a.cu 'my dir/b.cu' c.cpp d.o"),
              ElementsAre("/p/a.cu", "/p/build/my dir/b.cu"));
  EXPECT_THAT(files_of("nvcc -c a.cpp -x cu"), ElementsAre("/p/build/a.cpp"));
  EXPECT_THAT(files_of("nvcc --x=cu -c a.cc -o b.cu"), ElementsAre("/p/build/a.cc"));
  EXPECT_THAT(files_of("clang++ a.cpp -x cuda b.cpp -xc++ c.cu"), ElementsAre("/p/build/b.cpp"));
  EXPECT_THAT(files_of("/k/bin/nvcc_wrapper -c a.cpp"), ElementsAre("/p/build/a.cpp"));
  EXPECT_THAT(files_of("mpicxx -arch=sm_80 -c a.cpp"), ElementsAre("/p/build/a.cpp"));
}

TEST(Commands, IgnoresWhatCompilesNoCuda) {
  for (const char* line :
       {"nvcc a.o b.o -o app", "nvcc -dlink a.o", "nvcc -M a.cu", "nvcc -E a.cu", "nvcc --version",
        "g++ -c a.cpp @gone.rsp", "nvcc @gone.rsp -o app", "nvcc -c a.cpp", "ccache", ""}) {
    EXPECT_THAT(files_of(line), IsEmpty()) << line;
  }
}

TEST(Commands, KeepsOneSourceInEachCommand) {
  EXPECT_THAT(commands_of_invocation("/p", {"nvcc", "a.cu", "-O2", "b.cu"}).at(1).words,
              ElementsAre("nvcc", "-O2", "b.cu"));
}

TEST(Commands, LooksThroughLaunchers) {
  EXPECT_EQ(options_of("ccache /opt/cuda/bin/nvcc -c a.cu").flags.compiler, "/opt/cuda/bin/nvcc");
  EXPECT_EQ(options_of("cmake -E env A=/x/nvcc sccache nvcc -c a.cu").flags.compiler, "nvcc");
  EXPECT_EQ(options_of("ccache mpicxx -c a.cu").flags.compiler, "mpicxx");
  EXPECT_EQ(options_of("../tools/nvcc -ccbin clang++ -c a.cu").flags.compiler, "/p/tools/nvcc");
}

TEST(Commands, ReadsMacrosAndFolders) {
  EXPECT_THAT(
      options_of(
          R"(nvcc a.cu -DA=1,B -D C -DS=\"x,y\" '-DL=1\,2' -UD --define-macro=E -Xcompiler '-DF -O2,-DG')")
          .macros,
      ElementsAre("-DA=1", "-DB", "-DC", "-DS=\"x,y\"", "-DL=1,2", "-UD", "-DE", "-DF", "-DG"));
  EXPECT_THAT(options_of("clang++ a.cu -DL=1,2").macros, ElementsAre("-DL=1,2"));
  const CompileOptions options = options_of("nvcc a.cu -I../inc,/abs -I 'a b' -isystem=/s -isystem /t");
  EXPECT_THAT(options.include_folders, ElementsAre("/p/inc", "/abs", "/p/build/a b"));
  EXPECT_THAT(options.system_folders, ElementsAre("/s", "/t"));
}

TEST(Commands, KeepsWhatChangesDeviceCode) {
  const CompileOptions options = options_of(
      "nvcc -forward-unknown-to-host-compiler -O3 -std=c++20 -use_fast_math -fmad=true -fmad false "
      "-maxrregcount 64 "
      "-gencode arch=compute_80,code=sm_80 '--generate-code=arch=compute_90a,code=[compute_90a,sm_90a]' "
      "-rdc=true "
      "-Xptxas -v,-dlcm=cg -Xcompiler -ffast-math,-G -lineinfo -c a.cu");
  EXPECT_THAT(options.flags.options, ElementsAre("--use_fast_math", "--fmad=false", "--maxrregcount=64",
                                                 "--ptxas-options=-dlcm=cg"));
  EXPECT_EQ(options.flags.standard, "c++20");
  EXPECT_EQ(options.arch, 90);
  EXPECT_TRUE(options.relocatable);
  EXPECT_THAT(options_of("nvcc -ccbin=../g++-12 -allow-unsupported-compiler -G -dopt on a.cu").flags.options,
              ElementsAre("--compiler-bindir=/p/g++-12", "--allow-unsupported-compiler", "--device-debug",
                          "--dopt=on"));
  EXPECT_THAT(options_of("nvcc -ffast-math a.cu").flags.options, IsEmpty());
  EXPECT_THAT(options_of("clang++ -ffp-contract=off a.cu").flags.options, ElementsAre("--fmad=false"));
}

TEST(Commands, ReadsOptionFiles) {
  const TempFolder folder;
  write_file(folder.path() / "a.rsp", "-DA \"-DB=x y\"\r\n@b.rsp");
  write_file(folder.path() / "b.rsp", "-DC");
  write_file(folder.path() / "loop.rsp", "@loop.rsp");
  EXPECT_THAT(options_of("nvcc --options-file a.rsp a.cu", folder.path()).macros,
              ElementsAre("-DA", "-DB=x y", "-DC"));
  EXPECT_THAT([&] { options_of("nvcc @loop.rsp a.cu", folder.path()); },
              ThrowsMessage<InputError>(HasSubstr("includes itself")));
  EXPECT_THAT([&] { options_of("nvcc @gone.rsp a.cu", folder.path()); },
              ThrowsMessage<InputError>(HasSubstr("gone.rsp")));
}

TEST(Commands, ReadsADatabase) {
  const TempFolder folder;
  const auto read = [&] { return read_compile_commands(folder.path()); };
  EXPECT_THAT(read, ThrowsMessage<InputError>(HasSubstr("CMAKE_EXPORT_COMPILE_COMMANDS")));
  write_file(folder.path() / "compile_commands.json", R"([
    {"directory": "/p", "file": "a b.cu", "command": "nvcc -c \"a b.cu\" c.cu"},
    {"directory": "/p", "file": "/p/c.cu", "arguments": ["nvcc", "-c", "a b.cu", "c.cu"]},
    {"directory": "/p", "file": "d.cpp", "command": "g++ -c d.cpp"}])");
  EXPECT_THAT(read(), ElementsAre(testing::Field(&CompileCommand::file, "/p/a b.cu"),
                                  testing::Field(&CompileCommand::file, "/p/c.cu")));
  for (const char* broken : {"[{", "{}", "[1]", R"([{"file": "a.cu"}])"}) {
    write_file(folder.path() / "compile_commands.json", broken);
    EXPECT_THAT(read, ThrowsMessage<InputError>(HasSubstr("not a compilation database"))) << broken;
  }
}

TEST(Commands, RefusesAMissingSource) {
  EXPECT_THAT([] { bare_commands({"no such.cu"}, {}); }, ThrowsMessage<InputError>(HasSubstr("no such.cu")));
}

}  // namespace
}  // namespace kernhone
