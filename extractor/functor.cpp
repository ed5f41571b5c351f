#include "extractor/functor.hpp"

namespace kernhone {
namespace {

using llvm::dyn_cast;
using Records = std::vector<const clang::CXXRecordDecl*>;

bool is_call_operator(const clang::Decl* declaration) {
  const clang::FunctionDecl* function = declaration->getAsFunction();
  return function != nullptr && function->getOverloadedOperator() == clang::OO_Call;
}

void collect_functors(llvm::ArrayRef<clang::TemplateArgument> arguments, Records& found) {
  for (const clang::TemplateArgument& argument : arguments) {
    if (argument.getKind() == clang::TemplateArgument::Pack) {
      collect_functors(argument.pack_elements(), found);
    }
    const clang::CXXRecordDecl* record =
        argument.getKind() == clang::TemplateArgument::Type
            ? argument.getAsType().getNonReferenceType()->getAsCXXRecordDecl()
            : nullptr;
    if (record == nullptr || !record->hasDefinition()) {
      continue;
    }
    const std::size_t before = found.size();
    if (const auto* instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(record)) {
      collect_functors(instance->getTemplateArgs().asArray(), found);
    }
    if (found.size() == before && std::ranges::any_of(record->getDefinition()->decls(), is_call_operator)) {
      found.push_back(record->getDefinition());
    }
  }
}

std::optional<FileSpan> bracketed(const Unit& unit, clang::SourceRange range, char opening, char closing) {
  const clang::CharSourceRange written = clang::Lexer::makeFileCharRange(
      clang::CharSourceRange::getTokenRange(range), unit.sources, unit.context.getLangOpts());
  if (written.isInvalid()) {
    return std::nullopt;
  }
  const auto [file, begin] = unit.sources.getDecomposedLoc(written.getBegin());
  const FileSpan span{file, {begin, unit.sources.getFileOffset(written.getEnd())}};
  const std::string_view text = span.bytes.in(unit.bytes_of(file));
  return text.starts_with(opening) && text.ends_with(closing) ? std::optional(span) : std::nullopt;
}

class HostCallFinder : public ReferenceVisitor {
 public:
  explicit HostCallFinder(const Unit& unit) : unit_(unit) { ShouldVisitTemplateInstantiations = true; }

  std::set<std::string> finish() {
    while (!pending_.empty()) {
      const clang::FunctionDecl* function = pending_.back();
      pending_.pop_back();
      if (is_call_operator(function) && unit_.in_project(function->getLocation())) {
        keys_.insert(function_key(unit_, *function));
      }
      ReferenceVisitor::TraverseDecl(function);
    }
    return keys_;
  }

  void refer(const clang::NamedDecl& declaration, bool /*qualified*/) override {
    const auto* function = dyn_cast<clang::FunctionDecl>(&declaration);
    const clang::FunctionDecl* definition = function != nullptr ? function->getDefinition() : nullptr;
    if (definition != nullptr && !definition->hasAttr<clang::CUDAGlobalAttr>() &&
        !definition->isTemplated() && seen_.insert(definition).second) {
      pending_.push_back(definition);
    }
  }

  bool TraverseDecl(const clang::Decl* declaration) override {
    const auto* function = llvm::dyn_cast_or_null<clang::FunctionDecl>(declaration);
    if (function != nullptr && is_host_only(*function)) {
      refer(*function, true);
    }
    return function != nullptr || ReferenceVisitor::TraverseDecl(declaration);
  }

  // Its body runs only where it is called.
  bool TraverseLambdaExpr(const clang::LambdaExpr* lambda) override {
    return std::ranges::all_of(lambda->capture_inits(),
                               [&](const clang::Expr* value) { return TraverseStmt(value); });
  }

 private:
  const Unit& unit_;
  std::set<std::string> keys_;
  llvm::DenseSet<const clang::Decl*> seen_;
  std::vector<const clang::FunctionDecl*> pending_;
};

class LambdaLister : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  std::vector<const clang::CXXMethodDecl*> calls;

  bool VisitLambdaExpr(const clang::LambdaExpr* lambda) override {
    calls.push_back(lambda->getCallOperator());
    return true;
  }
};

bool is_marked_for_device(const clang::FunctionDecl& function) {
  const auto* mark = function.getAttr<clang::CUDADeviceAttr>();
  return mark != nullptr && !mark->isImplicit();
}

}  // namespace

