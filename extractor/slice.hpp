#pragma once

#include "extractor/needs.hpp"

namespace kernhone {

// A kernel's stand-alone source.
struct Slice {
  std::string source;
  // The kernel first, then the `operator()` if there is one, then the free device functions that the source
  // defines, with their keys.
  std::vector<Function> functions;
  std::vector<std::string> function_keys;
  // Instance::constants, but for the template parameters.
  std::map<std::string, std::int64_t> constants;
};

// `call` is the `operator()` of the lambda or functor that the kernel is given, and `functor` its type's
// name.
Slice slice_of(const Outline& outline, const clang::FunctionDecl& kernel, const Needs& needs,
               const clang::CXXMethodDecl* call = nullptr, const std::string& functor = "");

}  // namespace kernhone
