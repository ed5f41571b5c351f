#pragma once

#include "extractor/outline.hpp"
#include "extractor/reach.hpp"

namespace kernhone {

// The lambdas, and the classes with an `operator()`, among an instance's template arguments. One that is a
// template of another only wraps it, and is left out.
std::vector<const clang::CXXRecordDecl*> functor_types(const clang::FunctionDecl& instance);

// The `operator()` that does an instance's work, or null. A class counts only if that returns nothing: around
// one that computes a value, as in a reduction, it is the kernel that is worth changing.
const clang::CXXMethodDecl* functor_of(const Unit& unit, const clang::FunctionDecl& instance,
                                       const Reach& reach);

// Where the parts of an `operator()` are written, also in a macro's argument. Empty if a macro makes them.
std::optional<FileSpan> body_span(const Unit& unit, const clang::FunctionDecl& call);
std::optional<FileSpan> parameters_span(const Unit& unit, const clang::FunctionDecl& call);

// Unit::key_of, but lambdas have one key exactly where they have one text.
std::string function_key(const Unit& unit, const clang::FunctionDecl& function);

// The keys of each `operator()` that host code can come to call, other than by a launch.
std::set<std::string> operators_called_on_host(const Outline& outline);

// The function in which a lambda is written, past any lambdas around it. Null if there is none.
const clang::FunctionDecl* function_around(const clang::CXXRecordDecl& closure);

// Counts the device lambdas of that function from 1, so that edits elsewhere leave it as it is.
int lambda_number(const Unit& unit, const clang::CXXMethodDecl& call);

}  // namespace kernhone
