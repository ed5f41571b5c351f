#include "extractor/instance.hpp"

#include "kernel/symbol.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using llvm::dyn_cast;

std::string with_functor(const std::string& text, const Closure& closure) {
  if (closure.record == nullptr) {
    return text;
  }
  const clang::ASTContext& context = closure.record->getASTContext();
  const clang::QualType type = context.getCanonicalTagType(closure.record);
  return replace_all(text, type.getAsString(global_policy(context)), closure.spelling);
}

class TypeTable {
 public:
  TypeTable(const clang::ASTContext& context, const Closure& closure, Types& types)
      : context_(context), closure_(closure), types_(types) {}

  TypeId add(clang::QualType written) {
    clang::Qualifiers dropped;
    const clang::QualType type = context_.getUnqualifiedArrayType(written.getCanonicalType(), dropped);
    const auto [entry, is_new] = ids_.try_emplace(type.getAsOpaquePtr(), static_cast<TypeId>(types_.size()));
    const TypeId id = entry->second;
    if (is_new) {
      types_.emplace_back();
      // Describing it adds other types, which moves the table.
      Type described = describe(type);
      types_[static_cast<std::size_t>(id)] = std::move(described);
    }
    return id;
  }

  static bool has_layout(clang::QualType type) {
    const clang::TagDecl* tag = type->getBaseElementTypeUnsafe()->getAsTagDecl();
    return !type->isIncompleteType() && !type->isFunctionType() && !type->isDependentType() &&
           !type->isUndeducedType() && (tag == nullptr || !tag->isInvalidDecl());
  }

  std::size_t alignment_of(clang::QualType type) const {
    if (!has_layout(type) || !is_laid_out_here(type)) {
      return has_layout(type) ? context_.getTypeAlign(type) / 8 : 1;
    }
    std::size_t most = 1;
    for (const Closure::Member& member : members_of(*type->getAsCXXRecordDecl())) {
      most = std::max(most, alignment_of(member.type));
    }
    return most;
  }

 private:
  bool is_laid_out_here(clang::QualType type) const {
    return closure_.record != nullptr && type->isRecordType() && holds_closure(type, closure_);
  }

  std::vector<Closure::Member> members_of(const clang::CXXRecordDecl& record) const {
    if (&record == closure_.record) {
      return closure_.members;
    }
    std::vector<Closure::Member> members;
    for (const clang::FieldDecl* field : record.fields()) {
      members.push_back({field, field->getType()});
    }
    return members;
  }

  // What is never read is left out like padding, so that it is neither followed nor varied.
  void lay_out(clang::QualType type, Type& result) {
    result.kind = TypeKind::record;
    for (const Closure::Member& member : members_of(*type->getAsCXXRecordDecl())) {
      const std::size_t offset = llvm::alignTo(result.size, alignment_of(member.type));
      const TypeId id = add(member.type);
      result.size = offset + types_[static_cast<std::size_t>(id)].size;
      if (member.is_object) {
        add_fields(*member.type->getAsCXXRecordDecl(), offset, result.fields);
      } else if (member.is_read) {
        result.fields.push_back({member.variable->getNameAsString(), offset, id});
      }
    }
    result.size = llvm::alignTo(std::max<std::size_t>(result.size, 1), alignment_of(type));
    std::ranges::stable_sort(result.fields, {}, &Field::offset);
  }

  Type describe(clang::QualType type) {
    Type result{.spelling = with_functor(type.getAsString(global_policy(context_)), closure_)};
    if (!has_layout(type)) {
      return result;
    }
    if (is_laid_out_here(type)) {
      lay_out(type, result);
      return result;
    }
    const clang::RecordDecl* record = type->getAsRecordDecl();
    result.size = static_cast<std::size_t>(context_.getTypeSize(type) / 8);
    if (type->isPointerType() && type->getPointeeType().getAddressSpace() == clang::LangAS::opencl_local) {
      result.spelling = "__local";
    } else if (const auto* vector = type->getAs<clang::VectorType>()) {
      result.kind = TypeKind::array;
      result.element = add(vector->getElementType());
      result.count = result.size / types_[static_cast<std::size_t>(result.element)].size;
    } else if (type->isPointerType() || type->isReferenceType()) {
      result.kind = TypeKind::pointer;
      result.element = add(type->getPointeeType());
    } else if (const auto* array = context_.getAsConstantArrayType(type)) {
      result.kind = TypeKind::array;
      result.element = add(array->getElementType());
      result.count = array->getZExtSize();
    } else if (type->isBooleanType()) {
      result.kind = TypeKind::boolean;
    } else if (type->isIntegralOrEnumerationType() && result.size <= 8) {
      result.kind =
          type->isSignedIntegerOrEnumerationType() ? TypeKind::signed_integer : TypeKind::unsigned_integer;
    } else if (type->isBFloat16Type() || result.spelling == "__nv_bfloat16") {
      result.kind = TypeKind::bfloat;
    } else if ((type->isRealFloatingType() && result.size <= 8) || result.spelling == "__half") {
      result.kind = TypeKind::floating;
    } else if (record != nullptr && !record->isUnion()) {
      result.kind = TypeKind::record;
      add_fields(*record, 0, result.fields);
      std::ranges::stable_sort(result.fields, {}, &Field::offset);
    }
    return result;
  }

