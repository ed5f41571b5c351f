#include "extractor/lower.hpp"

#include "extractor/functor.hpp"
#include "extractor/instance.hpp"
#include "extractor/launch_syntax.hpp"
#include "extractor/lower_library.hpp"
#include "support/hash.hpp"

namespace kernhone {
namespace {

using llvm::dyn_cast;
using Kind = HostNode::Kind;
using Nodes = std::vector<HostNode>;
using namespace lowering;

class Lowerer {
 public:
  explicit Lowerer(const Unit& unit)
      : unit_(unit), file_(digest(unit.place_of({unit.sources.getMainFileID(), {}}).file).substr(0, 8)) {}

  LoweredCode code;

  void add_function(const clang::FunctionDecl& function) {
    HostFunction lowered{.frame = frame_of(function)};
    const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
    const std::string outer = self_;
    if (method != nullptr && method->isInstance()) {
      lowered.parameters.push_back(lowered.frame + "this;");
      self_ = clang::isLambdaCallOperator(method) ? self_ : lowered.parameters.back();
    }
    for (const clang::ParmVarDecl* parameter : function.parameters()) {
      lowered.parameters.push_back(variable_name(*parameter));
    }
    if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&function)) {
      for (const clang::CXXCtorInitializer* initializer : constructor->inits()) {
        lowered.body.children.push_back(initialise(*initializer));
      }
    }
    lowered.body.children.push_back(lower(function.getBody()));
    self_ = outer;
    code.functions[key_of(function)] = std::move(lowered);
  }

  HostNode declare(const clang::VarDecl& variable) {
    return node(Kind::store, "", node(Kind::variable, variable_name(variable)), lower(variable.getInit()));
  }

  void add_pending_functions() {
    while (!pending_.empty()) {
      const clang::FunctionDecl* function = pending_.back();
      pending_.pop_back();
      if (!code.functions.contains(key_of(*function))) {
        add_function(*function);
      }
    }
  }

 private:
  std::string key_of(const clang::FunctionDecl& function) const {
    if (function.isMain()) {
      return "main";
    }
    if (!function.isExternallyVisible() || clang::isLambdaCallOperator(&function)) {
      return frame_of(*function.getCanonicalDecl());
    }
    return global_name(function) + function.getType().getCanonicalType().getAsString();
  }

  std::string frame_of(const clang::Decl& function) const {
    return fmt::format("{}/{}/", file_, function.getID());
  }

  std::string variable_name(const clang::VarDecl& variable) const {
    if (variable.hasAttr<clang::CUDAConstantAttr>() || variable.hasAttr<clang::CUDADeviceAttr>()) {
      return device_variable_mark + global_name(variable) + ";";
    }
    if (const auto* owner = dyn_cast<clang::FunctionDecl>(variable.getDeclContext())) {
      return fmt::format("{}{};", frame_of(*owner), variable.getID());
    }
    return (variable.isExternallyVisible() ? "" : file_) + global_name(variable) + ";";
  }

  HostNode typed(HostNode result, clang::QualType type) const {
    return with_type(std::move(result), type, unit_.context);
  }

  HostNode self() const { return load(node(Kind::variable, self_)); }

  HostNode initialise(const clang::CXXCtorInitializer& initializer) {
    if (const clang::FieldDecl* member = initializer.getAnyMember()) {
      return node(Kind::store, "", field(self(), name_of(*member)), lower(initializer.getInit()));
    }
    // A base's fields are the object's own.
    return node(Kind::store, "", self(), lower(initializer.getInit()));
  }

  HostNode all_of(const clang::Stmt& statement) {
    HostNode sequence;
    for (const clang::Stmt* child : statement.children()) {
      sequence.children.push_back(lower(child));
    }
    return sequence;
  }

  HostNode lower(const clang::Stmt* statement) {
    if (statement == nullptr) {
      return {};
    }
    if (const auto* expression = dyn_cast<clang::Expr>(statement)) {
      return lower_expression(*expression->IgnoreParens());
    }
    if (const auto* declarations = dyn_cast<clang::DeclStmt>(statement)) {
      HostNode sequence;
      for (const clang::Decl* declaration : declarations->decls()) {
        if (const auto* variable = dyn_cast<clang::VarDecl>(declaration)) {
          sequence.children.push_back(declare(*variable));
        }
      }
      return sequence;
    }
    if (const auto* choice = dyn_cast<clang::IfStmt>(statement)) {
      return node(Kind::sequence, "", lower(choice->getInit()), lower(choice->getConditionVariableDeclStmt()),
                  node(Kind::branch, "", lower(choice->getCond()), lower(choice->getThen()),
                       lower(choice->getElse())));
    }
    if (const auto* result = dyn_cast<clang::ReturnStmt>(statement)) {
      return node(Kind::leave, "return", lower(result->getRetValue()));
    }
    if (llvm::isa<clang::BreakStmt, clang::ContinueStmt>(statement)) {
      return node(Kind::leave, llvm::isa<clang::BreakStmt>(statement) ? "break" : "continue");
    }
    if (const auto* attempt = dyn_cast<clang::CXXTryStmt>(statement)) {
      return lower(attempt->getTryBlock());
    }
    return lower_repetition(*statement);
  }

