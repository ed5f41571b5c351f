#pragma once

#include "extractor/needs.hpp"

namespace kernhone {

// A kernel's stand-alone source.
struct Slice {
  std::string source;
  // The kernel first, then the free device functions that the source defines, with their Unit::key_of.
  std::vector<Function> functions;
  std::vector<std::string> function_keys;
  // Instance::constants, but for the template parameters.
  std::map<std::string, std::int64_t> constants;
};

Slice slice_of(const Outline& outline, const clang::FunctionDecl& kernel, const Needs& needs);

}  // namespace kernhone
