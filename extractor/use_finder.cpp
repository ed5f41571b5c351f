#include "extractor/use_finder.hpp"

#include "extractor/growth.hpp"
#include "extractor/needs.hpp"

namespace kernhone {
namespace {

using clang::SourceLocation;
using llvm::dyn_cast;

constexpr const char* state_advice =
    "keep no state between launches; make it constexpr, or take a buffer with `#pragma kernhone scratch`";
constexpr const char* host_advice =
    "write device code only: mark each function __device__ or __global__, and not __host__";

std::optional<Use> use_of(clang::QualType type) {
  if (type.isNull()) {
    return std::nullopt;
  }
  clang::QualType inner = type.getCanonicalType();
  while (!inner->getPointeeType().isNull() || inner->isArrayType()) {
    inner = inner->isArrayType() ? inner->getAsArrayTypeUnsafe()->getElementType() : inner->getPointeeType();
  }
  if (const auto* vector = inner->getAs<clang::VectorType>()) {
    return use_of(vector->getElementType());
  }
  if (const auto* complex = inner->getAs<clang::ComplexType>()) {
    return use_of(complex->getElementType());
  }
  if (const clang::TagDecl* tag = inner->getAsTagDecl()) {
    return use_of_type(name_of(*tag));
  }
  return inner->isRealFloatingType() ? use_of_type(inner.getUnqualifiedType().getAsString()) : std::nullopt;
}

// `-0.5f` and INFINITY lose nothing by being floats. Arithmetic on them has a type of its own.
bool is_plain_number(const clang::Expr& expression) {
  const clang::Expr* bare = expression.IgnoreParens();
  if (const auto* sign = dyn_cast<clang::UnaryOperator>(bare)) {
    return is_plain_number(*sign->getSubExpr());
  }
  const auto* call = dyn_cast<clang::CallExpr>(bare);
  const clang::FunctionDecl* callee = call != nullptr ? call->getDirectCallee() : nullptr;
  return llvm::isa<clang::FloatingLiteral>(bare) ||
         (callee != nullptr &&
          (name_of(*callee) == "__builtin_inff" || name_of(*callee) == "__builtin_nanf"));
}

// Neither its value nor its lifetime can carry anything from one launch to the next, or run on the host.
bool is_constant(const clang::VarDecl& variable) {
  const clang::ASTContext& context = variable.getASTContext();
  const clang::CXXRecordDecl* record = variable.getType()->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (record != nullptr && record->hasDefinition() &&
      (record->hasMutableFields() || !record->hasTrivialDestructor())) {
    return false;
  }
  const clang::Expr* value = variable.getInit();
  if (variable.isConstexpr() || value == nullptr) {
    return variable.isConstexpr();
  }
  if (!variable.getType().isConstant(context) && !variable.hasAttr<clang::CUDAConstantAttr>()) {
    return false;
  }
  return value->isValueDependent() ? variable.isStaticDataMember() && variable.getType()->isIntegerType()
                                   : variable.hasConstantInitialization() || value->isEvaluatable(context);
}

class UseFinder : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  UseFinder(const Unit& unit, bool as_text) : unit_(unit), as_text_(as_text) {
    ShouldVisitTemplateInstantiations = true;
    ShouldVisitImplicitCode = !as_text;
  }

  Examined result;

  bool VisitTypeLoc(clang::TypeLoc type) override {
    return !as_text_ || add(use_of(type.getType()), type.getBeginLoc());
  }

  bool VisitExpr(const clang::Expr* expression) override {
    return is_plain_number(*expression) || add(use_of(expression->getType()), expression->getExprLoc());
  }

  bool VisitFloatingLiteral(const clang::FloatingLiteral* literal) override {
    llvm::SmallString<32> buffer;
    const SourceLocation at = literal->getLocation();
    return add(use_of_literal(unit_.preprocessor.getSpelling(unit_.sources.getSpellingLoc(at), buffer)), at);
  }