Records functor_types(const clang::FunctionDecl& instance) {
  Records all;
  if (const clang::TemplateArgumentList* arguments = instance.getTemplateSpecializationArgs()) {
    collect_functors(arguments->asArray(), all);
  }
  Records distinct;
  for (const clang::CXXRecordDecl* record : all) {
    if (std::ranges::count(distinct, record) == 0) {
      distinct.push_back(record);
    }
  }
  return distinct;
}

const clang::CXXMethodDecl* functor_of(const Unit& unit, const clang::FunctionDecl& instance,
                                       const Reach& reach) {
  const Records records = functor_types(instance);
  for (const clang::CXXRecordDecl* record : records) {
    if (record->isLambda() && function_around(*record) != nullptr && unit.in_project(record->getLocation())) {
      return record->getLambdaCallOperator();
    }
  }
  const clang::CXXMethodDecl* found = nullptr;
  for (const clang::NamedDecl* declaration : reach.declarations) {
    const auto* method = dyn_cast<clang::CXXMethodDecl>(declaration);
    if (method == nullptr || !is_call_operator(method) || !method->isDefined() ||
        !method->getReturnType()->isVoidType() || std::ranges::count(records, method->getParent()) == 0) {
      continue;
    }
    if (found != nullptr && &as_written(*found) != &as_written(*method)) {
      return nullptr;
    }
    found = method;
  }
  return found;
}

std::optional<FileSpan> body_span(const Unit& unit, const clang::FunctionDecl& call) {
  // A macro may put braces of its own around those that it is given.
  const auto* block = llvm::dyn_cast_or_null<clang::CompoundStmt>(as_written(call).getBody());
  for (; block != nullptr;
       block = block->size() == 1 ? dyn_cast<clang::CompoundStmt>(block->body_front()) : nullptr) {
    if (const auto span = bracketed(unit, block->getSourceRange(), '{', '}')) {
      return span;
    }
  }
  return std::nullopt;
}

std::optional<FileSpan> parameters_span(const Unit& unit, const clang::FunctionDecl& call) {
  const clang::FunctionTypeLoc type = as_written(call).getFunctionTypeLoc();
  std::optional<FileSpan> span =
      type && type.getLParenLoc().isValid() ? bracketed(unit, type.getParensRange(), '(', ')') : std::nullopt;
  if (span) {
    span->bytes = {span->bytes.begin + 1, span->bytes.end - 1};
  }
  return span;
}

std::string function_key(const Unit& unit, const clang::FunctionDecl& function) {
  if (!clang::isLambdaCallOperator(&function)) {
    return unit.key_of(as_written(function));
  }
  const SourceRange place =
      unit.place_of(body_span(unit, function).value_or(unit.span_of(function.getLocation())));
  return fmt::format("{}:{}:lambda", place.file, place.bytes.begin);
}

std::set<std::string> operators_called_on_host(const Outline& outline) {
  HostCallFinder finder(outline.unit());
  for (const Item& item : outline.items()) {
    finder.TraverseDecl(item.declaration);
  }
  return finder.finish();
}

const clang::FunctionDecl* function_around(const clang::CXXRecordDecl& closure) {
  for (const clang::DeclContext* scope = closure.getParent(); scope != nullptr; scope = scope->getParent()) {
    if (const auto* function = dyn_cast<clang::FunctionDecl>(scope);
        function != nullptr && !clang::isLambdaCallOperator(function)) {
      return function;
    }
  }
  return nullptr;
}

int lambda_number(const Unit& unit, const clang::CXXMethodDecl& call) {
  LambdaLister lister;
  lister.TraverseDecl(&as_written(*function_around(*call.getParent())));
  std::set<std::string> before;
  const std::string own = function_key(unit, call);
  for (const clang::CXXMethodDecl* other : lister.calls) {
    if (function_key(unit, *other) == own) {
      break;
    }
    if (is_marked_for_device(*other) || !is_marked_for_device(call)) {
      before.insert(function_key(unit, *other));
    }
  }
  return static_cast<int>(before.size()) + 1;
}

}  // namespace kernhone
