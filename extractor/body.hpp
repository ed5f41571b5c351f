#pragma once

#include "kernel/body.hpp"

namespace clang {
class ASTContext;
class FunctionDecl;
}  // namespace clang

namespace kernhone {

// For a kernel that is no template, the two declarations are the same.
Body describe_body(const clang::FunctionDecl& definition_as_written,
                   const clang::FunctionDecl& first_instance, clang::ASTContext& context);

}  // namespace kernhone
