#include "extractor/lift.hpp"

#include "extractor/functor.hpp"
#include "extractor/instance.hpp"
#include "kernel/call_operator.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using llvm::dyn_cast;
using Declarations = std::vector<const clang::Decl*>;

void add_declaration(const clang::Decl& declaration, Declarations& visible) {
  visible.push_back(&declaration);
  if (const auto* list = dyn_cast<clang::EnumDecl>(&declaration); list != nullptr && !list->isScoped()) {
    visible.insert(visible.end(), list->enumerator_begin(), list->enumerator_end());
  } else if (const auto* parts = dyn_cast<clang::DecompositionDecl>(&declaration)) {
    visible.insert(visible.end(), parts->bindings().begin(), parts->bindings().end());
  }
}

// Returns whether the lambda is in the statement, and if so adds what that declares around it.
bool find_visible(const clang::Stmt& statement, const clang::CXXRecordDecl& closure, Declarations& visible) {
  const std::size_t before = visible.size();
  if (const auto* lambda = dyn_cast<clang::LambdaExpr>(&statement)) {
    if (lambda->getLambdaClass() == &closure) {
      return true;
    }
    visible.insert(visible.end(), lambda->getCallOperator()->param_begin(),
                   lambda->getCallOperator()->param_end());
  }
  for (const clang::Stmt* child : statement.children()) {
    if (child != nullptr && find_visible(*child, closure, visible)) {
      return true;
    }
    if (const auto* list = llvm::dyn_cast_or_null<clang::DeclStmt>(child)) {
      for (const clang::Decl* declaration : list->decls()) {
        add_declaration(*declaration, visible);
      }
    }
  }
  visible.resize(before);
  return false;
}

// Whether a function's or a class's declaration can differ between the instantiations of its template.
bool is_dependent(const clang::Decl& declaration) {
  const auto* function = dyn_cast<clang::FunctionDecl>(declaration.getDeclContext());
  const auto* record = dyn_cast<clang::CXXRecordDecl>(declaration.getDeclContext());
  const clang::DeclContext* pattern = nullptr;
  if (function != nullptr && function->isTemplateInstantiation()) {
    pattern = &as_written(*function);
  } else if (record != nullptr) {
    pattern = record->getTemplateInstantiationPattern();
  }
  if (pattern == nullptr) {
    return false;
  }
  const auto written = std::ranges::find(pattern->decls_begin(), pattern->decls_end(),
                                         declaration.getLocation(), &clang::Decl::getLocation);
  if (const auto* variable = written != pattern->decls_end() ? dyn_cast<clang::VarDecl>(*written) : nullptr) {
    return variable->getType()->isDependentType() || variable->getType()->isUndeducedType() ||
           (!constant_text(llvm::cast<clang::VarDecl>(declaration)).empty() && variable->hasInit() &&
            variable->getInit()->isValueDependent());
  }
  return true;
}

class ReferenceLister : public ReferenceVisitor {
 public:
  std::set<const clang::NamedDecl*> declarations;

  void refer(const clang::NamedDecl& declaration, bool /*qualified*/) override {
    declarations.insert(&declaration);
  }
};

class Lifter {
 public:
  Lifter(const Outline& outline, const clang::CXXMethodDecl& call, std::string name)
      : outline_(outline),
        unit_(outline.unit()),
        call_(call),
        around_(*function_around(*call.getParent())),
        name_(std::move(name)) {}

  Lifted run() {
    lifted_.closure = closure_of(unit_, *call_.getParent());
    const std::optional<FileSpan> body = body_span(unit_, call_);
    if (!body) {
      return {.obstacle = "its body is in the definition of a macro"};
    }
    lifted_.body = *body;
    for (const Trace::Complaint& error : unit_.trace.errors) {
      if (error.at.isValid() && body->holds(unit_.span_of(unit_.sources.getFileLoc(error.at)))) {
        refuse("Clang could not parse its body, so what it captures is not known: " + error.message);
      }
    }
    refuse(lifted_.closure.obstacle);
    const std::string head = head_text();
    find_names(head);
    add_fields();
    add_locals();
    add_template_parameters();
    add_class_members();
    write(head);
    return std::move(lifted_);
  }

 private:
  void refuse(const std::string& why) {
    lifted_.obstacle = lifted_.obstacle.empty() ? why : lifted_.obstacle;
  }

  std::string declarator(clang::QualType type, const std::string& name = "") {
    lifted_.types.push_back(type.getCanonicalType());
    std::string text;
    llvm::raw_string_ostream out(text);
    type.getCanonicalType().print(out, global_policy(unit_.context), name);
    return text;
  }