  HostNode lower_repetition(const clang::Stmt& statement) {
    if (const auto* loop = dyn_cast<clang::ForStmt>(&statement)) {
      return node(
          Kind::sequence, "", lower(loop->getInit()),
          node(Kind::loop, "", lower(loop->getCond()), lower(loop->getInc()), lower(loop->getBody())));
    }
    if (const auto* loop = dyn_cast<clang::WhileStmt>(&statement)) {
      return node(Kind::loop, "", lower(loop->getCond()), HostNode(), lower(loop->getBody()));
    }
    if (const auto* loop = dyn_cast<clang::CXXForRangeStmt>(&statement)) {
      return node(Kind::loop, "", HostNode(), HostNode(), lower(loop->getBody()));
    }
    if (const auto* loop = dyn_cast<clang::DoStmt>(&statement)) {
      const HostNode condition = lower(loop->getCond());
      return condition.kind == Kind::integer && condition.integer == 0
                 ? node(Kind::once, "", lower(loop->getBody()))
                 : node(Kind::loop, "", HostNode(), HostNode(), lower(loop->getBody()));
    }
    const auto* choice = dyn_cast<clang::SwitchStmt>(&statement);
    if (choice == nullptr) {
      return all_of(statement);
    }
    // Each case may run or not.
    HostNode cases = node(Kind::sequence, "", lower(choice->getCond()));
    for (const clang::Stmt* part : choice->getBody()->children()) {
      if (cases.children.size() == 1 || llvm::isa_and_nonnull<clang::SwitchCase>(part)) {
        cases.children.push_back(
            node(Kind::branch, "", HostNode(), node(Kind::once, "", HostNode()), HostNode()));
      }
      cases.children.back().children[1].children[0].children.push_back(lower(part));
    }
    return cases;
  }

  std::optional<HostNode> constant(const clang::Expr& expression) const {
    clang::Expr::EvalResult result;
    if (!expression.isPRValue() || !expression.getType()->isScalarType() ||
        !expression.EvaluateAsRValue(result, unit_.context) || result.HasSideEffects) {
      return std::nullopt;
    }
    if (result.Val.isFloat() && typed({}, expression.getType()).type.bits <= 64) {
      return HostNode{.kind = Kind::real, .real = result.Val.getFloat().convertToDouble()};
    }
    if (result.Val.isInt()) {
      return number(result.Val.getInt().extOrTrunc(64).getSExtValue());
    }
    return result.Val.isLValue() && result.Val.isNullPointer() ? std::optional(number(0)) : std::nullopt;
  }

  HostNode lower_expression(const clang::Expr& expression) {
    if (expression.isValueDependent() || expression.containsErrors()) {
      return all_of(expression);
    }
    if (auto known = constant(expression)) {
      return std::move(*known);
    }
    if (const auto* reference = dyn_cast<clang::DeclRefExpr>(&expression)) {
      const clang::FunctionDecl* kernel = kernel_named_by(*reference);
      return kernel != nullptr ? node(Kind::kernel, site_of(*kernel, *reference))
                               : lower_variable(dyn_cast<clang::VarDecl>(reference->getDecl()));
    }
    if (const auto* member = dyn_cast<clang::MemberExpr>(&expression)) {
      if (const auto* variable = dyn_cast<clang::VarDecl>(member->getMemberDecl())) {
        return lower_variable(variable);
      }
      HostNode address = field(lower(member->getBase()), name_of(*member->getMemberDecl()));
      return member->getMemberDecl()->getType()->isReferenceType() ? load(std::move(address)) : address;
    }
    if (const auto* cast = dyn_cast<clang::CastExpr>(&expression)) {
      return lower_cast(*cast);
    }
    if (const auto* call = dyn_cast<clang::CallExpr>(&expression)) {
      return lower_call(*call);
    }
    if (const auto* construction = dyn_cast<clang::CXXConstructExpr>(&expression)) {
      return lower_construction(*construction);
    }
    if (const auto* list = dyn_cast<clang::InitListExpr>(&expression)) {
      return lower_list(*list);
    }
    if (const auto* lambda = dyn_cast<clang::LambdaExpr>(&expression)) {
      return lower_lambda(*lambda);
    }
    return lower_wrapper(expression);
  }

