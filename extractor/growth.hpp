#pragma once

#include "extractor/clang.hpp"
#include "extractor/uses.hpp"

namespace kernhone {

// Finds `char` and `short` variables that are given a value which grows with the problem: an index, a size or
// a count. They are right at every size that is small enough to emulate, so no run would show the overflow.
// Statements must come in the order of the source.
class Growth {
 public:
  std::optional<Use> store(const clang::VarDecl& variable, const clang::Expr& value);
  std::optional<Use> assign(const clang::BinaryOperator& operation);
  // A loop's counter grows with its bound.
  std::optional<Use> count(const clang::ForStmt& loop);

 private:
  std::optional<Use> bound(const clang::Expr* condition);
  bool grows(const clang::Expr& expression) const;
  bool result_grows(const clang::BinaryOperator& operation) const;
  bool result_grows(const clang::CallExpr& call) const;

  std::set<const clang::ValueDecl*> growing_;
};

}  // namespace kernhone
