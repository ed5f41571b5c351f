#pragma once

#include "extractor/parse.hpp"
#include "extractor/usage.hpp"

namespace kernhone {

// The line in variant.cu, or 0 if the location is not in the variant.
int variant_line(const Unit& unit, clang::SourceLocation location);

// What the variant's declarations are, and all that the code in them does.
struct Examined {
  std::vector<Use> uses;
  // Where each declaration's name is.
  std::set<clang::SourceLocation> names;
};
Examined examine_variant(const Unit& unit, const Subject& subject);

// With `as_text`, types count wherever they are named, and not only where a value has them.
std::vector<Use> uses_in(const Unit& unit, const clang::FunctionDecl& function, bool as_text);

}  // namespace kernhone
