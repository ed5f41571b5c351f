#include "extractor/launches.hpp"

#include "extractor/instance.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using llvm::dyn_cast;

// The kernel that an expression names, or null. In a template it is known only if it has no overloads.
const clang::FunctionDecl* kernel_named_by(const clang::Expr& expression) {
  const clang::NamedDecl* named = nullptr;
  if (const auto* reference = dyn_cast<clang::DeclRefExpr>(&expression)) {
    named = reference->getDecl();
  } else if (const auto* lookup = dyn_cast<clang::UnresolvedLookupExpr>(&expression);
             lookup != nullptr && lookup->getNumDecls() == 1) {
    named = lookup->decls_begin()->getUnderlyingDecl();
  }
  const clang::FunctionDecl* function = named != nullptr ? named->getAsFunction() : nullptr;
  return function != nullptr && function->hasAttr<clang::CUDAGlobalAttr>() ? function : nullptr;
}

const clang::Expr& without_address(const clang::Expr& expression) {
  const clang::Expr* bare = expression.IgnoreParenCasts();
  const auto* address = dyn_cast<clang::UnaryOperator>(bare);
  return address != nullptr && address->getOpcode() == clang::UO_AddrOf
             ? without_address(*address->getSubExpr())
             : *bare;
}

class LaunchFinder : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  explicit LaunchFinder(const Outline& outline) : outline_(outline), unit_(outline.unit()) {
    ShouldVisitTemplateInstantiations = true;
    ShouldWalkTypesOfTypeLocs = false;
  }

  std::vector<FoundLaunch> launches;

  bool TraverseDecl(const clang::Decl* declaration) override {
    const auto* function = llvm::dyn_cast_or_null<clang::FunctionDecl>(declaration);
    const bool outer = in_device_code_;
    in_device_code_ =
        function != nullptr ? !is_host_only(*function) && !function->hasAttr<clang::CUDAHostAttr>() : outer;
    clang::ConstDynamicRecursiveASTVisitor::TraverseDecl(declaration);
    in_device_code_ = outer;
    return true;
  }

  bool VisitCUDAKernelCallExpr(const clang::CUDAKernelCallExpr* call) override {
    const clang::Expr& callee = without_address(*call->getCallee());
    explained_.insert(&callee);
    if (const clang::FunctionDecl* kernel = kernel_named_by(callee)) {
      const auto syntax = syntax_of(*call);
      const char* obstacle = syntax ? "" : "it is inside a macro";
      add(*kernel, *call, in_device_code_ ? "it is in device code" : obstacle, syntax);
    }
    return true;
  }

  bool VisitCallExpr(const clang::CallExpr* call) override {
    const auto* lookup = dyn_cast<clang::UnresolvedLookupExpr>(call->getCallee());
    const clang::FunctionDecl* callee = call->getDirectCallee();
    std::string name = lookup != nullptr ? lookup->getName().getAsString() : "";
    name = callee != nullptr ? callee->getNameAsString() : name;
    for (const clang::Expr* argument : call->arguments()) {
      const clang::Expr& bare = without_address(*argument);
      const clang::FunctionDecl* kernel = kernel_named_by(bare);
      if (kernel != nullptr && name.starts_with("cudaLaunch")) {
        add(*kernel, *call, "it goes through " + name);
      }
      // Asking about a kernel, or setting its attributes, launches nothing.
      if (name.starts_with("cudaLaunch") || name.starts_with("cudaFunc") ||
          name.starts_with("cudaOccupancy")) {
        explained_.insert(&bare);
      }
    }
    return true;
  }

  bool VisitRecoveryExpr(const clang::RecoveryExpr* broken) override {
    for (const clang::Expr* part : broken->subExpressions()) {
      const clang::FunctionDecl* kernel = kernel_named_by(without_address(*part));
      if (kernel != nullptr && explained_.insert(&without_address(*part)).second) {
        add(*kernel, *broken, "Clang could not parse it");
      }
    }
    return true;
  }

  bool VisitExpr(const clang::Expr* expression) override {
    if (const auto* kernel = kernel_named_by(*expression);
        kernel != nullptr && !explained_.contains(expression)) {
      add(*kernel, *expression, "the kernel's address is taken");
    }
    return true;
  }

 private:
  std::optional<LaunchSyntax> syntax_of(const clang::CUDAKernelCallExpr& call) const {
    const clang::CallExpr* configuration = call.getConfig();
    if (configuration == nullptr || configuration->getBeginLoc().isMacroID() ||
        configuration->getRParenLoc().isMacroID() || call.getRParenLoc().isMacroID()) {
      return std::nullopt;
    }
    LaunchSyntax syntax{.callee = unit_.span_of(call.getCallee()->getSourceRange()).bytes};
    for (const clang::Expr* part : configuration->arguments()) {
      if (part->isDefaultArgument()) {
        break;
      }
      const TextRange bytes = unit_.span_of(part->getSourceRange()).bytes;
      // One macro gives several of the parts.
      if (!syntax.configuration.empty() && bytes.begin < syntax.configuration.back().end) {
        return std::nullopt;
      }
      syntax.configuration.push_back(bytes);
    }
    const auto opening = clang::Lexer::findNextToken(configuration->getRParenLoc(), unit_.sources,
                                                     unit_.context.getLangOpts());
    if (!opening || opening->isNot(clang::tok::l_paren) || syntax.configuration.size() < 2) {
      return std::nullopt;
    }
    syntax.arguments = {unit_.sources.getFileOffset(opening->getEndLoc()),
                        unit_.sources.getFileOffset(call.getRParenLoc())};
    return syntax;
  }

  // The newest declaration in front of the launch, unless the definition is in front of it.
  std::optional<SourceRange> declaration_for(const clang::FunctionDecl& written,
                                             clang::SourceLocation launch) const {
    const clang::FunctionDecl* seen = nullptr;
    for (const auto* form = written.getMostRecentDecl(); form != nullptr; form = form->getPreviousDecl()) {
      if (unit_.sources.isBeforeInTranslationUnit(form->getLocation(), launch)) {
        if (form->isThisDeclarationADefinition()) {
          return std::nullopt;
        }
        seen = seen != nullptr || form->getFriendObjectKind() != clang::Decl::FOK_None ? seen : form;
      }
    }
    return seen != nullptr ? std::optional(unit_.place_of(outline_.whole(*seen))) : std::nullopt;
  }

  void add(const clang::FunctionDecl& kernel, const clang::Expr& launch, const std::string& obstacle,
           const std::optional<LaunchSyntax>& syntax = std::nullopt) {
    const clang::FunctionDecl& written = as_written(kernel);
    LaunchSite site{.range = unit_.place_of(unit_.span_of(launch.getSourceRange())),
                    .obstacle = obstacle,
                    .declaration = declaration_for(written, launch.getBeginLoc())};
    if (site.obstacle.empty() && site.range.file.starts_with("../")) {
      site.obstacle = "it is outside the project's folder";
    }
    site.syntax = site.obstacle.empty() ? syntax : std::nullopt;
    launches.push_back({kernel.getNameAsString(),
                        written.isThisDeclarationADefinition() ? unit_.key_of(written) : "",
                        kernel.isTemplated() ? "" : signature_of(kernel), site});
  }

  const Outline& outline_;
  const Unit& unit_;
  std::set<const clang::Expr*> explained_;
  bool in_device_code_ = false;
};

}  // namespace

std::vector<FoundLaunch> find_launches(const Outline& outline) {
  LaunchFinder finder(outline);
  for (const Item& item : outline.items()) {
    finder.TraverseDecl(item.declaration);
  }
  return finder.launches;
}

}  // namespace kernhone
