#include "extractor/body.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/TypeLoc.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>

#include <algorithm>
#include <map>
#include <set>

#include "extractor/effects.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using clang::dyn_cast;
using clang::isa;
using Effect = Node::Effect;
using Kind = Node::Kind;

// Deeper trees, such as a sum of thousands of terms, are left undescribed: their readers recurse.
constexpr int depth_limit = 200;

class Describer {
 public:
  explicit Describer(clang::ASTContext& context)
      : context_(context), sources_(context.getSourceManager()), effects_(sources_) {}

  Body describe(const clang::FunctionDecl& written, const clang::FunctionDecl& instance) {
    const clang::FunctionDecl* definition = instance.getDefinition();
    if (definition == nullptr || written.getBody() == nullptr || definition->getBody() == nullptr ||
        written.getBody()->getBeginLoc().isMacroID() || written.getBody()->getEndLoc().isMacroID()) {
      return {};
    }
    std::tie(file_, start_) = sources_.getDecomposedLoc(written.getBody()->getBeginLoc());
    raw_ = sources_.getBufferData(file_).slice(start_,
                                               sources_.getFileOffset(written.getBody()->getEndLoc()) + 1);
    for (std::size_t at = raw_.find("\r\n"); at != llvm::StringRef::npos; at = raw_.find("\r\n", at + 1)) {
      carriage_returns_.push_back(at);
    }
    body_.text = replace_all(raw_, "\r\n", "\n");
    for (const clang::ParmVarDecl* parameter : definition->parameters()) {
      index_of(*parameter);
    }
    body_.root = statement(definition->getBody());
    return std::move(body_);
  }

 private:
  clang::CharSourceRange in_file(clang::SourceRange tokens) const {
    return clang::Lexer::makeFileCharRange(clang::CharSourceRange::getTokenRange(tokens), sources_,
                                           context_.getLangOpts());
  }

  std::optional<TextRange> range_of(clang::SourceRange tokens) const {
    const clang::CharSourceRange characters = tokens.isValid() ? in_file(tokens) : clang::CharSourceRange();
    if (characters.isInvalid() || sources_.getFileID(characters.getBegin()) != file_) {
      return std::nullopt;
    }
    const unsigned begin = sources_.getFileOffset(characters.getBegin());
    const unsigned end = sources_.getFileOffset(characters.getEnd());
    if (begin < start_ || end > start_ + raw_.size()) {
      return std::nullopt;
    }
    const auto cleaned = [&](std::size_t at) {
      return at - (std::ranges::lower_bound(carriage_returns_, at) - carriage_returns_.begin());
    };
    return TextRange{cleaned(begin - start_), cleaned(end - start_)};
  }

  std::optional<TextRange> range_with_semicolon(clang::SourceRange tokens) const {
    std::optional<TextRange> range = range_of(tokens);
    if (range && body_.text[range->end - 1] != ';' && body_.text[range->end - 1] != '}') {
      const auto next = clang::Lexer::findNextToken(sources_.getExpansionRange(tokens.getEnd()).getEnd(),
                                                    sources_, context_.getLangOpts());
      if (const auto last =
              next && next->is(clang::tok::semi) ? range_of(next->getLocation()) : std::nullopt) {
        range->end = last->end;
      }
    }
    return range;
  }

  ValueType type_of(clang::QualType type) const {
    if (type.isNull() || type->isDependentType() || type->isIncompleteType() || type->isPlaceholderType()) {
      return {.kind = !type.isNull() && type->isArrayType() ? TypeKind::array : TypeKind::opaque};
    }
    ValueType value{.size = static_cast<std::size_t>(context_.getTypeSizeInChars(type).getQuantity())};
    if (type->isBooleanType()) {
      value.kind = TypeKind::boolean;
    } else if (type->isIntegralOrEnumerationType()) {
      value.kind =
          type->isSignedIntegerOrEnumerationType() ? TypeKind::signed_integer : TypeKind::unsigned_integer;
    } else if (type->isRealFloatingType()) {
      value.kind = TypeKind::floating;
    } else {
      value.kind = type->isPointerType() ? TypeKind::pointer
                   : type->isArrayType() ? TypeKind::array
                                         : TypeKind::record;
      return value;
    }
    value.spelling = type.getCanonicalType().getUnqualifiedType().getAsString(context_.getPrintingPolicy());
    return value;
  }

