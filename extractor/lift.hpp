#pragma once

#include "extractor/closure.hpp"
#include "extractor/outline.hpp"

namespace kernhone {

// A lambda written as a named functor, which has its closure's layout, its body's text, and a member for each
// name that the body takes from the function around it.
struct Lifted {
  Closure closure;
  // Why that cannot be done, or "".
  std::string obstacle;
  // The struct. In a template it is a template too, and the same for all instantiations.
  std::string text;
  // As Item::scopes.
  std::vector<std::string> scopes;
  // In `text`.
  TextRange call;
  // What `text` was copied from. There are no parameters if they were printed instead.
  FileSpan body;
  std::optional<FileSpan> parameters;
  // What the rest of `text` names.
  std::vector<clang::QualType> types;
  std::vector<const clang::Decl*> usings;
  std::map<std::string, std::int64_t> constants;
  // The classes whose private members it may name, and the declaration that lets it.
  std::vector<const clang::CXXRecordDecl*> owners;
  std::string friendship;
};

Lifted lift(const Outline& outline, const clang::CXXMethodDecl& call, const std::string& name);

}  // namespace kernhone
