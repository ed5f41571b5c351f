#pragma once

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>

#include <algorithm>
#include <map>

#include "extractor/opencl.hpp"
#include "kernel/body.hpp"

// A part of body.cpp. It has no source file of its own, as each one that includes Clang is slow to compile.
namespace kernhone {

inline bool is_builtin(const clang::ValueDecl& decl) {
  const std::string name = decl.getNameAsString();
  return decl.getDeclContext()->getRedeclContext()->isFileContext() &&
         (name == "threadIdx" || name == "blockIdx" || name == "blockDim" || name == "gridDim");
}

inline bool is_writable_handle(clang::QualType type) {
  return type->isPointerType() ||
         (type->isLValueReferenceType() && !type->getPointeeType().isConstQualified());
}

// Finds what code does besides computing a value, through all that it calls.
class Effects {
 public:
  using Effect = Node::Effect;

  explicit Effects(const clang::SourceManager& sources) : sources_(sources) {}

  Effect of(const clang::FunctionDecl* callee) {
    if (callee == nullptr) {
      return Effect::thread_position;
    }
    const auto [entry, fresh] = known_.try_emplace(callee, Effect::none);
    if (fresh) {
      entry->second = std::max(of_signature(*callee), of_definition(*callee));
    }
    return entry->second;
  }

  Effect of(const clang::Stmt* code) {
    if (code == nullptr) {
      return Effect::none;
    }
    Effect effect = of_itself(*code);
    for (const clang::Stmt* child : code->children()) {
      effect = std::max(effect, of(child));
    }
    return effect;
  }

 private:
  static Effect of_signature(const clang::FunctionDecl& callee) {
    const auto* method = clang::dyn_cast<clang::CXXMethodDecl>(&callee);
    const bool changes_object = method != nullptr && method->isInstance() && !method->isConst() &&
                                !clang::isa<clang::CXXConstructorDecl>(method);
    const bool handles = std::ranges::any_of(callee.parameters(), [](const clang::ParmVarDecl* each) {
      return is_writable_handle(each->getType());
    });
    return changes_object || handles ? Effect::memory : Effect::none;
  }

  Effect of_definition(const clang::FunctionDecl& callee) {
    const std::string name = callee.getQualifiedNameAsString();
    for (const char* prefix :
         {"__sync", "__shfl", "__ballot", "__any", "__all", "__activemask", "__match", "__reduce",
          "__threadfence", "clock", "cooperative_groups", "cub::", "nvcuda"}) {
      if (name.starts_with(prefix)) {
        return Effect::thread_position;
      }
    }
    if (is_collective_or_positional(callee)) {
      return Effect::thread_position;
    }
    // The maths library's bodies hold assembly and pointers, but what it does shows in its signatures.
    if (sources_.isInSystemHeader(callee.getLocation()) || callee.isImplicit() || callee.isDefaulted()) {
      return Effect::none;
    }
    Effect effect = callee.hasBody() ? of(callee.getBody()) : Effect::thread_position;
    if (const auto* constructor = clang::dyn_cast<clang::CXXConstructorDecl>(
            callee.getDefinition() ? callee.getDefinition() : &callee)) {
      for (const clang::CXXCtorInitializer* initialiser : constructor->inits()) {
        effect = std::max(effect, of(initialiser->getInit()));
      }
    }
    return effect;
  }

  Effect of_itself(const clang::Stmt& code) {
    if (const auto* call = clang::dyn_cast<clang::CallExpr>(&code)) {
      return of(call->getDirectCallee());
    }
    if (const auto* construction = clang::dyn_cast<clang::CXXConstructExpr>(&code)) {
      return of(construction->getConstructor());
    }
    if (clang::isa<clang::AsmStmt, clang::RecoveryExpr>(code)) {
      return Effect::thread_position;
    }
    if (const auto* use = clang::dyn_cast<clang::DeclRefExpr>(&code)) {
      const auto* variable = clang::dyn_cast<clang::VarDecl>(use->getDecl());
      if (variable != nullptr && (is_builtin(*variable) || variable->hasAttr<clang::CUDASharedAttr>())) {
        return Effect::thread_position;
      }
      if (variable != nullptr && variable->hasGlobalStorage() && !variable->getType().isConstQualified() &&
          !variable->hasAttr<clang::CUDAConstantAttr>()) {
        return Effect::memory;
      }
    }
    const auto* cast = clang::dyn_cast<clang::CastExpr>(&code);
    const bool reads_pointer = cast != nullptr && cast->getCastKind() == clang::CK_LValueToRValue &&
                               cast->getType()->isPointerType();
    return reads_pointer ? Effect::memory : Effect::none;
  }

  const clang::SourceManager& sources_;
  std::map<const clang::FunctionDecl*, Effect> known_;
};

}  // namespace kernhone