  // A member function cannot have `auto` parameters before C++20, so they are those that it is called with.
  std::string parameters_text() {
    const clang::FunctionDecl* called = &call_;
    if (const clang::FunctionTemplateDecl* generic = call_.getDescribedFunctionTemplate()) {
      if (std::ranges::distance(generic->specializations()) != 1) {
        refuse("it is generic, and is not called with exactly one list of types");
        return "";
      }
      called = *generic->specializations().begin();
    } else if (lifted_.parameters = parameters_span(unit_, call_); lifted_.parameters) {
      return unit_.text_of(*lifted_.parameters);
    }
    std::vector<std::string> parts;
    for (const clang::ParmVarDecl* parameter : called->parameters()) {
      parts.push_back(declarator(parameter->getType(), parameter->getNameAsString()));
    }
    return join(parts, ", ");
  }

  std::string head_text() {
    const clang::QualType result = call_.getReturnType();
    const bool is_deduced = call_.getDeclaredReturnType()->getContainedAutoType() != nullptr;
    const std::string result_text = result->isVoidType()                      ? "void"
                                    : is_deduced || result->isDependentType() ? "auto"
                                                                              : declarator(result);
    const auto* on_host = call_.getAttr<clang::CUDAHostAttr>();
    return fmt::format("{}__device__ {} operator()({}){} ", on_host != nullptr ? "__host__ " : "",
                       result_text, parameters_text(), call_.isConst() ? " const" : "");
  }

  // The text has those in discarded branches, and the AST those in macros.
  void find_names(const std::string& head) {
    std::ranges::copy(identifiers_in(head + unit_.text_of(lifted_.body)),
                      std::inserter(names_, names_.end()));
    ReferenceLister lister;
    lister.TraverseStmt(call_.getBody());
    referenced_ = std::move(lister.declarations);
    for (const clang::NamedDecl* declaration : referenced_) {
      names_.emplace(name_of(*declaration));
    }
  }

  void add_template_parameter(const std::string& kind, const std::string& name, const std::string& argument) {
    template_kinds_.push_back(kind);
    template_parameters_.push_back(kind + " " + name);
    template_arguments_.push_back(argument);
  }

  void add_constant(const std::string& name, clang::QualType type, const std::string& value, bool varies) {
    if (const auto* list = type->getAsEnumDecl(); list != nullptr && !can_be_named(type)) {
      type = list->getPromotionType();
    }
    type = type.getCanonicalType().getUnqualifiedType();
    const std::string text = type->isEnumeralType() ? fmt::format("{}({})", declarator(type), value) : value;
    if (varies && type->isIntegralOrEnumerationType()) {
      add_template_parameter(declarator(type), name, text);
    } else {
      members_ += fmt::format("  static constexpr {} = {};\n", declarator(type, name), text);
    }
    if (std::int64_t number = 0; !llvm::StringRef(value).getAsInteger(10, number)) {
      lifted_.constants[name] = number;
    }
  }

  void add_object(clang::QualType type) {
    const clang::CXXRecordDecl& record = *(base_ = type->getAsCXXRecordDecl());
    base_text_ = " : " + declarator(type.getUnqualifiedType());
    // A field may start in the padding at the end of a base class, but not in that of another field.
    const clang::ASTRecordLayout& layout = unit_.context.getASTRecordLayout(&record);
    const auto padding =
        layout.getSize().getQuantity() - (record.isEmpty() ? 0 : layout.getDataSize().getQuantity());
    if (padding > 0) {
      members_ += fmt::format("  char {}padding[{}];\n", unnamed_field, padding);
    }
  }

  bool is_inherited(const std::string& name) const {
    const clang::DeclarationName wanted(unit_.preprocessor.getIdentifierInfo(name));
    return base_ != nullptr && base_->hasMemberName(wanted);
  }

  bool take(const std::string& name) {
    if (is_inherited(name) && names_.contains("this") && names_.contains(name)) {
      refuse(fmt::format("`{}` is both a variable and a member of its class", name));
    }
    return !name.empty() && taken_.insert(name).second;
  }

