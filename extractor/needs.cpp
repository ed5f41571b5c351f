#include "extractor/needs.hpp"

#include <clang/AST/DeclFriend.h>

#include "support/text.hpp"

namespace kernhone {
namespace {

using llvm::dyn_cast;

template <class Value>
void add_once(std::vector<Value>& values, const Value& value) {
  if (std::ranges::find(values, value) == values.end()) {
    values.push_back(value);
  }
}

class NeedsFinder : public ReferenceVisitor {
 public:
  NeedsFinder(const Outline& outline, const clang::FunctionDecl& kernel, const Lifted* lambda)
      : outline_(outline), unit_(outline.unit()), kernel_(kernel), needs_{.lambda = lambda} {}

  void examine(const Lifted& lambda) {
    const clang::FunctionDecl& call = *lambda.closure.record->getLambdaCallOperator();
    for (const clang::FunctionDecl* form : {&call, &as_written(call)}) {
      TraverseStmt(form->getBody());
      for (const clang::ParmVarDecl* parameter : form->parameters()) {
        TraverseDecl(parameter);
      }
    }
    for (const clang::QualType type : lambda.types) {
      TraverseType(type);
    }
    for (const clang::Decl* declaration : lambda.usings) {
      TraverseDecl(declaration);
    }
    std::vector<Edit> inclusions;
    examine_text(lambda.body, inclusions);
    examine_text(lambda.parameters.value_or(lambda.body), inclusions);
  }

  Needs finish() {
    do {
      while (!pending_.empty()) {
        const Item* item = pending_.back();
        pending_.pop_back();
        examine(*item);
      }
      keep_using_directives();
    } while (!pending_.empty());
    add_header_settings();
    return needs_;
  }

  void refer(const clang::NamedDecl& declaration, bool qualified) override {
    if (!seen_.insert({&declaration, qualified}).second || declaration.getLocation().isInvalid()) {
      return;
    }
    if (!unit_.in_project(declaration.getLocation())) {
      if (const std::string header = header_of(unit_, declaration, qualified); !header.empty()) {
        add_once(needs_.headers, header);
        note_scopes(declaration);
      }
      return;
    }
    // What a lambda takes from the function around it is in its functor, so that function is not needed.
    if (llvm::isa<clang::NamespaceDecl>(declaration) ||
        (needs_.lambda != nullptr && declaration.getParentFunctionOrMethod() != nullptr)) {
      return;
    }
    note_scopes(declaration);
    if (const auto* function = dyn_cast<clang::FunctionDecl>(&declaration)) {
      keep_function(*function);
    } else {
      keep_other(declaration);
    }
  }

  bool TraverseDecl(const clang::Decl* declaration) override {
    if (declaration != nullptr && needs_.lambda != nullptr && drop_member(*declaration)) {
      return true;
    }
    const auto* function = llvm::dyn_cast_or_null<clang::FunctionDecl>(declaration);
    if (function == nullptr || !drop_body(*function)) {
      return ReferenceVisitor::TraverseDecl(declaration);
    }
    return function->getTypeSourceInfo() == nullptr ||
           TraverseTypeLoc(function->getTypeSourceInfo()->getTypeLoc());
  }

  bool VisitRecordDecl(const clang::RecordDecl* record) override {
    needs_.packs |= record->hasAttr<clang::MaxFieldAlignmentAttr>();
    if (item_ != nullptr && needs_.lambda != nullptr &&
        std::ranges::count(needs_.lambda->owners, record) > 0) {
      const FileSpan brace = unit_.span_of(record->getBraceRange().getEnd());
      if (record->getBraceRange().getEnd().isFileID() && brace.file == item_->parsed.file) {
        needs_.items[item_].push_back({brace.bytes, fmt::format("  {}\n}}", needs_.lambda->friendship)});
      }
    }
    return true;
  }

 private:
  void keep(const std::vector<const Item*>& items) {
    for (const Item* item : items) {
      if (needs_.items.try_emplace(item).second) {
        pending_.push_back(item);
      }
    }
  }

