#pragma once

#include <gmock/gmock.h>

#include <string>

#include "support/json_fwd.hpp"
#include "support/process.hpp"
#include "tests/support/folder.hpp"

namespace kernhone {

// A file or folder of the repository. The environment's KERNHONE_SOURCE_DIR serves a binary that was moved.
fs::path source_path(const std::string& path);

std::string source_text(const std::string& path);

// One of examples/, without what a build or a run may have left there.
FileTexts example_files(const std::string& name = "heat");

// Someone at a shell in a project of their own, with a space in its path, and with settings, a pattern store
// and a cache that nobody else has.
class User : public testing::Test {
 public:
  fs::path home() const { return home_.path(); }
  fs::path root() const { return home() / "my project"; }
  std::string file(const std::string& path) const { return read_file(root() / path); }
  Json json_file(const std::string& path) const;

  // Writes the files and commits them.
  void has_project(const FileTexts& files);
  // In the root, with the program on PATH.
  Finished tries(const std::string& line) const;
  // The same, but the test fails unless the exit status is this one.
  Finished types(const std::string& line, int status = 0) const;
  // The message for bad input.
  std::string refused(const std::string& line) const;

 protected:
  // The stand-in for AMD's runtime, as a gfx906.
  void has_amd_gpu();

  std::map<std::string, std::string> environment_;

 private:
  TempFolder home_;
};

// The same, with a GPU in place of the emulator, and nvcc as $NVCC. The test is skipped without them.
class Gpu : public User {
 protected:
  void SetUp() override;
};

}  // namespace kernhone
