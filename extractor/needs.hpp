#pragma once

#include "extractor/lift.hpp"
#include "extractor/outline.hpp"
#include "extractor/reach.hpp"

namespace kernhone {

// What a kernel's stand-alone source must hold.
struct Needs {
  // Each with the changes to its text, in its file's offsets: bodies of host functions are dropped, as they
  // would bring in the rest of the application, and files included inside it are written out.
  std::map<const Item*, std::vector<Edit>> items;
  std::vector<Macro> macros;
  // Macros that go before the headers because those test them, such as NDEBUG.
  std::vector<Macro> settings;
  // With their brackets or quotes.
  std::vector<std::string> headers;
  std::vector<std::string> include_folders;
  bool packs = false;
  // Null unless the kernel is given a lambda.
  const Lifted* lambda = nullptr;
  // The unqualified names of the device functions that it calls and that this translation unit only declares.
  std::set<std::string> undefined;
};

// `reached` holds what the instances reach, which the kernel's text alone does not tell. `lambdas` are the
// instantiations of the one lambda that they are given, if any; the result points to the first.
Needs needs_of(const Outline& outline, const clang::FunctionDecl& kernel,
               const std::vector<const clang::FunctionDecl*>& instances,
               const std::vector<const clang::NamedDecl*>& reached, const std::vector<Lifted>& lambdas = {});

// The #include that gives a system header's declaration or macro, or "" if CUDA compilers give it unasked.
std::string header_of(const Unit& unit, const clang::NamedDecl& declaration, bool qualified);
std::string header_of(const Unit& unit, const Macro& macro);

// Whether the C library's <math.h> declares it.
bool is_maths_function(std::string_view name);

// The directives through which a file came in, innermost first, up to the one in the project.
std::vector<const Trace::Inclusion*> inclusions_of(const Unit& unit, clang::FileID file);

}  // namespace kernhone