  void add_fields() {
    for (const Closure::Member& member : lifted_.closure.members) {
      const std::string name = member.variable != nullptr ? member.variable->getNameAsString() : "";
      clang::QualType type = member.type.getCanonicalType();
      type.removeLocalConst();
      if (!can_be_named(type)) {
        refuse(fmt::format("it captures `{}`, which is of a lambda's type or a local one",
                           member.is_object ? "*this" : name));
      } else if (member.is_object) {
        add_object(type);
      } else if (!member.is_read) {
        members_ += fmt::format("  {};\n", declarator(type, std::string(unnamed_field) + name));
      } else if (!take(name)) {
        refuse("it captures a parameter pack");
      } else if (is_dependent(*member.variable)) {
        add_template_parameter("class", name + "_type", declarator(type));
        members_ += fmt::format("  {0}_type {0};\n", name);
      } else {
        members_ += fmt::format("  {};\n", declarator(type, name));
      }
    }
  }

  // Returns whether it is a type or a constant, which a member can stand for.
  bool add_member_for(const clang::NamedDecl& declaration) {
    const std::string name = declaration.getNameAsString();
    if (const auto* type = dyn_cast<clang::TypeDecl>(&declaration)) {
      const clang::QualType meant = unit_.context.getCanonicalTypeDeclType(type);
      if (can_be_named(meant) && is_dependent(declaration)) {
        add_template_parameter("class", name, declarator(meant));
      } else if (can_be_named(meant)) {
        members_ += fmt::format("  using {} = {};\n", name, declarator(meant));
      }
      return can_be_named(meant);
    }
    const auto* value = dyn_cast<clang::ValueDecl>(&declaration);
    const std::string text = value != nullptr ? constant_text(*value) : "";
    if (!text.empty()) {
      add_constant(name, value->getType(), text, is_dependent(declaration));
    }
    return !text.empty();
  }

  // A name that has no member must not come to mean something from further out.
  void add_or_hide(const clang::NamedDecl& declaration, bool hides) {
    const std::string name(name_of(declaration));
    if (declaration.isImplicit() || !take(name) || (names_.contains(name) && add_member_for(declaration))) {
      return;
    }
    if (referenced_.contains(&declaration) && !declaration.isCXXInstanceMember()) {
      refuse(
          fmt::format("it names `{}` from the code around it, which it does not capture and which is no "
                      "plain type or constant",
                      name));
    }
    if (hides) {
      hidden_.push_back(name);
    }
  }

  void add_locals() {
    Declarations visible(around_.param_begin(), around_.param_end());
    if (around_.getBody() != nullptr) {
      find_visible(*around_.getBody(), *call_.getParent(), visible);
    }
    for (const clang::Decl* declaration : llvm::reverse(visible)) {
      if (llvm::isa<clang::UsingDecl, clang::UsingDirectiveDecl, clang::NamespaceAliasDecl>(declaration)) {
        lifted_.usings.insert(lifted_.usings.begin(), declaration);
      } else if (const auto* named = dyn_cast<clang::NamedDecl>(declaration);
                 named != nullptr && !llvm::isa<clang::FunctionDecl>(named)) {
        add_or_hide(*named, true);
      }
    }
    std::ranges::reverse(hidden_);
  }

  void add_template_arguments(const clang::TemplateParameterList& parameters,
                              const clang::TemplateArgumentList& arguments) {
    for (unsigned i = 0; i < std::min(parameters.size(), arguments.size()); ++i) {
      const std::string name(name_of(*parameters.getParam(i)));
      const clang::TemplateArgument& argument = arguments[i];
      if (!take(name)) {
        continue;
      }
      if (argument.getKind() == clang::TemplateArgument::Integral) {
        add_constant(name, argument.getIntegralType(), llvm::toString(argument.getAsIntegral(), 10), true);
      } else if (argument.getKind() == clang::TemplateArgument::Type && names_.contains(name) &&
                 can_be_named(argument.getAsType())) {
        add_template_parameter("class", name, declarator(argument.getAsType()));
      } else if (names_.contains(name)) {
        refuse(fmt::format("it names the template parameter `{}`, which is no plain type or integer", name));
      } else {
        hidden_.push_back(name);
      }
    }
  }

  void add_template_parameters() {
    const clang::FunctionDecl& written = as_written(around_);
    if (written.getDescribedTemplateParams() != nullptr &&
        around_.getTemplateSpecializationArgs() != nullptr) {
      add_template_arguments(*written.getDescribedTemplateParams(), *around_.getTemplateSpecializationArgs());
    }
    const auto* owner = dyn_cast<clang::ClassTemplateSpecializationDecl>(around_.getDeclContext());
    if (owner != nullptr && around_.isTemplateInstantiation()) {
      const unsigned lists = written.getNumTemplateParameterLists();
      const clang::TemplateParameterList* parameters =
          lists > 0 ? written.getTemplateParameterList(lists - 1)
                    : llvm::cast<clang::Decl>(written.getDeclContext())->getDescribedTemplateParams();
      if (parameters != nullptr) {
        add_template_arguments(*parameters, owner->getTemplateInstantiationArgs());
      }
    }
  }