  void read_declarator(const clang::VarDecl& decl, Variable& variable) const {
    clang::TypeLoc part = decl.getTypeSourceInfo()->getTypeLoc().getUnqualifiedLoc();
    while (!part.getNextTypeLoc().isNull()) {
      if (const auto array = part.getAs<clang::ArrayTypeLoc>()) {
        const auto brackets = range_of(array.getBracketsRange());
        variable.last_extent.reset();
        if (brackets && body_.text[brackets->begin] == '[') {
          variable.last_extent = TextRange{brackets->begin + 1, brackets->end - 1};
        }
      }
      part = part.getNextTypeLoc().getUnqualifiedLoc();
    }
    const std::string text =
        clang::Lexer::getSourceText(in_file(part.getSourceRange()), sources_, context_.getLangOpts()).str();
    if (part.getType()->isArithmeticType() && text != "auto") {
      variable.base_type = text;
    }
  }

  int index_of(const clang::VarDecl& decl) {
    const auto [entry, fresh] = indices_.try_emplace(&decl, static_cast<int>(body_.variables.size()));
    if (!fresh) {
      return entry->second;
    }
    Variable variable{.name = decl.getNameAsString(), .type = type_of(decl.getType())};
    variable.restricted = decl.getType().isRestrictQualified();
    if (isa<clang::ParmVarDecl>(decl)) {
      variable.storage = Variable::Storage::parameter;
    } else if (decl.hasAttr<clang::CUDASharedAttr>()) {
      variable.storage = Variable::Storage::shared;
    } else if (decl.hasGlobalStorage()) {
      const bool fixed = decl.hasAttr<clang::CUDAConstantAttr>() || decl.getType().isConstQualified() ||
                         decl.getType().getAddressSpace() == clang::LangAS::opencl_constant;
      variable.storage = fixed ? Variable::Storage::constant : Variable::Storage::global;
    }
    if (decl.getTypeSourceInfo() != nullptr) {
      read_declarator(decl, variable);
    }
    body_.variables.push_back(std::move(variable));
    return entry->second;
  }

  Node unknown(const clang::Stmt& code) {
    Node node{.kind = Kind::unknown, .effect = std::max(Effect::memory, effects_.of(&code))};
    if (depth_ < depth_limit) {
      node.children = statements(code.children());
    }
    return node;
  }

  template <class Parts>
  std::vector<Node> statements(const Parts& parts) {
    std::vector<Node> nodes;
    for (const clang::Stmt* part : parts) {
      nodes.push_back(statement(part));
    }
    return nodes;
  }

  Node statement(const clang::Stmt* code) {
    if (code == nullptr) {
      return {};
    }
    if (const auto* attributed = dyn_cast<clang::AttributedStmt>(code)) {
      Node node = statement(attributed->getSubStmt());
      node.value = 1;
      return node;
    }
    ++depth_;
    Node node = depth_ < depth_limit ? statement_parts(*code) : unknown(*code);
    --depth_;
    node.range = range_with_semicolon(code->getSourceRange());
    return node;
  }

  Node statement_parts(const clang::Stmt& code) {
    if (const auto* value = dyn_cast<clang::Expr>(&code)) {
      return {.kind = Kind::statement, .children = {expression(value)}};
    }
    if (const auto* list = dyn_cast<clang::DeclStmt>(&code)) {
      return declaration(*list);
    }
    // A discarded branch of `if constexpr` is missing from the instance, and other instances take it.
    if (const auto* branch = dyn_cast<clang::IfStmt>(&code); branch != nullptr && !branch->isConstexpr() &&
                                                             !branch->hasInitStorage() &&
                                                             !branch->hasVarStorage()) {
      return {.kind = Kind::branch,
              .children = {expression(branch->getCond()), statement(branch->getThen()),
                           statement(branch->getElse())}};
    }
    if (const auto* loop = dyn_cast<clang::ForStmt>(&code);
        loop != nullptr && !loop->getConditionVariable()) {
      return {.kind = Kind::loop,
              .text = "for",
              .children = {statement(loop->getInit()), expression(loop->getCond()),
                           expression(loop->getInc()), statement(loop->getBody())}};
    }
    if (const auto* loop = dyn_cast<clang::WhileStmt>(&code); loop != nullptr && !loop->hasVarStorage()) {
      return {.kind = Kind::loop,
              .text = "while",
              .children = {{}, expression(loop->getCond()), {}, statement(loop->getBody())}};
    }
    if (isa<clang::CompoundStmt>(code)) {
      return {.kind = Kind::block, .children = statements(code.children())};
    }
    if (isa<clang::DoStmt, clang::SwitchStmt, clang::SwitchCase>(code)) {
      return {.kind = Kind::control, .children = statements(code.children())};
    }
    if (isa<clang::ReturnStmt, clang::BreakStmt, clang::ContinueStmt>(code) && code.children().empty()) {
      const char* word = isa<clang::ReturnStmt>(code)  ? "return"
                         : isa<clang::BreakStmt>(code) ? "break"
                                                       : "continue";
      return {.kind = Kind::jump, .text = word};
    }
    return isa<clang::NullStmt>(code) ? Node{} : unknown(code);
  }

