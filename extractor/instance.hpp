#pragma once

#include "extractor/closure.hpp"
#include "extractor/reach.hpp"

namespace kernhone {

// The compiled forms of a kernel's definition in this translation unit.
std::vector<const clang::FunctionDecl*> instances_of(const clang::FunctionDecl& kernel);

// Whether its template arguments can be written at global scope, which a lambda's type cannot.
bool can_be_named(const clang::FunctionDecl& instance, const clang::CXXRecordDecl* lifted = nullptr);
bool can_be_named(clang::QualType type);

std::string signature_of(const clang::FunctionDecl& instance);

// Its constants are only the template parameters. A closure is described as the functor that stands for it.
Instance describe_instance(const clang::FunctionDecl& instance, const Reach& reach,
                           const Closure& closure = {});

// Types and names are printed so as to be valid at global scope.
std::string global_name(const clang::NamedDecl& declaration);
clang::PrintingPolicy global_policy(const clang::ASTContext& context);

}  // namespace kernhone
