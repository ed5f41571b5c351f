#include "extractor/reach.hpp"

#include "extractor/opencl.hpp"
#include "support/text.hpp"

namespace kernhone {

using llvm::dyn_cast;

bool ReferenceVisitor::VisitDeclRefExpr(const clang::DeclRefExpr* reference) {
  refer(*reference->getFoundDecl(), reference->hasQualifier());
  refer(*reference->getDecl(), reference->hasQualifier());
  return true;
}

// `#pragma unroll COUNT`.
bool ReferenceVisitor::VisitAttributedStmt(const clang::AttributedStmt* statement) {
  for (const clang::Attr* attribute : statement->getAttrs()) {
    if (const auto* hint = dyn_cast<clang::LoopHintAttr>(attribute)) {
      TraverseStmt(hint->getValue());
    }
  }
  return true;
}

bool ReferenceVisitor::VisitMemberExpr(const clang::MemberExpr* member) {
  refer(*member->getMemberDecl(), true);
  return true;
}

bool ReferenceVisitor::VisitOverloadExpr(const clang::OverloadExpr* overloads) {
  // A dependent operator lists every operator in sight; the instantiation names the one that is used.
  if (overloads->getName().isIdentifier()) {
    for (const clang::NamedDecl* candidate : overloads->decls()) {
      refer(*candidate, static_cast<bool>(overloads->getQualifier()));
    }
  }
  return true;
}

bool ReferenceVisitor::VisitCXXConstructExpr(const clang::CXXConstructExpr* construction) {
  refer(*construction->getConstructor(), true);
  if (const auto* destructor = construction->getConstructor()->getParent()->getDestructor()) {
    refer(*destructor, true);
  }
  return true;
}

bool ReferenceVisitor::VisitCXXMethodDecl(const clang::CXXMethodDecl* method) {
  if (method->isVirtual()) {
    refer(*method, true);
  }
  return true;
}

bool ReferenceVisitor::VisitUsingDecl(const clang::UsingDecl* declaration) {
  for (const clang::UsingShadowDecl* shadow : declaration->shadows()) {
    const clang::NamedDecl* target = shadow->getTargetDecl();
    refer(*target, true);
  }
  return true;
}

bool ReferenceVisitor::VisitNamespaceAliasDecl(const clang::NamespaceAliasDecl* alias) {
  refer(*alias->getAliasedNamespace(), true);
  return true;
}

bool ReferenceVisitor::VisitTagType(const clang::TagType* type) {
  refer(*type->getDecl(), static_cast<bool>(type->getQualifier()));
  return true;
}

bool ReferenceVisitor::VisitTypedefType(const clang::TypedefType* type) {
  refer(*type->getDecl(), static_cast<bool>(type->getQualifier()));
  return true;
}

bool ReferenceVisitor::VisitUsingType(const clang::UsingType* type) {
  refer(*type->getDecl(), static_cast<bool>(type->getQualifier()));
  return true;
}

bool ReferenceVisitor::VisitConceptReference(const clang::ConceptReference* reference) {
  refer(*reference->getNamedConcept(), true);
  return true;
}

bool ReferenceVisitor::TraverseTemplateName(clang::TemplateName name) {
  if (const clang::TemplateDecl* declaration = name.getAsTemplateDecl()) {
    refer(*declaration, true);
  }
  return clang::ConstDynamicRecursiveASTVisitor::TraverseTemplateName(name);
}

namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// What it is made of, under pointers and arrays. A vector such as float4 is made of its components.
const clang::Type* scalar_of(clang::QualType type) {
  const clang::Type* inner =
      type.getNonReferenceType()->getPointeeOrArrayElementType()->getBaseElementTypeUnsafe();
  if (const auto* vector = inner->getAs<clang::VectorType>()) {
    return scalar_of(vector->getElementType());
  }
  const clang::RecordDecl* record = inner->getAsRecordDecl();
  if (record != nullptr && !record->field_empty() && name_of(**record->field_begin()) == "x") {
    return scalar_of(record->field_begin()->getType());
  }
  return inner->getCanonicalTypeUnqualified().getTypePtr();
}

class ReachVisitor : public ReferenceVisitor {
 public:
  explicit ReachVisitor(const Unit& unit) : unit_(unit) { ShouldVisitImplicitCode = true; }

  Reach run(const clang::FunctionDecl& function) {
    refer(function, true);
    while (!pending_.empty()) {
      const clang::Decl* next = pending_.back();
      pending_.pop_back();
      in_project_ = unit_.in_project(next->getLocation());
      TraverseDecl(next);
    }
    return reach_;
  }

  void refer(const clang::NamedDecl& declaration, bool /*qualified*/) override {
    if (!seen_.insert(&declaration).second) {
      return;
    }
    if (unit_.in_project(declaration.getLocation()) && !declaration.isImplicit()) {
      reach_.declarations.push_back(&declaration);
    } else if (llvm::isa<clang::FunctionDecl>(declaration)) {
      note_library_call(declaration);
    }
    if (const auto* function = dyn_cast<clang::FunctionDecl>(&declaration)) {
      if (const auto* definition = function->getDefinition();
          definition != nullptr && !is_host_only(*definition)) {
        pending_.push_back(definition);
      }
    } else if (const auto* variable = dyn_cast<clang::VarDecl>(&declaration)) {
      const clang::QualType pointee = variable->getType()->getPointeeType();
      reach_.features.shared_memory |=
          variable->hasAttr<clang::CUDASharedAttr>() ||
          (!pointee.isNull() && pointee.getAddressSpace() == clang::LangAS::opencl_local);
      if (variable->isFileVarDecl() && variable->hasInit()) {
        pending_.push_back(variable);
      }
    }
  }