  void keep_function(const clang::FunctionDecl& function) {
    const clang::FunctionDecl& written = as_written(function);
    const clang::FunctionDecl* definition = written.getDefinition();
    // A host function's first declaration is enough, and none is needed after a definition.
    for (const clang::FunctionDecl* form = is_host_only(written) ? written.getFirstDecl() : &written;
         form != nullptr; form = form->getPreviousDecl()) {
      if (form->getFriendObjectKind() == clang::Decl::FOK_None || form == definition) {
        keep(outline_.items_at(form->getLocation()));
      }
    }
    if (definition == nullptr && written.hasAttr<clang::CUDADeviceAttr>() && !written.isImplicit() &&
        !written.isPureVirtual() && !function.isTemplated() && function.isUsed()) {
      needs_.undefined.insert(written.getNameAsString());
    }
    if (const auto* primary = function.getPrimaryTemplate()) {
      refer(*primary, true);
    }
  }

  void keep_other(const clang::NamedDecl& declaration) {
    if (const auto* generic = dyn_cast<clang::FunctionTemplateDecl>(&declaration)) {
      refer(*generic->getTemplatedDecl(), true);
      return;
    }
    if (const auto* instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(&declaration)) {
      refer(*instance->getSpecializedTemplate(), true);
      TraverseTemplateArguments(instance->getTemplateArgs().asArray());
    }
    if (const auto* variable = dyn_cast<clang::VarDecl>(&declaration)) {
      if (const auto* pattern = variable->getTemplateInstantiationPattern()) {
        refer(*pattern, true);
      }
    }
    for (const clang::Decl* form : declaration.redecls()) {
      // `struct Cell*` in some function's parameters declares Cell too, but that function is not needed.
      const auto* tag = dyn_cast<clang::TagDecl>(form);
      const bool in_passing =
          tag != nullptr && !tag->isFreeStanding() && !tag->isThisDeclarationADefinition();
      if (form->getFriendObjectKind() == clang::Decl::FOK_None && !in_passing) {
        keep(outline_.items_at(form->getLocation()));
      }
    }
    // Traits choose among specialisations without naming any.
    if (llvm::isa<clang::ClassTemplateDecl, clang::VarTemplateDecl>(declaration)) {
      for (const Item* item : outline_.items_named(declaration.getNameAsString())) {
        if (item->declaration->getDeclContext()->Equals(declaration.getDeclContext())) {
          keep({item});
        }
      }
    }
  }

  // Lambdas capture the project's containers, whose host side names the standard library, which NVRTC lacks.
  bool drop_member(const clang::Decl& member) {
    const auto* guest = dyn_cast<clang::FriendDecl>(&member);
    const clang::Decl* declared = guest != nullptr ? guest->getFriendDecl() : &member;
    const clang::FunctionDecl* function = declared != nullptr ? declared->getAsFunction() : nullptr;
    const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(function);
    // The others have a say in the class's layout, or in how it is copied.
    const bool is_plain =
        method == nullptr || (method->getKind() == clang::Decl::CXXMethod && !method->isVirtual() &&
                              method->getOverloadedOperator() != clang::OO_Equal);
    if (item_ == nullptr || function == nullptr || !member.getLexicalDeclContext()->isRecord() ||
        !is_host_only(*function) || !is_plain || member.getEndLoc().isMacroID()) {
      return false;
    }
    FileSpan span = unit_.span_of(member.getSourceRange());
    const FileText& text = outline_.text(span.file);
    const auto before = text.tokens_in({item_->parsed.bytes.begin, span.bytes.begin});
    // An attribute or a macro in front of it would pass to the next member.
    if (span.file != item_->parsed.file || text.balanced(span.bytes) != span.bytes || before.empty() ||
        !contains(";{}:", before.back().text)) {
      return false;
    }
    span.bytes = {before.back().range.end, text.past_semicolon(span.bytes.end, true)};
    needs_.items[item_].push_back({span.bytes, ""});
    return true;
  }

  bool drop_body(const clang::FunctionDecl& function) {
    const auto* body = llvm::dyn_cast_or_null<clang::CompoundStmt>(
        function.doesThisDeclarationHaveABody() ? function.getBody() : nullptr);
    if (item_ == nullptr || body == nullptr || !is_host_only(function) || function.isOutOfLine() ||
        body->getLBracLoc().isMacroID() || body->getRBracLoc().isMacroID() ||
        function.getDeclaredReturnType()->getContainedAutoType() != nullptr) {
      return false;
    }
    FileSpan span = unit_.span_of(body->getSourceRange());
    const FileText& text = outline_.text(span.file);
    span.bytes.begin = text.end_before(span.bytes.begin);
    if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&function)) {
      for (const clang::CXXCtorInitializer* initializer : constructor->inits()) {
        if (initializer->isWritten() && initializer->getSourceOrder() == 0) {
          span.bytes.begin = text.end_before(unit_.span_of(initializer->getSourceRange()).bytes.begin, 1);
        }
      }
    }
    if (span.file != item_->parsed.file || text.balanced(span.bytes) != span.bytes) {
      return false;
    }
    needs_.items[item_].push_back({span.bytes, ";"});
    return true;
  }