  Node declaration(const clang::DeclStmt& list) {
    Node node{.kind = Kind::declaration};
    for (const clang::Decl* decl : list.decls()) {
      const auto* variable = dyn_cast<clang::VarDecl>(decl);
      if (variable == nullptr || variable->getType()->isReferenceType() ||
          isa<clang::DecompositionDecl>(decl)) {
        return unknown(list);
      }
      Node child{
          .kind = Kind::variable, .variable = index_of(*variable), .type = type_of(variable->getType())};
      child.range = range_of({variable->getLocation(), variable->getEndLoc()});
      if (variable->hasInit()) {
        child.children.push_back(expression(variable->getInit()));
      }
      node.children.push_back(std::move(child));
    }
    return node;
  }

  static const clang::Expr* without_wrappers(const clang::Expr* code) {
    while (true) {
      const auto* cast = dyn_cast<clang::ImplicitCastExpr>(code);
      const auto* copy = dyn_cast<clang::CXXConstructExpr>(code);
      if (cast != nullptr &&
          (cast->getCastKind() == clang::CK_LValueToRValue || cast->getCastKind() == clang::CK_NoOp ||
           cast->getCastKind() == clang::CK_ArrayToPointerDecay)) {
        code = cast->getSubExpr();
      } else if (copy != nullptr && copy->getNumArgs() == 1 && copy->getConstructor()->isTrivial()) {
        code = copy->getArg(0);
      } else if (const auto* full = dyn_cast<clang::FullExpr>(code)) {
        code = full->getSubExpr();
      } else if (const auto* temporary = dyn_cast<clang::MaterializeTemporaryExpr>(code)) {
        code = temporary->getSubExpr();
      } else if (const auto* property = dyn_cast<clang::PseudoObjectExpr>(code)) {
        code = property->getSyntacticForm();
      } else if (const auto* opaque = dyn_cast<clang::OpaqueValueExpr>(code);
                 opaque && opaque->getSourceExpr()) {
        code = opaque->getSourceExpr();
      } else {
        return code;
      }
    }
  }

  Node expression(const clang::Expr* wrapped) {
    if (wrapped == nullptr) {
      return {};
    }
    const clang::Expr* code = without_wrappers(wrapped);
    if (const auto* use = dyn_cast<clang::DeclRefExpr>(code);
        use != nullptr && inlined_.contains(use->getDecl())) {
      return inlined_.at(use->getDecl());
    }
    ++depth_;
    const bool volatile_access = code->getType().isVolatileQualified();
    Node node = depth_ < depth_limit && !volatile_access ? expression_parts(*code) : unknown(*code);
    --depth_;
    node.type = type_of(node.kind == Kind::builtin ? context_.UnsignedIntTy : code->getType());
    node.range = range_of(code->getSourceRange());
    return node;
  }

  // The macro without parameters that expands to exactly this expression, or "".
  std::string macro_of(const clang::Expr& code) const {
    clang::SourceLocation begin = code.getBeginLoc();
    clang::SourceLocation end = code.getEndLoc();
    while (begin.isMacroID() && end.isMacroID() && sources_.isMacroArgExpansion(begin) &&
           sources_.isMacroArgExpansion(end)) {
      begin = sources_.getImmediateSpellingLoc(begin);
      end = sources_.getImmediateSpellingLoc(end);
    }
    if (!begin.isMacroID() || !end.isMacroID()) {
      return "";
    }
    const auto length =
        clang::Lexer::MeasureTokenLength(sources_.getSpellingLoc(end), sources_, context_.getLangOpts());
    clang::SourceLocation first;
    clang::SourceLocation last;
    const bool whole =
        sources_.isAtStartOfImmediateMacroExpansion(begin, &first) &&
        sources_.isAtEndOfImmediateMacroExpansion(end.getLocWithOffset(static_cast<int>(length)), &last);
    return whole && first == last
               ? clang::Lexer::getImmediateMacroName(begin, sources_, context_.getLangOpts()).str()
               : "";
  }

