#pragma once

#include <string>
#include <vector>

#include "kernel/kernel.hpp"
#include "support/files.hpp"

namespace kernhone {

// The CUDA and HIP entries of a compile_commands.json, given the file or its folder. Throws InputError.
std::vector<CompileCommand> read_compile_commands(const fs::path& folder_or_file);

// One command for each CUDA or HIP source that an invocation compiles, and none if it only links or
// preprocesses. Option files are read now, so `folder` must still hold them, or else `copy`, a copy of it.
std::vector<CompileCommand> commands_of_invocation(const fs::path& folder,
                                                   const std::vector<std::string>& words,
                                                   const fs::path& copy = {});

// For sources with no build: files, or folders to search for .cu, .hip and .cl files, from the current
// folder. A header that they would not find is looked for in the folders above them. Their first word is "",
// which stands for nvcc, "hipcc" or opencl_compiler. Throws InputError if a source does not exist.
std::vector<CompileCommand> bare_commands(const std::vector<std::string>& sources,
                                          const std::vector<std::string>& extra_args);

}  // namespace kernhone
