#include "extractor/closure.hpp"

namespace kernhone {
namespace {

using llvm::dyn_cast;

// For `[=]`, nvcc captures each variable where the body first names it, a constant too, unless the language
// demands a constant there or evaluates nothing. Clang leaves out constants, and has an order of its own.
class CaptureFinder : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  explicit CaptureFinder(const clang::CXXMethodDecl& call) : call_(call) {}

  // Null is `this`.
  std::vector<const clang::ValueDecl*> named;

  bool VisitDeclRefExpr(const clang::DeclRefExpr* reference) override {
    const clang::ValueDecl* declaration = reference->getDecl();
    const clang::VarDecl* variable = llvm::isa<clang::VarDecl, clang::BindingDecl>(declaration)
                                         ? declaration->getPotentiallyDecomposedVarDecl()
                                         : nullptr;
    if (variable != nullptr && variable->hasLocalStorage() && !call_.Encloses(variable->getDeclContext())) {
      named.push_back(declaration);
    }
    return true;
  }

  bool VisitCXXThisExpr(const clang::CXXThisExpr*) override {
    named.push_back(nullptr);
    return true;
  }

  bool TraverseStmt(const clang::Stmt* statement) override {
    if (const auto* inner = llvm::dyn_cast_or_null<clang::LambdaExpr>(statement);
        inner != nullptr && inner->getCaptureDefault() == clang::LCD_None) {
      return std::ranges::all_of(inner->capture_inits(),
                                 [&](const clang::Expr* value) { return TraverseStmt(value); });
    }
    return llvm::isa_and_nonnull<clang::ConstantExpr, clang::UnaryExprOrTypeTraitExpr,
                                 clang::CXXNoexceptExpr>(statement) ||
           clang::ConstDynamicRecursiveASTVisitor::TraverseStmt(statement);
  }

  bool TraverseDecl(const clang::Decl* declaration) override {
    const auto* variable = llvm::dyn_cast_or_null<clang::VarDecl>(declaration);
    return variable == nullptr || variable->isConstexpr() || TraverseStmt(variable->getInit());
  }

  bool TraverseTypeLoc(clang::TypeLoc, bool) override { return true; }
  bool TraverseTemplateArgumentLoc(const clang::TemplateArgumentLoc&) override { return true; }

 private:
  const clang::CXXMethodDecl& call_;
};

const clang::ValueDecl* captured_by(const clang::LambdaCapture& capture) {
  return capture.capturesVariable() ? capture.getCapturedVar() : nullptr;
}

std::vector<const clang::ValueDecl*> captures_in_order(const Unit& unit, const clang::CXXRecordDecl& record) {
  std::vector<const clang::ValueDecl*> all;
  for (const clang::LambdaCapture& capture : record.captures()) {
    if (capture.isExplicit() || unit.options.by_clang) {
      all.push_back(captured_by(capture));
    }
  }
  if (record.getLambdaCaptureDefault() != clang::LCD_None && !unit.options.by_clang) {
    CaptureFinder finder(*record.getLambdaCallOperator());
    finder.TraverseStmt(record.getLambdaCallOperator()->getBody());
    for (const clang::ValueDecl* variable : finder.named) {
      if (std::ranges::count(all, variable) == 0) {
        all.push_back(variable);
      }
    }
  }
  return all;
}

std::string obstacle_of(const clang::LambdaCapture& capture,
                        const std::vector<const clang::ValueDecl*>& order) {
  const clang::ValueDecl* variable = captured_by(capture);
  const auto place = std::ranges::find(order, variable);
  if (capture.getCaptureKind() == clang::LCK_This) {
    return "it captures the pointer `this`, and not `*this` or the members that it needs";
  }
  if (capture.getCaptureKind() == clang::LCK_StarThis) {
    return place == order.begin() ? "" : "`*this` is not the first thing that it captures";
  }
  if (capture.getCaptureKind() != clang::LCK_ByCopy) {
    return "it captures by reference";
  }
  return place != order.end()
             ? ""
             : fmt::format("it is not known where nvcc puts `{}` in its closure", name_of(*variable));
}

}  // namespace

