#include "extractor/launches.hpp"

#include "extractor/instance.hpp"
#include "extractor/launch_syntax.hpp"

namespace kernhone {
namespace {

using llvm::dyn_cast;

class LaunchFinder : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  explicit LaunchFinder(const Outline& outline) : outline_(outline), unit_(outline.unit()) {
    ShouldVisitTemplateInstantiations = true;
    ShouldWalkTypesOfTypeLocs = false;
  }

  // In a template, one launch can be of another kernel in each instantiation, here or in another file.
  std::vector<FoundLaunch> finish() {
    for (const auto& [index, place] : places_) {
      if (LaunchSite& site = launches_[index].site; callees_[place].size() > 1 && site.syntax) {
        site.syntax.reset();
        site.obstacle = "it is in a template that can launch other kernels too";
      }
    }
    return launches_;
  }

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
    const clang::FunctionDecl* kernel = kernel_named_by(callee);
    callees_[call->getRParenLoc()].insert(kernel != nullptr ? as_written(*kernel).getCanonicalDecl()
                                                            : nullptr);
    if (kernel != nullptr) {
      add(*kernel, *call,
          in_device_code_ ? Rewritable{.obstacle = "it is in device code"} : syntax_of(unit_, *call));
      places_.emplace(launches_.size() - 1, call->getRParenLoc());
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
        add(*kernel, *call, syntax_of(unit_, *call, name));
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
        add(*kernel, *broken, {.obstacle = "Clang could not parse it"});
      }
    }
    return true;
  }

  bool VisitExpr(const clang::Expr* expression) override {
    if (const auto* kernel = kernel_named_by(*expression);
        kernel != nullptr && !explained_.contains(expression)) {
      add(*kernel, *expression, {.obstacle = "the kernel's address is taken"});
    }
    return true;
  }

 private:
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

  void add(const clang::FunctionDecl& kernel, const clang::Expr& launch, const Rewritable& form) {
    const clang::FunctionDecl& written = as_written(kernel);
    LaunchSite site{.range = unit_.place_of(span_of_launch(unit_, launch)),
                    .obstacle = form.obstacle,
                    .declaration = declaration_for(written, launch.getBeginLoc())};
    if (site.obstacle.empty() && site.range.file.starts_with("../")) {
      site.obstacle = "it is outside the project's folder";
    }
    if (site.obstacle.empty() &&
        std::ranges::any_of(written.parameters(), &clang::ParmVarDecl::isParameterPack)) {
      site.obstacle = "the kernel has a parameter pack";
    }
    site.syntax = site.obstacle.empty() ? form.syntax : std::nullopt;
    launches_.push_back({kernel.getNameAsString(),
                         written.isThisDeclarationADefinition() ? unit_.key_of(written) : "",
                         kernel.isTemplated() ? "" : signature_of(kernel), site});
  }

  const Outline& outline_;
  const Unit& unit_;
  std::vector<FoundLaunch> launches_;
  // Where each `<<<>>>` of launches_ ends, and what is launched there. Null is a kernel that is not known.
  std::map<std::size_t, clang::SourceLocation> places_;
  std::map<clang::SourceLocation, std::set<const clang::FunctionDecl*>> callees_;
  std::set<const clang::Expr*> explained_;
  bool in_device_code_ = false;
};

}  // namespace

std::vector<FoundLaunch> find_launches(const Outline& outline) {
  LaunchFinder finder(outline);
  for (const Item& item : outline.items()) {
    finder.TraverseDecl(item.declaration);
  }
  return finder.finish();
}

}  // namespace kernhone