  // On the host, its body names the variables themselves. The closure's copies are for a kernel.
  HostNode lower_lambda(const clang::LambdaExpr& lambda) {
    if (!lambda.isGenericLambda()) {
      add_function(*lambda.getCallOperator());
    }
    HostNode closure{Kind::record};
    for (const clang::LambdaCapture& capture : lambda.captures()) {
      const auto* variable =
          capture.capturesVariable() ? dyn_cast<clang::VarDecl>(capture.getCapturedVar()) : nullptr;
      if (capture.getCaptureKind() == clang::LCK_StarThis) {
        closure.children.push_back(node(Kind::part, "", load(self())));
      } else if (variable != nullptr && capture.getCaptureKind() == clang::LCK_ByCopy) {
        closure.children.push_back(
            field(variable->isInitCapture() ? lower(variable->getInit()) : load(lower_variable(variable)),
                  name_of(*variable)));
      }
    }
    return closure;
  }

  std::string site_of(const clang::FunctionDecl& kernel, const clang::Expr& launch) const {
    const std::string site =
        site_key(kernel.getNameAsString(), unit_.place_of(span_of_launch(unit_, launch)));
    return functor_types(kernel).empty() ? site : functor_site_key(site, signature_of(kernel));
  }

  HostNode lower_variable(const clang::VarDecl* variable) {
    if (variable == nullptr) {
      return {};
    }
    // Clang gives constants to the device too, and those of system headers are never declared here.
    if (variable->getType().isConstant(unit_.context) && variable->isFileVarDecl() && variable->hasInit() &&
        !variable->getInit()->isValueDependent()) {
      if (auto known = constant(*variable->getInit())) {
        return node(Kind::fresh, "", std::move(*known));
      }
    }
    HostNode address = node(Kind::variable, variable_name(*variable));
    return variable->getType()->isReferenceType() ? load(std::move(address)) : address;
  }

  HostNode lower_wrapper(const clang::Expr& expression) {
    if (const auto* temporary = dyn_cast<clang::MaterializeTemporaryExpr>(&expression)) {
      return node(Kind::fresh, "", lower(temporary->getSubExpr()));
    }
    if (const auto* allocation = dyn_cast<clang::CXXNewExpr>(&expression)) {
      return node(Kind::fresh, "", lower(allocation->isArray() ? nullptr : allocation->getInitializer()));
    }
    if (const auto* argument = dyn_cast<clang::CXXDefaultArgExpr>(&expression)) {
      return lower(argument->getExpr());
    }
    if (const auto* initial = dyn_cast<clang::CXXDefaultInitExpr>(&expression)) {
      return lower(initial->getExpr());
    }
    if (llvm::isa<clang::FullExpr, clang::CXXBindTemporaryExpr>(expression)) {
      return lower(*expression.child_begin());
    }
    if (llvm::isa<clang::CXXThisExpr>(expression)) {
      return self();
    }
    return llvm::isa<clang::CXXThrowExpr>(expression) ? node(Kind::leave, "exit")
                                                      : lower_operator(expression);
  }