  // Arithmetic over constants keeps its parts, so that their names can be used.
  std::optional<Node> constant(const clang::Expr& code) const {
    std::string name = macro_of(code);
    const auto* use = dyn_cast<clang::DeclRefExpr>(&code);
    if (const auto* parameter = dyn_cast<clang::SubstNonTypeTemplateParmExpr>(&code)) {
      name = parameter->getParameter()->getNameAsString();
    } else if (use != nullptr && !use->getDecl()->getDeclContext()->isFunctionOrMethod()) {
      name = use->getDecl()->getNameAsString();
    } else if (name.empty() && !isa<clang::IntegerLiteral, clang::UnaryExprOrTypeTraitExpr>(code)) {
      return std::nullopt;
    }
    clang::Expr::EvalResult result;
    if (code.isValueDependent() || !code.getType()->isIntegralOrEnumerationType() ||
        !code.EvaluateAsInt(result, context_) || !result.Val.getInt().isRepresentableByInt64()) {
      return std::nullopt;
    }
    return Node{.kind = Kind::integer, .text = name, .value = result.Val.getInt().getExtValue()};
  }

  Node member(const clang::Expr* base, const std::string& field) {
    const auto* use = dyn_cast<clang::DeclRefExpr>(without_wrappers(base));
    if (use != nullptr && is_builtin(*use->getDecl())) {
      return {.kind = Kind::builtin, .text = use->getDecl()->getNameAsString() + "." + field};
    }
    return {.kind = Kind::member, .text = field, .children = {expression(base)}};
  }

  Node unary(const clang::UnaryOperator& code) {
    const Kind kind = code.isIncrementDecrementOp()         ? Kind::assignment
                      : code.getOpcode() == clang::UO_Deref ? Kind::subscript
                                                            : Kind::unary;
    return {.kind = kind,
            .text = clang::UnaryOperator::getOpcodeStr(code.getOpcode()).str(),
            .children = {expression(code.getSubExpr())}};
  }

  // Index helpers such as `at(i, j, n)` are seen through.
  std::optional<Node> inline_call(const clang::CallExpr& code, const std::vector<Node>& arguments) {
    const clang::FunctionDecl* callee =
        code.getDirectCallee() ? code.getDirectCallee()->getDefinition() : nullptr;
    const auto* block =
        callee != nullptr ? llvm::dyn_cast_or_null<clang::CompoundStmt>(callee->getBody()) : nullptr;
    const auto* only =
        block != nullptr && block->size() == 1 ? dyn_cast<clang::ReturnStmt>(block->body_front()) : nullptr;
    const auto plain = [&](const clang::Expr* argument) {
      return argument->isPRValue() && argument->getType()->isIntegerType() &&
             !argument->HasSideEffects(context_);
    };
    if (only == nullptr || !code.getType()->isIntegerType() || isa<clang::CXXMethodDecl>(callee) ||
        sources_.isInSystemHeader(callee->getLocation()) || callee->getNumParams() != arguments.size() ||
        !std::ranges::all_of(code.arguments(), plain) || inlining_.size() > 3 ||
        !inlining_.insert(callee).second) {
      return std::nullopt;
    }
    for (unsigned at = 0; at < arguments.size(); ++at) {
      inlined_[callee->getParamDecl(at)] = arguments[at];
    }
    Node node{.kind = Kind::parentheses, .children = {expression(only->getRetValue())}};
    inlining_.erase(callee);
    return node;
  }

  // As if it were a macro over CUDA's built-in variables.
  Node work_item(WorkItemQuery::Kind kind, std::size_t axis) const {
    using Query = WorkItemQuery::Kind;
    constexpr std::array names = {"threadIdx.", "blockIdx.", "blockDim.", "gridDim."};
    const ValueType type = type_of(context_.getSizeType());
    const auto builtin = [&](Query which) {
      return Node{.kind = Kind::builtin,
                  .text = names.at(static_cast<std::size_t>(which)) + std::string(1, "xyz"[axis]),
                  .type = type};
    };
    const auto binary = [&](const char* sign, Node left, Node right) {
      return Node{
          .kind = Kind::binary, .text = sign, .type = type, .children = {std::move(left), std::move(right)}};
    };
    const Node value = kind == Query::global_size
                           ? binary("*", builtin(Query::groups), builtin(Query::local_size))
                       : kind == Query::global_id
                           ? binary("+", binary("*", builtin(Query::group_id), builtin(Query::local_size)),
                                    builtin(Query::local_id))
                           : builtin(kind);
    return {.kind = Kind::parentheses, .children = {value}};
  }