  bool VisitMSPropertyRefExpr(const clang::MSPropertyRefExpr* property) override {
    const std::string_view axis = name_of(*property->getPropertyDecl());
    if (auto* axes = axes_of(*property->getPropertyDecl()); axes != nullptr && axis.size() == 1) {
      axes->at(static_cast<std::size_t>(axis[0] - 'x')) = true;
    }
    return true;
  }

  bool VisitCallExpr(const clang::CallExpr* call) override {
    using Query = WorkItemQuery::Kind;
    const std::optional<WorkItemQuery> query = work_item_query(*call);
    for (std::size_t axis = 0; query && axis < 3; ++axis) {
      const auto asks = [&](Query kind) {
        return query->axis.value_or(axis) == axis && (query->kind == kind || query->kind == Query::global_id);
      };
      reach_.features.thread_axes.at(axis) |= asks(Query::local_id);
      reach_.features.block_axes.at(axis) |= asks(Query::group_id);
    }
    return true;
  }

  bool VisitAsTypeExpr(const clang::AsTypeExpr*) override { return reach_.features.reinterprets = true; }

  bool VisitAsmStmt(const clang::AsmStmt*) override {
    reach_.features.assembly |= in_project_;
    return true;
  }

  bool VisitExplicitCastExpr(const clang::ExplicitCastExpr* cast) override {
    const clang::QualType to = cast->getTypeAsWritten();
    const clang::QualType from = cast->getSubExprAsWritten()->getType();
    const bool of_memory =
        to->isPointerType() || to->isReferenceType() || llvm::isa<clang::BuiltinBitCastExpr>(cast);
    if (in_project_ && of_memory && !to->isDependentType() && !from->isDependentType() &&
        !cast->getSubExpr()->isNullPointerConstant(unit_.context, clang::Expr::NPC_ValueDependentIsNull)) {
      const bool floats = scalar_of(to)->isFloatingType() || scalar_of(from)->isFloatingType();
      reach_.features.reinterprets |= floats && scalar_of(to) != scalar_of(from);
    }
    return true;
  }

  bool VisitMemberExpr(const clang::MemberExpr* member) override {
    const auto* field = dyn_cast<clang::FieldDecl>(member->getMemberDecl());
    if (in_project_ && field != nullptr && field->getParent()->isUnion()) {
      for (const clang::FieldDecl* other : field->getParent()->fields()) {
        reach_.features.reinterprets |=
            scalar_of(other->getType())->isFloatingType() != scalar_of(field->getType())->isFloatingType();
      }
    }
    return ReferenceVisitor::VisitMemberExpr(member);
  }

 private:
  // For a member of the types that Clang gives to threadIdx and blockIdx.
  std::array<bool, 3>* axes_of(const clang::Decl& member) {
    const auto* owner = dyn_cast<clang::RecordDecl>(member.getDeclContext());
    const std::string_view name = owner != nullptr ? name_of(*owner) : "";
    if (name == "__cuda_builtin_threadIdx_t") {
      return &reach_.features.thread_axes;
    }
    return name == "__cuda_builtin_blockIdx_t" ? &reach_.features.block_axes : nullptr;
  }

  void note_opencl_call(std::string_view name) {
    Features& features = reach_.features;
    features.atomics |= name.starts_with("atom");
    features.barriers |= starts_with_any(name, {"barrier", "work_group_", "wait_group_events"});
    features.warp_operations |= contains(name, "sub_group");
    features.textures |= contains(name, "_image");
    if (contains(name, "_linear_id") || contains(name, "sub_group") || contains(name, "work_group_")) {
      features.thread_axes.fill(true);
      features.block_axes.fill(true);
    }
  }

  void note_library_call(const clang::NamedDecl& function) {
    if (unit_.context.getLangOpts().OpenCL) {
      return note_opencl_call(name_of(function));
    }
    Features& features = reach_.features;
    if (auto* axes = axes_of(function); axes != nullptr && llvm::isa<clang::CXXConversionDecl>(function)) {
      axes->fill(true);
    }
    const std::string_view name = name_of(function);
    features.atomics |=
        starts_with_any(name, {"atomic", "__nvvm_atom", "__nv_atomic", "fetch_", "compare_exchange"});
    features.barriers |=
        starts_with_any(name, {"__syncthreads", "__barrier_sync", "__nvvm_bar"}) && !contains(name, "warp");
    features.warp_operations |=
        starts_with_any(name, {"__shfl", "__ballot", "__any", "__all_sync", "__match_", "__syncwarp",
                               "__activemask", "__reduce_", "mma_sync"});
    features.reinterprets |= in_project_ && name.starts_with("__") &&
                             (contains(name, "_as_") || name.ends_with("hiint") || name.ends_with("loint") ||
                              name == "__hiloint2double");
    features.textures |= starts_with_any(
        name, {"tex1D", "tex2D", "tex3D", "texCubemap", "surf1D", "surf2D", "surf3D", "surfCubemap"});
    // The stand-in for this library has no bodies to look into.
    if (function.getQualifiedNameAsString().starts_with("cooperative_groups::")) {
      features.thread_axes.fill(true);
      features.barriers |= name == "sync";
      features.warp_operations |= name == "tiled_partition" || name == "coalesced_threads";
      if (name == "this_grid" || name == "group_index") {
        features.block_axes.fill(true);
      }
    }
  }

  const Unit& unit_;
  Reach reach_;
  llvm::DenseSet<const clang::Decl*> seen_;
  std::vector<const clang::Decl*> pending_;
  bool in_project_ = true;
};

}  // namespace

Reach reach_of(const Unit& unit, const clang::FunctionDecl& function) {
  return ReachVisitor(unit).run(function);
}

}  // namespace kernhone