  void add_fields(const clang::RecordDecl& record, std::size_t start, std::vector<Field>& fields) {
    const clang::ASTRecordLayout& layout = context_.getASTRecordLayout(&record);
    const auto* derived = dyn_cast<clang::CXXRecordDecl>(&record);
    for (const clang::CXXBaseSpecifier& base :
         derived != nullptr ? derived->bases()
                            : clang::CXXRecordDecl::base_class_const_range(nullptr, nullptr)) {
      if (const auto* parent = base.getType()->getAsCXXRecordDecl(); parent != nullptr && !base.isVirtual()) {
        add_fields(*parent, start + static_cast<std::size_t>(layout.getBaseClassOffset(parent).getQuantity()),
                   fields);
      }
    }
    std::size_t bits_end = 0;
    for (const clang::FieldDecl* field : record.fields()) {
      const std::uint64_t bit = layout.getFieldOffset(field->getFieldIndex());
      const auto* inner = field->getType()->getAsRecordDecl();
      if (field->isBitField()) {
        // Each byte belongs to the first bit-field that touches it.
        const std::size_t first = std::max<std::size_t>(bits_end, bit / 8);
        bits_end = std::max<std::size_t>(first, (bit + field->getBitWidthValue() + 7) / 8);
        if (bits_end > first) {
          types_.push_back({.spelling = "bit-field", .size = bits_end - first});
          fields.push_back({field->getNameAsString(), start + first, static_cast<TypeId>(types_.size() - 1)});
        }
      } else if (field->isAnonymousStructOrUnion() && !inner->isUnion()) {
        add_fields(*inner, start + bit / 8, fields);
      } else {
        fields.push_back({field->getNameAsString(), start + bit / 8, add(field->getType())});
      }
    }
  }

  const clang::ASTContext& context_;
  const Closure& closure_;
  Types& types_;
  std::map<const void*, TypeId> ids_;
};

std::string argument_text(const clang::TemplateArgument& argument, const clang::ASTContext& context) {
  if (argument.getKind() == clang::TemplateArgument::Pack) {
    std::vector<std::string> parts;
    for (const clang::TemplateArgument& element : argument.pack_elements()) {
      parts.push_back(argument_text(element, context));
    }
    return join(parts, ", ");
  }
  std::string text;
  llvm::raw_string_ostream out(text);
  argument.print(global_policy(context), out, true);
  return text;
}

void add_template_arguments(const clang::FunctionDecl& function, Instance& instance) {
  const clang::TemplateParameterList& parameters = *as_written(function).getDescribedTemplateParams();
  for (unsigned i = 0; i < parameters.size(); ++i) {
    const clang::TemplateArgument& argument = function.getTemplateSpecializationArgs()->get(i);
    const std::string name = parameters.getParam(i)->getNameAsString();
    instance.template_arguments.push_back({name, argument_text(argument, function.getASTContext()),
                                           llvm::isa<clang::TemplateTypeParmDecl>(parameters.getParam(i))});
    if (argument.getKind() == clang::TemplateArgument::Integral && !name.empty()) {
      instance.constants[name] = argument.getAsIntegral().extOrTrunc(64).getSExtValue();
    }
  }
}

bool is_writable_global(const clang::VarDecl& variable) {
  return variable.isFileVarDecl() && !variable.isTemplated() && !variable.hasAttr<clang::CUDASharedAttr>() &&
         (variable.hasAttr<clang::CUDADeviceAttr>() || variable.hasAttr<clang::CUDAConstantAttr>()) &&
         !variable.getType().isConstant(variable.getASTContext());
}