  bool VisitDeclaratorDecl(const clang::DeclaratorDecl* declaration) override {
    return !declaration->getType().isRestrictQualified() ||
           add(Use{Use::Kind::restriction,
                   fmt::format("`{}` is `__restrict__`, but a functor's pointers may alias",
                               name_of(*declaration)),
                   "remove it, and keep what is read more than once in a variable"},
               declaration->getLocation());
  }

  bool VisitVarDecl(const clang::VarDecl* variable) override {
    add(use_of(variable->getType()), variable->getLocation());
    if (variable->isLocalVarDecl() && variable->getInit() != nullptr) {
      add(growth_.store(*variable, *variable->getInit()), variable->getLocation());
    }
    if (variable->hasLocalStorage() || variable->hasAttr<clang::CUDASharedAttr>()) {
      return true;
    }
    const auto is_explicit = [](const clang::Attr* attribute) {
      return attribute != nullptr && !attribute->isImplicit();
    };
    const bool on_device = is_explicit(variable->getAttr<clang::CUDADeviceAttr>()) ||
                           is_explicit(variable->getAttr<clang::CUDAConstantAttr>());
    const std::string_view name = name_of(*variable);
    if (is_constant(*variable)) {
      has_table_ |= on_device || variable->isStaticLocal();
    } else if (variable->isLocalVarDecl()) {
      add(Use{Use::Kind::borrowed, fmt::format("the static variable `{}` is a new mutable global", name),
              state_advice},
          variable->getLocation());
    } else {
      add(on_device ? Use{.what = fmt::format("`{}` is a new mutable global variable", name),
                          .advice = state_advice}
                    : Use{.what = fmt::format("the global variable `{}` is host code", name),
                          .advice = state_advice},
          variable->getLocation());
    }
    return true;
  }

  bool VisitBinaryOperator(const clang::BinaryOperator* operation) override {
    return add(growth_.assign(*operation), operation->getExprLoc());
  }

  // Data that is read straight into an integer loses its fraction and its range, which probes may not show.
  // Any conversion of the original's permits it.
  bool VisitCastExpr(const clang::CastExpr* cast) override {
    const auto* implicit = dyn_cast<clang::ImplicitCastExpr>(cast);
    const bool is_silent_read =
        implicit != nullptr && !implicit->isPartOfExplicitCast() &&
        llvm::isa<clang::ArraySubscriptExpr>(cast->getSubExpr()->IgnoreParenImpCasts());
    const bool counts = is_silent_read || variant_line(unit_, cast->getExprLoc()) == 0;
    return cast->getCastKind() != clang::CK_FloatingToIntegral || !counts ||
           add(Use{Use::Kind::borrowed, "it reads floating-point data into an integer, unlike the original",
                   "keep the type of the data"},
               cast->getExprLoc());
  }

  bool VisitForStmt(const clang::ForStmt* loop) override {
    return add(growth_.count(*loop), loop->getForLoc());
  }

  bool VisitDeclRefExpr(const clang::DeclRefExpr* reference) override {
    const auto* variable = dyn_cast<clang::VarDecl>(reference->getDecl());
    if (variable != nullptr && variable->isFileVarDecl() && !variable->getType().isConstant(unit_.context) &&
        !variable->hasAttr<clang::CUDASharedAttr>() && variant_line(unit_, variable->getLocation()) == 0) {
      add(Use{Use::Kind::borrowed,
              fmt::format("it uses the global variable `{}`, which the original leaves alone",
                          name_of(*variable)),
              state_advice},
          reference->getLocation());
    }
    if (const auto* function = dyn_cast<clang::FunctionDecl>(reference->getDecl())) {
      add_callee(*function, is_host_only(*function), reference->getLocation());
    }
    return true;
  }

  bool VisitMemberExpr(const clang::MemberExpr* member) override {
    if (const auto* method = dyn_cast<clang::FunctionDecl>(member->getMemberDecl())) {
      add_callee(*method, is_host_only(*method), member->getMemberLoc());
    }
    return true;
  }