  void examine(const Item& item) {
    item_ = &item;
    TraverseDecl(item.declaration);
    item_ = nullptr;
    const FileSpan whole = outline_.whole(item);
    keep(outline_.items_over(whole));
    examine_text(whole, needs_.items[&item]);
  }

  void examine_text(const FileSpan& whole, std::vector<Edit>& edits) {
    const auto is_kept = [&](const FileSpan& span) {
      return whole.holds(span) && std::ranges::none_of(edits, [&](const Edit& edit) {
               return FileSpan{whole.file, edit.range}.holds(span);
             });
    };
    if (const auto uses = unit_.trace.macro_uses.find(whole.file); uses != unit_.trace.macro_uses.end()) {
      for (const Trace::MacroUse& use : uses->second) {
        const std::size_t offset = unit_.sources.getFileOffset(use.at);
        if (is_kept({whole.file, {offset, offset + 1}})) {
          keep_macro(use.macro, use.at, false);
        }
      }
    }
    const std::vector<FileSpan> unparsed = unparsed_parts(whole);
    for (const Token& token : outline_.text(whole.file).tokens_in(whole.bytes)) {
      const FileSpan span{whole.file, token.range};
      if (is_kept(span)) {
        const auto at = unit_.sources.getComposedLoc(whole.file, static_cast<unsigned>(token.range.begin));
        const bool by_name =
            std::ranges::any_of(unparsed, [&](const FileSpan& part) { return part.holds(span); });
        keep_names(token.text, at, by_name);
        if (directive_name(token) == "include") {
          write_out_inclusion(at, token.range, edits);
        }
      }
    }
  }

  // Where the AST says nothing of what is used: other branches of an #if, and all of an item with an error.
  std::vector<FileSpan> unparsed_parts(const FileSpan& whole) {
    for (const Trace::Complaint& error : unit_.trace.errors) {
      if (error.at.isValid() && whole.holds(unit_.span_of(error.at))) {
        for (const std::string& header : unit_.trace.missing_headers) {
          if (contains(header, "cu") || contains(header, "mma") || contains(header, "thrust/")) {
            add_once(needs_.headers, "<" + header + ">");
          }
        }
        return {whole};
      }
    }
    std::vector<FileSpan> parts;
    for (const clang::SourceRange& skipped : unit_.trace.skipped) {
      if (unit_.sources.getFileID(skipped.getBegin()) == whole.file) {
        parts.push_back(unit_.span_of(skipped));
      }
    }
    return parts;
  }

  void write_out_inclusion(clang::SourceLocation hash, TextRange directive, std::vector<Edit>& edits) {
    for (const auto& [file, inclusion] : unit_.trace.inclusions) {
      if (inclusion.hash == hash) {
        edits.push_back({directive, clean_text(unit_.bytes_of(file))});
        keep_names(edits.back().text, hash, true);
      }
    }
  }

  void keep_names(std::string_view source, clang::SourceLocation at, bool by_name) {
    for (const std::string& name : identifiers_in(source)) {
      const clang::IdentifierInfo* identifier = unit_.preprocessor.getIdentifierInfo(name);
      const clang::MacroInfo* info =
          unit_.preprocessor.getMacroDefinitionAtLoc(identifier, at).getMacroInfo();
      if (info != nullptr && (by_name || unit_.in_project(info->getDefinitionLoc()))) {
        keep_macro({identifier, info}, at, by_name);
      }
      for (const Item* item : outline_.items_named(name)) {
        const clang::Decl& declared = declared_by(*item);
        const bool is_other_kernel = declared.hasAttr<clang::CUDAGlobalAttr>() && &declared != &kernel_;
        if (by_name && !is_other_kernel) {
          refer(llvm::cast<clang::NamedDecl>(declared), true);
        }
        if (llvm::isa<clang::NamespaceAliasDecl>(declared)) {
          keep({item});
        }
      }
    }
  }

