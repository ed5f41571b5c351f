#pragma once

#include "extractor/parse.hpp"
#include "kernel/kernel.hpp"

namespace kernhone {

// Without parentheses, casts and `&`.
const clang::Expr& without_address(const clang::Expr& expression);

// The kernel that an expression names, or null. In a template it is known only if it has no overloads.
const clang::FunctionDecl* kernel_named_by(const clang::Expr& expression);

// The launch as it is written, in a macro's argument too, or else the use of the macro that makes it.
FileSpan span_of_launch(const Unit& unit, const clang::Expr& launch);

// A call of cudaLaunchKernel whose array of arguments starts out with their addresses.
struct ListedLaunch {
  const clang::FunctionDecl* kernel = nullptr;
  // One for each of the kernel's parameters, to an object of its type.
  std::vector<const clang::Expr*> addresses;
};
std::optional<ListedLaunch> listed_launch(const clang::CallExpr& call);

struct Rewritable {
  std::optional<LaunchSyntax> syntax;
  // Why there is none.
  std::string obstacle;
};
Rewritable syntax_of(const Unit& unit, const clang::CUDAKernelCallExpr& call);
// For a call of one of the cudaLaunch functions, which has this name.
Rewritable syntax_of(const Unit& unit, const clang::CallExpr& call, const std::string& name);

}  // namespace kernhone