  // A call in a template, or one that failed, is judged by what all of its candidates have in common.
  bool VisitUnresolvedLookupExpr(const clang::UnresolvedLookupExpr* lookup) override {
    std::vector<const clang::FunctionDecl*> candidates;
    for (const clang::NamedDecl* candidate : lookup->decls()) {
      candidates.push_back(candidate->getUnderlyingDecl()->getAsFunction());
    }
    if (!lookup->getName().isIdentifier() || candidates.empty() ||
        std::ranges::count(candidates, nullptr) > 0) {
      return true;
    }
    add_callee(*candidates.front(),
               std::ranges::all_of(candidates, [](const auto* one) { return is_host_only(*one); }),
               lookup->getNameLoc());
    const bool narrows = std::ranges::all_of(
        candidates, [](const auto* one) { return use_of(one->getReturnType()).has_value(); });
    return !narrows || add(use_of(candidates.front()->getReturnType()), lookup->getNameLoc());
  }

  bool VisitCXXNewExpr(const clang::CXXNewExpr* allocation) override {
    return allocation->getNumPlacementArgs() > 0 || add(use_of_function("malloc"), allocation->getBeginLoc());
  }

  bool VisitGCCAsmStmt(const clang::GCCAsmStmt* assembly) override {
    // An OpenCL device may be the host's own processor.
    if (unit_.context.getLangOpts().OpenCL) {
      add(Use{.what = "it has inline assembly", .advice = "write plain OpenCL C"}, assembly->getAsmLoc());
    }
    for (const Use& use : uses_in_assembly(assembly->getAsmString())) {
      add(use, assembly->getAsmLoc());
    }
    return true;
  }

  // A constant table lies in memory that a cast makes writable.
  bool VisitExplicitCastExpr(const clang::ExplicitCastExpr* cast) override {
    const clang::QualType to = cast->getTypeAsWritten()->getPointeeType();
    const clang::Expr& operand = *cast->getSubExpr();
    const clang::QualType from =
        cast->getTypeAsWritten()->isReferenceType() ? operand.getType() : operand.getType()->getPointeeType();
    if (has_table_ && !from.isNull() && from.isConstant(unit_.context) &&
        (to.isNull() || !to.isConstant(unit_.context))) {
      add(Use{.what = "it casts away const, which could make its constant table a mutable global",
              .advice = state_advice},
          cast->getBeginLoc());
    }
    return true;
  }

 protected:
  bool add(std::optional<Use> use, SourceLocation at) {
    if (use) {
      use->line = variant_line(unit_, at);
      result.uses.push_back(std::move(*use));
    }
    return true;
  }

  const Unit& unit_;

 private:
  void add_callee(const clang::FunctionDecl& function, bool host_only, SourceLocation at) {
    const std::string_view name = name_of(function);
    const auto* owner = dyn_cast<clang::RecordDecl>(function.getDeclContext());
    if (!unit_.in_project(function.getLocation()) || function.isImplicit()) {
      add(use_of_function(owner != nullptr ? name_of(*owner) : name), at);
    }
    // The stand-in headers lack the device's form of a few rare maths functions.
    if (host_only && !function.isImplicit() && !name.starts_with("__") && !is_maths_function(name) &&
        function.getParentFunctionOrMethod() == nullptr) {
      add(Use{Use::Kind::borrowed,
              fmt::format("it calls `{}`, which is host code", function.getNameAsString()), host_advice},
          at);
    }
  }

  bool as_text_;
  bool has_table_ = false;
  Growth growth_;
};

class DeclarationFinder : public UseFinder {
 public:
  DeclarationFinder(const Unit& unit, const Subject& subject) : UseFinder(unit, true), subject_(subject) {}

  void search(const clang::DeclContext& context) {
    for (const clang::Decl* declaration : context.decls()) {
      if (variant_line(unit_, declaration->getLocation()) > 0) {
        TraverseDecl(declaration);
        continue;
      }
      // An `operator()` is replaced where it stands, inside its class.
      const auto* generic = dyn_cast<clang::ClassTemplateDecl>(declaration);
      const clang::Decl* scope = generic != nullptr ? generic->getTemplatedDecl() : declaration;
      if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl, clang::CXXRecordDecl>(scope) &&
          unit_.in_project(scope->getLocation())) {
        search(*llvm::cast<clang::DeclContext>(scope));
      }
    }
  }

