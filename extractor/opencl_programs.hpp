#pragma once

#include "extractor/opencl_sites.hpp"

namespace kernhone {

// How an application built one of its kernels, as its recorder saw it.
struct OpenClBuild {
  std::string kernel;
  std::string source;
  std::string options;
  // Where the application was running.
  fs::path folder;
};

// Traces the source back to a .cl file or a string literal under `root`. Nothing if the project holds no part
// of it as it is.
std::optional<CompileCommand> opencl_command(const fs::path& root, const OpenClHosts& hosts,
                                             const OpenClBuild& build);

}  // namespace kernhone