  HostNode lower_operator(const clang::Expr& expression) {
    if (const auto* choice = dyn_cast<clang::ConditionalOperator>(&expression)) {
      return node(Kind::branch, "", lower(choice->getCond()), lower(choice->getTrueExpr()),
                  lower(choice->getFalseExpr()));
    }
    if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(&expression)) {
      return node(Kind::operation, "+", lower(element->getBase()), lower(element->getIdx()));
    }
    if (const auto* unary = dyn_cast<clang::UnaryOperator>(&expression)) {
      HostNode operand = lower(unary->getSubExpr());
      if (unary->isIncrementDecrementOp()) {
        return typed(node(Kind::update, unary->isPostfix() ? "x++" : "+", std::move(operand),
                          number(unary->isIncrementOp() ? 1 : -1)),
                     expression.getType());
      }
      const std::string sign = clang::UnaryOperator::getOpcodeStr(unary->getOpcode()).str();
      return sign == "&" || sign == "*" || sign == "+"
                 ? operand
                 : typed(node(Kind::operation, sign, std::move(operand)), expression.getType());
    }
    const auto* binary = dyn_cast<clang::BinaryOperator>(&expression);
    if (binary == nullptr) {
      return llvm::isa<clang::UnaryExprOrTypeTraitExpr>(expression) ? HostNode() : all_of(expression);
    }
    std::string sign = binary->getOpcodeStr().str();
    HostNode left = lower(binary->getLHS());
    HostNode right = lower(binary->getRHS());
    if (sign == "&&" || sign == "||") {
      return sign == "&&" ? node(Kind::branch, "", std::move(left), std::move(right), number(0))
                          : node(Kind::branch, "", std::move(left), number(1), std::move(right));
    }
    const Kind kind = sign == "="                        ? Kind::store
                      : binary->isCompoundAssignmentOp() ? Kind::update
                                                         : Kind::operation;
    sign.resize(sign.size() - (kind == Kind::update ? 1 : 0));
    return typed(node(kind, sign, std::move(left), std::move(right)), expression.getType());
  }

  HostNode lower_cast(const clang::CastExpr& cast) {
    HostNode operand = lower(cast.getSubExpr());
    if (cast.getCastKind() == clang::CK_LValueToRValue) {
      return load(std::move(operand));
    }
    if (cast.getCastKind() == clang::CK_ArrayToPointerDecay) {
      return node(Kind::part, "[0]", std::move(operand));
    }
    const bool converts = cast.isPRValue() && typed({}, cast.getType()).type.bits > 0;
    return converts ? typed(node(Kind::operation, "", std::move(operand)), cast.getType()) : operand;
  }

  HostNode lower_list(const clang::InitListExpr& list) {
    const clang::CXXRecordDecl* record = list.getType()->getAsCXXRecordDecl();
    if (list.isTransparent() || (record == nullptr && !list.getType()->isArrayType())) {
      return lower(list.getNumInits() == 1 ? list.getInit(0) : nullptr);
    }
    std::vector<std::string> steps(record != nullptr ? record->getNumBases() : 0);
    for (unsigned i = 0; record == nullptr && i < std::min(list.getNumInits(), 256U); ++i) {
      steps.push_back(fmt::format("[{}]", i));
    }
    if (record != nullptr && !record->isUnion()) {
      for (const clang::FieldDecl* member : record->fields()) {
        steps.push_back(field({}, name_of(*member)).text);
      }
    }
    HostNode result{Kind::record};
    for (unsigned i = 0; i < list.getNumInits() && i < steps.size(); ++i) {
      result.children.push_back(node(Kind::part, steps[i], lower(list.getInit(i))));
    }
    return result;
  }

  template <class Call>
  Nodes arguments_of(const Call& call) {
    Nodes arguments;
    for (const clang::Expr* argument : call.arguments()) {
      arguments.push_back(lower(argument));
    }
    return arguments;
  }

  HostNode call_to(const clang::FunctionDecl& callee, Nodes arguments) {
    if (const clang::FunctionDecl* definition = callee.getDefinition();
        definition != nullptr && definition->hasBody()) {
      pending_.push_back(definition);
    }
    return {Kind::call, key_of(callee), std::move(arguments)};
  }

  HostNode lower_construction(const clang::CXXConstructExpr& construction) {
    const clang::CXXConstructorDecl& constructor = *construction.getConstructor();
    const std::string_view type = name_of(*constructor.getParent());
    Nodes arguments = arguments_of(construction);
    const bool is_own = unit_.in_project(constructor.getLocation());
    if (constructor.isCopyOrMoveConstructor() && (!is_own || !constructor.isUserProvided())) {
      return load(std::move(arguments.front()));
    }
    if (is_own) {
      arguments.insert(arguments.begin(), HostNode{Kind::fresh});
      HostNode call = call_to(constructor, std::move(arguments));
      call.integer = 1;
      return call;
    }
    if (type == "dim3") {
      return arguments.size() == 1 ? std::move(arguments.front()) : vector_of(std::move(arguments));
    }
    const bool has_size =
        type == "vector" && !arguments.empty() && construction.getArg(0)->getType()->isIntegerType();
    return has_size ? node(Kind::record, "", field(std::move(arguments.front()), "size"))
                    : HostNode{.children = std::move(arguments)};
  }

  HostNode lower_launch(const clang::CUDAKernelCallExpr& call) {
    const clang::FunctionDecl* kernel = call.getDirectCallee();
    if (call.getConfig() == nullptr || call.getConfig()->getNumArgs() < 3) {
      return {};
    }
    Nodes parts = arguments_of(*call.getConfig());
    parts.resize(3);
    std::ranges::move(arguments_of(call), std::back_inserter(parts));
    if (kernel == nullptr) {
      parts.push_back(lower(call.getCallee()));
      return {Kind::indirect_launch, "", std::move(parts)};
    }
    return {Kind::launch, site_of(*kernel, call), std::move(parts)};
  }

  HostNode lower_unlisted_launch(const clang::CallExpr& call) {
    Nodes given = arguments_of(call);
    if (const clang::FunctionDecl* kernel = kernel_named_by(without_address(*call.getArg(0)))) {
      given[0] = node(Kind::kernel, site_of(*kernel, call));
    }
    HostNode launch = node(Kind::indirect_launch, "", std::move(given[1]), std::move(given[2]),
                           std::move(given[4]), std::move(given[3]), std::move(given[0]));
    launch.integer = 1;
    return node(Kind::operation, ",", std::move(launch), number(0));
  }

  HostNode lower_launch(const clang::CallExpr& call, const ListedLaunch& launch) {
    Nodes given = arguments_of(call);
    Nodes parts = {std::move(given[1]), std::move(given[2]), std::move(given[4])};
    for (const clang::Expr* address : launch.addresses) {
      parts.push_back(load(lower(address)));
    }
    return {Kind::launch, site_of(*launch.kernel, call), std::move(parts)};
  }

  HostNode lower_call(const clang::CallExpr& call) {
    if (const auto* launch = dyn_cast<clang::CUDAKernelCallExpr>(&call)) {
      return lower_launch(*launch);
    }
    if (const std::optional<ListedLaunch> launch = listed_launch(call)) {
      return lower_launch(call, *launch);
    }
    const clang::FunctionDecl* callee = call.getDirectCallee();
    if (callee == nullptr || callee->isNoReturn()) {
      return callee == nullptr ? all_of(call) : node(Kind::leave, "exit");
    }
    if (name_of(*callee) == "cudaLaunchKernel" && call.getNumArgs() == 6) {
      return lower_unlisted_launch(call);
    }
    Nodes arguments = arguments_of(call);
    if (const auto* member = dyn_cast<clang::CXXMemberCallExpr>(&call)) {
      arguments.insert(arguments.begin(), lower(member->getImplicitObjectArgument()));
    }
    const auto* method = dyn_cast<clang::CXXMethodDecl>(callee);
    const bool is_own =
        unit_.in_project(callee->getLocation()) && (method != nullptr || !callee->isImplicit());
    if (method != nullptr && (method->isCopyAssignmentOperator() || method->isMoveAssignmentOperator()) &&
        (!is_own || !method->isUserProvided()) && arguments.size() == 2) {
      return node(Kind::store, "", std::move(arguments[0]), load(std::move(arguments[1])));
    }
    if (is_own) {
      return call_to(*callee, std::move(arguments));
    }
    // Asking about a kernel is no launch site, whose facts would be sought in vain.
    std::ranges::replace(arguments, Kind::kernel, HostNode(), &HostNode::kind);
    return lower_library_call(call, std::move(arguments),
                              [this](const clang::Stmt* part) { return lower(part); });
  }

  const Unit& unit_;
  std::string file_;
  // The variable that holds `this`.
  std::string self_;
  std::vector<const clang::FunctionDecl*> pending_;
};

class HostFunctionFinder : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  explicit HostFunctionFinder(Lowerer& lowerer) : lowerer_(lowerer) {
    ShouldVisitTemplateInstantiations = true;
  }

  bool TraverseStmt(const clang::Stmt*) override { return true; }

  bool VisitFunctionDecl(const clang::FunctionDecl* function) override {
    if (function->doesThisDeclarationHaveABody() && !function->isTemplated() && is_host_only(*function)) {
      lowerer_.add_function(*function);
    }
    return true;
  }

  bool VisitVarDecl(const clang::VarDecl* variable) override {
    if (variable->isFileVarDecl() && variable->hasInit() && !variable->isTemplated()) {
      lowerer_.code.start.children.push_back(lowerer_.declare(*variable));
    }
    return true;
  }

 private:
  Lowerer& lowerer_;
};

}  // namespace

LoweredCode lower_host_code(const Outline& outline) {
  Lowerer lowerer(outline.unit());
  HostFunctionFinder finder(lowerer);
  for (const Item& item : outline.items()) {
    finder.TraverseDecl(item.declaration);
  }
  lowerer.add_pending_functions();
  return std::move(lowerer.code);
}

}  // namespace kernhone
