#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kernel/kernel.hpp"
#include "support/files.hpp"

namespace kernhone {

// What a command line of nvcc, hipcc or Clang says, in terms of none. Paths are absolute.
struct CompileOptions {
  struct Source {
    std::size_t word = 0;
    // Or HIP.
    bool is_cuda = false;
  };
  std::vector<Source> sources;
  // False if it only preprocesses, lists dependencies or prints something.
  bool compiles = true;
  // "-DN=4" and "-UN", in order.
  std::vector<std::string> macros;
  std::vector<std::string> include_folders;
  std::vector<std::string> system_folders;
  std::vector<std::string> forced_includes;
  // The newest architecture named, as 90 for sm_90, or 0.
  int arch = 0;
  // The last AMD architecture named, as "gfx90a", or "".
  std::string amd_target;
  bool relocatable = false;
  bool by_clang = false;
  // What -ccbin names, or "".
  std::string host_compiler;
  Flags flags;
};

// `words` starts with the compiler, and its option files have been read.
CompileOptions read_options(const fs::path& folder, const std::vector<std::string>& words);

}  // namespace kernhone