  bool VisitDecl(const clang::Decl* declaration) override {
    const SourceLocation at = declaration->getLocation();
    result.names.insert(at);
    if (llvm::isa<clang::FileScopeAsmDecl>(declaration) ||
        std::ranges::any_of(declaration->attrs(), [](const clang::Attr* attribute) {
          return llvm::isa<clang::ConstructorAttr, clang::DestructorAttr, clang::AsmLabelAttr,
                           clang::SectionAttr, clang::AliasAttr, clang::IFuncAttr>(attribute);
        })) {
      add(Use{.what = "it gives orders to the host's assembler or linker, which is host code",
              .advice = "remove them"},
          at);
    }
    return true;
  }

  bool VisitFunctionDecl(const clang::FunctionDecl* function) override {
    const std::string name = function->getNameAsString();
    if (function->isImplicit() || function->isDefaulted() || function->isDeleted()) {
      return true;
    }
    // The compiler checks the host's side of a `__host__ __device__` functor too, so its helpers need one.
    const bool replaces_shared =
        (!function->isCXXClassMember() && std::ranges::count(subject_.on_host, name) > 0) ||
        (function->hasAttr<clang::CUDADeviceAttr>() &&
         std::ranges::count(subject_.on_host, "operator()") > 0);
    const bool is_local = function->isCXXClassMember() && function->getParentFunctionOrMethod() != nullptr;
    if (!is_local && !replaces_shared &&
        (is_host_only(*function) || function->hasAttr<clang::CUDAHostAttr>())) {
      add(Use{.what = fmt::format("the function `{}` is host code", name), .advice = host_advice},
          function->getLocation());
    } else if (!function->isDefined() && !function->isInvalidDecl() && !function->isTemplated() &&
               !function->isTemplateInstantiation() && !function->isCXXClassMember() &&
               unit_.trace.errors.empty()) {
      add(Use{.what =
                  fmt::format("`{}` is declared but not defined, so it could be any library's code", name),
              .advice = "define it, or remove the declaration"},
          function->getLocation());
    }
    // A statement with an error leaves the AST, but what it declared stays here.
    for (const clang::Decl* local : function->decls()) {
      if (const auto* variable = dyn_cast<clang::VarDecl>(local)) {
        VisitDecl(variable);
        VisitVarDecl(variable);
      }
    }
    return true;
  }

  bool VisitNamespaceDecl(const clang::NamespaceDecl* space) override {
    const bool reopens =
        !space->isAnonymousNamespace() && variant_line(unit_, space->getFirstDecl()->getLocation()) == 0;
    return !reopens ||
           add(Use{.what = fmt::format("it reopens the namespace `{}`", name_of(*space)),
                   .advice = "the variant is placed in the kernel's namespace; open no other that exists"},
               space->getLocation());
  }

  bool VisitUsingDirectiveDecl(const clang::UsingDirectiveDecl* directive) override {
    const bool leaks = subject_.is_spliced && directive->getLexicalDeclContext()->isFileContext();
    return !leaks ||
           add(Use{.what = "`using namespace` here changes the meaning of the code after the variant",
                   .advice = "move it into the function"},
               directive->getLocation());
  }

 private:
  const Subject& subject_;
};

}  // namespace

int variant_line(const Unit& unit, SourceLocation location) {
  if (location.isInvalid() || !unit.sources.isWrittenInMainFile(unit.sources.getExpansionLoc(location))) {
    return 0;
  }
  // A variant cannot forge this name, as #line is refused before it is parsed.
  const clang::PresumedLoc place = unit.sources.getPresumedLoc(location);
  return std::string_view(place.getFilename()) == "variant.cu" ? static_cast<int>(place.getLine()) : 0;
}

Examined examine_variant(const Unit& unit, const Subject& subject) {
  DeclarationFinder finder(unit, subject);
  finder.search(*unit.context.getTranslationUnitDecl());
  return finder.result;
}

std::vector<Use> uses_in(const Unit& unit, const clang::FunctionDecl& function, bool as_text) {
  UseFinder finder(unit, as_text);
  finder.TraverseDecl(&function);
  return finder.result.uses;
}

}  // namespace kernhone
