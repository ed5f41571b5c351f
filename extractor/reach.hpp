#pragma once

#include "extractor/parse.hpp"
#include "kernel/kernel.hpp"

namespace kernhone {

// Calls `refer` for every declaration that the visited code names or uses.
class ReferenceVisitor : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  // `qualified` is false only where it is known that no namespace was written.
  virtual void refer(const clang::NamedDecl& declaration, bool qualified) = 0;

  bool VisitDeclRefExpr(const clang::DeclRefExpr* reference) override;
  bool VisitAttributedStmt(const clang::AttributedStmt* statement) override;
  bool VisitMemberExpr(const clang::MemberExpr* member) override;
  bool VisitOverloadExpr(const clang::OverloadExpr* overloads) override;
  bool VisitCXXConstructExpr(const clang::CXXConstructExpr* construction) override;
  bool VisitCXXMethodDecl(const clang::CXXMethodDecl* method) override;
  bool VisitUsingDecl(const clang::UsingDecl* declaration) override;
  bool VisitNamespaceAliasDecl(const clang::NamespaceAliasDecl* alias) override;
  bool VisitTagType(const clang::TagType* type) override;
  bool VisitTypedefType(const clang::TypedefType* type) override;
  bool VisitUsingType(const clang::UsingType* type) override;
  bool VisitConceptReference(const clang::ConceptReference* reference) override;
  bool TraverseTemplateName(clang::TemplateName name) override;
};

// All that running a function can involve, followed through instantiations and libraries.
struct Reach {
  // The project's, each once, in the order they were met.
  std::vector<const clang::NamedDecl*> declarations;
  Features features;
};

Reach reach_of(const Unit& unit, const clang::FunctionDecl& function);

}  // namespace kernhone