class LocalTypeFinder : public clang::ConstDynamicRecursiveASTVisitor {
 public:
  const clang::CXXRecordDecl* lifted = nullptr;

  bool VisitTagType(const clang::TagType* type) override {
    const clang::TagDecl* tag = type->getDecl();
    if (tag == lifted) {
      return true;
    }
    const auto* instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(tag);
    return tag->getParentFunctionOrMethod() == nullptr && tag->hasNameForLinkage() &&
           (instance == nullptr || TraverseTemplateArguments(instance->getTemplateArgs().asArray()));
  }
};

}  // namespace

std::string global_name(const clang::NamedDecl& declaration) {
  std::string name;
  llvm::raw_string_ostream out(name);
  declaration.getNameForDiagnostic(out, global_policy(declaration.getASTContext()), true);
  return name;
}

clang::PrintingPolicy global_policy(const clang::ASTContext& context) {
  clang::PrintingPolicy policy = context.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  policy.SuppressTagKeyword = true;
  policy.FullyQualifiedName = true;
  policy.UsePreferredNames = false;
  return policy;
}

std::vector<const clang::FunctionDecl*> instances_of(const clang::FunctionDecl& kernel) {
  const clang::FunctionTemplateDecl* generic = kernel.getDescribedFunctionTemplate();
  if (generic == nullptr) {
    return {&kernel};
  }
  std::vector<const clang::FunctionDecl*> instances;
  for (const clang::FunctionDecl* instance : generic->specializations()) {
    // Overload resolution declares instances that are never compiled.
    if (instance->isTemplateInstantiation() && (instance->isDefined() || instance->isUsed())) {
      instances.push_back(instance->isDefined() ? instance->getDefinition() : instance);
    }
  }
  return instances;
}

bool can_be_named(const clang::FunctionDecl& instance, const clang::CXXRecordDecl* lifted) {
  LocalTypeFinder finder;
  finder.lifted = lifted;
  const clang::TemplateArgumentList* arguments = instance.getTemplateSpecializationArgs();
  return arguments == nullptr || finder.TraverseTemplateArguments(arguments->asArray());
}

bool can_be_named(clang::QualType type) { return LocalTypeFinder().TraverseType(type.getCanonicalType()); }

std::string signature_of(const clang::FunctionDecl& instance) {
  const std::unique_ptr<clang::MangleContext> mangler(instance.getASTContext().createMangleContext());
  if (instance.getASTContext().getLangOpts().OpenCL || !mangler->shouldMangleDeclName(&instance) ||
      instance.getType()->containsErrors()) {
    return instance.getNameAsString();
  }
  std::string symbol;
  llvm::raw_string_ostream out(symbol);
  mangler->mangleName(clang::GlobalDecl(&instance, clang::KernelReferenceKind::Kernel), out);
  return plain_signature(symbol);
}

Instance describe_instance(const clang::FunctionDecl& function, const Reach& reach, const Closure& closure) {
  const clang::ASTContext& context = function.getASTContext();
  Instance instance{.signature = signature_of(function),
                    .expression = with_functor(global_name(function), closure)};
  if (function.isTemplateInstantiation()) {
    add_template_arguments(function, instance);
  }
  for (TemplateArgument& argument : instance.template_arguments) {
    argument.text = with_functor(argument.text, closure);
  }
  TypeTable table(context, closure, instance.types);
  std::size_t offset = 0;
  for (const clang::ParmVarDecl* parameter : function.parameters()) {
    const clang::QualType type = parameter->getType();
    offset = llvm::alignTo(offset, table.alignment_of(type));
    instance.slots.push_back({offset, table.add(type)});
    offset += instance.types[static_cast<std::size_t>(instance.slots.back().type)].size;
  }
  for (const clang::NamedDecl* declaration : reach.declarations) {
    const auto* variable = dyn_cast<clang::VarDecl>(declaration);
    if (variable != nullptr && is_writable_global(*variable) &&
        std::ranges::count(instance.globals, global_name(*variable), &Global::name) == 0) {
      instance.globals.push_back(
          {global_name(*variable), table.add(variable->getMostRecentDecl()->getType())});
    }
  }
  return instance;
}

}  // namespace kernhone