Closure closure_of(const Unit& unit, const clang::CXXRecordDecl& record) {
  Closure closure{.record = &record};
  const std::vector<const clang::ValueDecl*> order = captures_in_order(unit, record);
  for (const clang::LambdaCapture& capture : record.captures()) {
    if (closure.obstacle = obstacle_of(capture, order); !closure.obstacle.empty()) {
      return closure;
    }
  }
  for (const clang::ValueDecl* variable : order) {
    const bool is_needed = std::ranges::count(record.captures(), variable, captured_by) > 0;
    if (variable != nullptr) {
      closure.members.push_back({.variable = variable,
                                 .type = variable->getType().getNonReferenceType(),
                                 .is_read = is_needed || constant_text(*variable).empty()});
    } else if (is_needed) {
      closure.members.push_back({.type = record.field_begin()->getType(), .is_object = true});
    }
  }
  const auto* on_host = record.getLambdaCallOperator()->getAttr<clang::CUDAHostAttr>();
  if (on_host != nullptr && !on_host->isImplicit() && !unit.options.by_clang) {
    closure.members.push_back({.type = unit.context.VoidPtrTy, .is_read = false});
  }
  return closure;
}

std::string constant_text(const clang::ValueDecl& declaration) {
  const auto integer_text = [](const llvm::APSInt& value) {
    return llvm::toString(value, 10) + (value.isUnsigned() && value.isSignBitSet() ? "u" : "");
  };
  if (const auto* enumerator = dyn_cast<clang::EnumConstantDecl>(&declaration)) {
    return integer_text(enumerator->getInitVal());
  }
  const auto* variable = dyn_cast<clang::VarDecl>(&declaration);
  const bool is_known = variable != nullptr && !llvm::isa<clang::ParmVarDecl>(variable) &&
                        variable->hasInit() && !variable->getInit()->isValueDependent() &&
                        variable->isUsableInConstantExpressions(variable->getASTContext());
  const clang::APValue* value = is_known ? variable->evaluateValue() : nullptr;
  if (value != nullptr && value->isInt()) {
    return integer_text(value->getInt());
  }
  const bool is_real = value != nullptr && value->isFloat() && value->getFloat().isFinite() &&
                       variable->getASTContext().getTypeSize(variable->getType()) <= 64;
  return is_real ? fmt::format("{:#}", value->getFloat().convertToDouble()) : "";
}

bool holds_closure(clang::QualType type, const Closure& closure) {
  const clang::CXXRecordDecl* record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition()) {
    return false;
  }
  return record == closure.record ||
         std::ranges::any_of(record->bases(),
                             [&](const auto& base) { return holds_closure(base.getType(), closure); }) ||
         std::ranges::any_of(record->fields(),
                             [&](const auto* field) { return holds_closure(field->getType(), closure); });
}

bool has_plain_layout(clang::QualType type, const Closure& closure) {
  if (type->isPointerType() || type->isReferenceType()) {
    return has_plain_layout(type->getPointeeType(), closure);
  }
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == closure.record || !holds_closure(type, closure)) {
    return true;
  }
  return record != nullptr && !record->isUnion() && !record->isPolymorphic() && record->getNumBases() == 0 &&
         !record->hasAttr<clang::AlignedAttr>() && !record->hasAttr<clang::PackedAttr>() &&
         !record->hasAttr<clang::MaxFieldAlignmentAttr>() &&
         std::ranges::all_of(record->fields(), [&](const clang::FieldDecl* field) {
           return !field->isBitField() && !field->hasAttrs() &&
                  (field->getType()->isPointerType() || has_plain_layout(field->getType(), closure));
         });
}

}  // namespace kernhone