  Node call(const clang::CallExpr& code) {
    if (const std::optional<WorkItemQuery> query = work_item_query(code); query && query->axis) {
      return work_item(query->kind, *query->axis);
    }
    const clang::FunctionDecl* callee = code.getDirectCallee();
    Node node{
        .kind = Kind::call, .text = callee ? callee->getNameAsString() : "", .effect = effects_.of(callee)};
    if (const auto* method = dyn_cast<clang::CXXMemberCallExpr>(&code)) {
      node.children.push_back(expression(method->getImplicitObjectArgument()));
    }
    for (const clang::Expr* argument : code.arguments()) {
      node.children.push_back(expression(argument));
    }
    if (node.text == "operator=" && callee->isTrivial()) {
      return {.kind = Kind::assignment, .text = "=", .children = std::move(node.children)};
    }
    if (node.text == "__ldg" && node.children.size() == 1) {
      return {.kind = Kind::subscript, .text = "*", .children = std::move(node.children)};
    }
    return inline_call(code, node.children).value_or(node);
  }

  Node expression_parts(const clang::Expr& code) {
    const auto with_operands = [&](Kind kind, llvm::StringRef text = "", Effect effect = Effect::none) {
      Node node{.kind = kind, .text = text.str(), .effect = effect};
      for (const clang::Stmt* operand : code.children()) {
        node.children.push_back(expression(llvm::cast_or_null<clang::Expr>(operand)));
      }
      return node;
    };
    if (auto node = constant(code)) {
      return std::move(*node);
    }
    switch (code.getStmtClass()) {
      case clang::Stmt::FloatingLiteralClass:
      case clang::Stmt::CharacterLiteralClass:
      case clang::Stmt::CXXBoolLiteralExprClass:
      case clang::Stmt::CXXNullPtrLiteralExprClass:
      case clang::Stmt::CXXScalarValueInitExprClass:
      case clang::Stmt::ImplicitValueInitExprClass:
        return {.kind = Kind::literal};
      case clang::Stmt::ParenExprClass:
        return with_operands(Kind::parentheses);
      case clang::Stmt::ArraySubscriptExprClass:
        return with_operands(Kind::subscript);
      case clang::Stmt::ConditionalOperatorClass:
        return code.isPRValue() || code.getType()->isArithmeticType() ? with_operands(Kind::conditional)
                                                                      : unknown(code);
      case clang::Stmt::InitListExprClass:
        return with_operands(Kind::call);
      default:
        break;
    }
    if (const auto* use = dyn_cast<clang::DeclRefExpr>(&code)) {
      const auto* variable = dyn_cast<clang::VarDecl>(use->getDecl());
      return variable != nullptr && !is_builtin(*variable)
                 ? Node{.kind = Kind::name, .variable = index_of(*variable)}
                 : unknown(code);
    }
    if (const auto* field = dyn_cast<clang::MemberExpr>(&code)) {
      return member(field->getBase(), field->getMemberDecl()->getNameAsString());
    }
    if (const auto* property = dyn_cast<clang::MSPropertyRefExpr>(&code)) {
      return member(property->getBaseExpr(), property->getPropertyDecl()->getNameAsString());
    }
    if (const auto* operation = dyn_cast<clang::BinaryOperator>(&code)) {
      return with_operands(operation->isAssignmentOp() ? Kind::assignment : Kind::binary,
                           operation->getOpcodeStr());
    }
    if (const auto* operation = dyn_cast<clang::UnaryOperator>(&code)) {
      return unary(*operation);
    }
    if (const auto* construction = dyn_cast<clang::CXXConstructExpr>(&code)) {
      return with_operands(Kind::call, "", effects_.of(construction->getConstructor()));
    }
    if (const auto* invocation = dyn_cast<clang::CallExpr>(&code)) {
      return call(*invocation);
    }
    return isa<clang::CastExpr>(code) && code.isPRValue() ? with_operands(Kind::cast) : unknown(code);
  }

  clang::ASTContext& context_;
  const clang::SourceManager& sources_;
  Effects effects_;
  clang::FileID file_;
  unsigned start_ = 0;
  llvm::StringRef raw_;
  std::vector<std::size_t> carriage_returns_;
  std::map<const clang::VarDecl*, int> indices_;
  std::set<const clang::FunctionDecl*> inlining_;
  std::map<const clang::ValueDecl*, Node> inlined_;
  int depth_ = 0;
  Body body_;
};

}  // namespace

Body describe_body(const clang::FunctionDecl& definition_as_written,
                   const clang::FunctionDecl& first_instance, clang::ASTContext& context) {
  return Describer(context).describe(definition_as_written, first_instance);
}

}  // namespace kernhone
