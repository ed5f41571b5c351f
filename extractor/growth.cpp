#include "extractor/growth.hpp"

#include "extractor/needs.hpp"

namespace kernhone {
namespace {

using llvm::dyn_cast;

bool is_narrow(clang::QualType type) {
  using Builtin = clang::BuiltinType;
  constexpr std::array kinds = {Builtin::Char_S, Builtin::Char_U, Builtin::SChar,
                                Builtin::UChar,  Builtin::Short,  Builtin::UShort};
  return std::ranges::any_of(kinds, [&](Builtin::Kind kind) { return type->isSpecificBuiltinType(kind); });
}

bool is_wide(clang::QualType type) {
  return type->isIntegerType() && !type->isBooleanType() && !type->isEnumeralType() && !is_narrow(type);
}

const clang::VarDecl* variable_in(const clang::Expr& expression) {
  const auto* reference = dyn_cast<clang::DeclRefExpr>(expression.IgnoreParenImpCasts());
  return reference != nullptr ? dyn_cast<clang::VarDecl>(reference->getDecl()) : nullptr;
}

// `blockIdx.x` and its like are properties, or plain members with some headers.
const clang::VarDecl* owner_of(const clang::Expr& expression) {
  if (const auto* pseudo = dyn_cast<clang::PseudoObjectExpr>(&expression)) {
    return owner_of(*pseudo->getSyntacticForm());
  }
  if (const auto* property = dyn_cast<clang::MSPropertyRefExpr>(&expression)) {
    const auto* opaque = dyn_cast<clang::OpaqueValueExpr>(property->getBaseExpr());
    return variable_in(opaque != nullptr ? *opaque->getSourceExpr() : *property->getBaseExpr());
  }
  const auto* member = dyn_cast<clang::MemberExpr>(&expression);
  return member != nullptr ? variable_in(*member->getBase()) : nullptr;
}

}  // namespace

std::optional<Use> Growth::store(const clang::VarDecl& variable, const clang::Expr& value) {
  if (!grows(value)) {
    return std::nullopt;
  }
  growing_.insert(&variable);
  // `unsigned char low = word` unpacks.
  const bool unpacks = variable_in(value) != nullptr && variable.getType()->isUnsignedIntegerType() &&
                       value.IgnoreParenImpCasts()->getType()->isUnsignedIntegerType();
  if (!is_narrow(variable.getType()) || unpacks) {
    return std::nullopt;
  }
  return Use{Use::Kind::borrowed,
             "it keeps a value that grows with the problem in a type narrower than `int`",
             "declare the variable as `int`, which takes the same register"};
}

std::optional<Use> Growth::assign(const clang::BinaryOperator& operation) {
  const clang::BinaryOperatorKind kind = operation.getOpcode();
  const bool stores = kind == clang::BO_Assign || kind == clang::BO_AddAssign ||
                      kind == clang::BO_SubAssign || kind == clang::BO_MulAssign;
  const clang::VarDecl* variable = stores ? variable_in(*operation.getLHS()) : nullptr;
  return variable != nullptr ? store(*variable, *operation.getRHS()) : std::nullopt;
}

std::optional<Use> Growth::count(const clang::ForStmt& loop) { return bound(loop.getCond()); }

std::optional<Use> Growth::bound(const clang::Expr* condition) {
  const auto* test =
      condition != nullptr ? dyn_cast<clang::BinaryOperator>(condition->IgnoreParenImpCasts()) : nullptr;
  if (test != nullptr && test->isLogicalOp()) {
    const std::optional<Use> left = bound(test->getLHS());
    return left ? left : bound(test->getRHS());
  }
  const clang::VarDecl* counter =
      test != nullptr && test->isComparisonOp() ? variable_in(*test->getLHS()) : nullptr;
  return counter != nullptr ? store(*counter, *test->getRHS()) : std::nullopt;
}

bool Growth::grows(const clang::Expr& expression) const {
  const clang::Expr* bare = expression.IgnoreParenImpCasts();
  if (!is_wide(bare->getType())) {
    return false;
  }
  if (const clang::VarDecl* variable = variable_in(*bare)) {
    return llvm::isa<clang::ParmVarDecl>(variable) || growing_.contains(variable);
  }
  if (const clang::VarDecl* owner = owner_of(*bare)) {
    return name_of(*owner) != "threadIdx" && name_of(*owner) != "blockDim";
  }
  if (const auto* operation = dyn_cast<clang::BinaryOperator>(bare)) {
    return result_grows(*operation);
  }
  if (const auto* call = dyn_cast<clang::CallExpr>(bare)) {
    return result_grows(*call);
  }
  if (const auto* choice = dyn_cast<clang::ConditionalOperator>(bare)) {
    return grows(*choice->getTrueExpr()) || grows(*choice->getFalseExpr());
  }
  if (const auto* cast = dyn_cast<clang::ExplicitCastExpr>(bare)) {
    return cast->getSubExprAsWritten()->getType()->isRealFloatingType() ||
           grows(*cast->getSubExprAsWritten());
  }
  if (const auto* unary = dyn_cast<clang::UnaryOperator>(bare)) {
    return unary->getOpcode() == clang::UO_Deref || grows(*unary->getSubExpr());
  }
  return llvm::isa<clang::ArraySubscriptExpr, clang::MemberExpr>(bare);
}

bool Growth::result_grows(const clang::BinaryOperator& operation) const {
  const bool left = grows(*operation.getLHS());
  const bool right = grows(*operation.getRHS());
  switch (operation.getOpcode()) {
    case clang::BO_And:
      return left && right;
    case clang::BO_Rem:
      return right;
    case clang::BO_Shr:
      return left && operation.getLHS()->getType()->isSignedIntegerType();
    default:
      return left || right;
  }
}

bool Growth::result_grows(const clang::CallExpr& call) const {
  const auto argument_grows = [&](const clang::Expr* argument) { return grows(*argument); };
  const clang::FunctionDecl* callee = call.getDirectCallee();
  if (callee == nullptr || name_of(*callee).starts_with("__")) {
    return false;
  }
  return name_of(*callee) == "min" ? std::ranges::all_of(call.arguments(), argument_grows)
                                   : std::ranges::any_of(call.arguments(), argument_grows);
}

}  // namespace kernhone