  void keep_macro(const Macro& macro, clang::SourceLocation at, bool by_name) {
    if (!seen_.insert({macro.info, by_name}).second || macro.name->isStr("__NVCC__")) {
      return;
    }
    if (!unit_.in_project(macro.info->getDefinitionLoc())) {
      if (const std::string header = header_of(unit_, macro); !header.empty()) {
        add_once(needs_.headers, header);
      }
      return;
    }
    if (std::ranges::count(needs_.macros, macro.info, &Macro::info) == 0) {
      needs_.macros.push_back(macro);
    }
    for (const clang::Token& token : macro.info->tokens()) {
      if (token.is(clang::tok::identifier) && macro.info->getParameterNum(token.getIdentifierInfo()) < 0) {
        keep_names(token.getIdentifierInfo()->getName(), at, by_name);
      }
    }
  }

  void note_scopes(const clang::Decl& declaration) {
    for (const auto* scope = declaration.getDeclContext(); scope != nullptr; scope = scope->getParent()) {
      scopes_.insert(scope->getPrimaryContext());
    }
  }

  void keep_using_directives() {
    const std::vector<const Item*> around =
        needs_.lambda != nullptr ? outline_.items_over(needs_.lambda->body) : std::vector<const Item*>();
    for (const Item& item : outline_.items()) {
      const auto* directive = dyn_cast<clang::UsingDirectiveDecl>(item.declaration);
      if (directive != nullptr &&
          (&item < needs_.items.rbegin()->first || (!around.empty() && &item < around.front())) &&
          scopes_.contains(directive->getNominatedNamespace()->getPrimaryContext()) &&
          scopes_.contains(directive->getDeclContext()->getPrimaryContext())) {
        keep({&item});
      }
    }
  }

  void add_header_settings() {
    const auto is_needed = [&](const Trace::Inclusion* inclusion) {
      const std::string name = inclusion->name.substr(1, inclusion->name.size() - 2);
      return std::ranges::count(needs_.headers, "<" + name + ">") > 0;
    };
    for (const auto& [file, inclusion] : unit_.trace.inclusions) {
      if (needs_.headers.empty() || unit_.in_project(unit_.sources.getLocForEndOfFile(file)) ||
          std::ranges::none_of(inclusions_of(unit_, file), is_needed)) {
        continue;
      }
      for (const auto* folders : {&unit_.options.include_folders, &unit_.options.system_folders}) {
        if (std::ranges::count(*folders, inclusion.folder) > 0 &&
            !fs::exists(inclusion.folder + "/cuda_runtime.h")) {
          add_once(needs_.include_folders, inclusion.folder);
        }
      }
      if (const auto uses = unit_.trace.macro_uses.find(file); uses != unit_.trace.macro_uses.end()) {
        for (const Trace::MacroUse& use : uses->second) {
          if (unit_.in_project(use.macro.info->getDefinitionLoc()) && !use.macro.name->isStr("__NVCC__") &&
              std::ranges::count(needs_.settings, use.macro.info, &Macro::info) == 0) {
            needs_.settings.push_back(use.macro);
          }
        }
      }
    }
  }

  const Outline& outline_;
  const Unit& unit_;
  const clang::FunctionDecl& kernel_;
  Needs needs_;
  std::vector<const Item*> pending_;
  const Item* item_ = nullptr;
  std::set<std::pair<const void*, bool>> seen_;
  std::set<const clang::DeclContext*> scopes_;
};

}  // namespace

Needs needs_of(const Outline& outline, const clang::FunctionDecl& kernel,
               const std::vector<const clang::FunctionDecl*>& instances,
               const std::vector<const clang::NamedDecl*>& reached, const std::vector<Lifted>& lambdas) {
  NeedsFinder finder(outline, kernel, lambdas.empty() ? nullptr : &lambdas.front());
  for (const Lifted& lambda : lambdas) {
    finder.examine(lambda);
  }
  finder.refer(kernel, true);
  for (const clang::FunctionDecl* instance : instances) {
    if (const auto* arguments = instance->getTemplateSpecializationArgs()) {
      finder.TraverseTemplateArguments(arguments->asArray());
    }
  }
  for (const clang::NamedDecl* declaration : reached) {
    finder.refer(*declaration, true);
  }
  return finder.finish();
}

}  // namespace kernhone