  void add_members_of(const clang::CXXRecordDecl& record) {
    Declarations members;
    for (const clang::Decl* member : record.decls()) {
      add_declaration(*member, members);
    }
    for (const clang::Decl* member : members) {
      if (const auto* named = dyn_cast<clang::NamedDecl>(member)) {
        add_or_hide(*named, !outline_.items_named(std::string(name_of(*named))).empty() &&
                                named->getIdentifier() != nullptr);
      }
    }
    for (const clang::CXXBaseSpecifier& base : record.bases()) {
      if (const clang::CXXRecordDecl* parent = base.getType()->getAsCXXRecordDecl()) {
        add_members_of(*parent);
      }
    }
  }

  void add_class_members() {
    for (const clang::DeclContext* scope = around_.getParent(); scope != nullptr;
         scope = scope->getParent()) {
      const auto* record = dyn_cast<clang::CXXRecordDecl>(scope);
      if (record == nullptr) {
        continue;
      }
      const clang::CXXRecordDecl* pattern = record->getTemplateInstantiationPattern();
      lifted_.owners.push_back(pattern != nullptr ? pattern : record);
      if (record != base_) {
        add_members_of(*record);
      }
    }
  }

  void write(const std::string& head) {
    std::string& spelling = lifted_.closure.spelling = name_;
    for (const clang::DeclContext* scope = around_.getParent(); scope != nullptr;
         scope = scope->getParent()) {
      if (const auto* space = dyn_cast<clang::NamespaceDecl>(scope)) {
        const std::string name(name_of(*space));
        lifted_.scopes.insert(lifted_.scopes.begin(),
                              fmt::format("{}namespace {}{{", space->isInline() ? "inline " : "",
                                          name.empty() ? "" : name + " "));
        spelling.insert(0, name.empty() ? "" : name + "::");
      }
    }
    std::string& text = lifted_.text;
    for (const clang::Decl* declaration : lifted_.usings) {
      llvm::raw_string_ostream out(text);
      // The source may hold nothing else of that namespace.
      if (const auto* directive = dyn_cast<clang::UsingDirectiveDecl>(declaration);
          directive != nullptr && directive->getNominatedNamespace()->getParent()->isTranslationUnit() &&
          lifted_.scopes.empty()) {
        out << "namespace " << directive->getNominatedNamespace()->getName() << " {}\n";
      }
      declaration->print(out, unit_.context.getPrintingPolicy());
      out << ";\n";
    }
    text += fmt::format("// A lambda of `{}`, with what it captures.\n", around_.getNameAsString());
    if (!template_parameters_.empty()) {
      text += fmt::format("template <{}>\n", join(template_parameters_, ", "));
      spelling += fmt::format("<{}>", join(template_arguments_, ", "));
      lifted_.friendship = fmt::format("template <{}> ", join(template_kinds_, ", "));
    }
    lifted_.friendship += fmt::format("friend struct {};", name_);
    text += fmt::format("struct {}{} {{\n{}", name_, base_text_, members_);
    if (!hidden_.empty()) {
      text +=
          fmt::format("  typedef struct {}name {};  // Not captured.\n", unnamed_field, join(hidden_, ", "));
    }
    text += "\n  ";
    lifted_.call.begin = text.size();
    text += head + reindented(unit_.text_of(lifted_.body), "  ");
    lifted_.call.end = text.size();
    text += "\n};";
  }

  const Outline& outline_;
  const Unit& unit_;
  const clang::CXXMethodDecl& call_;
  const clang::FunctionDecl& around_;
  std::string name_;
  Lifted lifted_;
  // What the lambda names.
  std::set<std::string> names_;
  std::set<const clang::NamedDecl*> referenced_;
  // From the innermost scope outwards.
  std::set<std::string> taken_;
  std::vector<std::string> hidden_;
  std::vector<std::string> template_kinds_;
  std::vector<std::string> template_parameters_;
  std::vector<std::string> template_arguments_;
  // The class of `*this`.
  const clang::CXXRecordDecl* base_ = nullptr;
  std::string base_text_;
  std::string members_;
};

}  // namespace

Lifted lift(const Outline& outline, const clang::CXXMethodDecl& call, const std::string& name) {
  return Lifter(outline, call, name).run();
}

}  // namespace kernhone
