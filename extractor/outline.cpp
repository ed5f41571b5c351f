#include "extractor/outline.hpp"

namespace kernhone {
namespace {

using llvm::dyn_cast;

bool is_instantiation(const clang::Decl& declaration) {
  if (const auto* record = dyn_cast<clang::ClassTemplateSpecializationDecl>(&declaration)) {
    return !record->isExplicitSpecialization();
  }
  const auto* variable = dyn_cast<clang::VarDecl>(&declaration);
  return variable != nullptr && clang::isTemplateInstantiation(variable->getTemplateSpecializationKind());
}

// The text that opens a scope, and its closing brace. There is no brace if the declaration is no scope.
std::pair<std::string, clang::SourceLocation> scope_of(const clang::Decl& declaration) {
  if (const auto* space = dyn_cast<clang::NamespaceDecl>(&declaration)) {
    return {fmt::format("{}namespace {}{}{{", space->isInline() ? "inline " : "", name_of(*space),
                        space->isAnonymousNamespace() ? "" : " "),
            space->getRBraceLoc()};
  }
  if (const auto* linkage = dyn_cast<clang::LinkageSpecDecl>(&declaration);
      linkage != nullptr && linkage->hasBraces()) {
    return {
        linkage->getLanguage() == clang::LinkageSpecLanguageIDs::C ? "extern \"C\" {" : "extern \"C++\" {",
        linkage->getRBraceLoc()};
  }
  return {};
}

}  // namespace

Outline::Outline(const Unit& unit) : unit_(unit) {
  std::vector<std::string> scopes;
  add_children(*unit.context.getTranslationUnitDecl(), scopes);
}

void Outline::pass(clang::SourceLocation location) {
  const FileSpan span = unit_.span_of(location);
  floors_[span.file] = std::max(floors_[span.file], span.bytes.end);
}

void Outline::add_children(const clang::DeclContext& context, std::vector<std::string>& scopes) {
  for (const clang::Decl* child : context.decls()) {
    if (child->isImplicit() || !unit_.in_project(child->getLocation()) || is_instantiation(*child) ||
        llvm::isa<clang::EmptyDecl>(child)) {
      continue;
    }
    const auto [opener, brace] = scope_of(*child);
    // A scope that one macro use opens and closes cannot be taken apart.
    if (opener.empty() ||
        unit_.sources.getExpansionLoc(brace) == unit_.sources.getExpansionLoc(child->getLocation())) {
      add_item(*child, scopes);
      continue;
    }
    pass(child->getLocation());
    scopes.push_back(opener);
    add_children(*llvm::cast<clang::DeclContext>(child), scopes);
    scopes.pop_back();
    pass(brace);
  }
}

void Outline::add_item(const clang::Decl& declaration, const std::vector<std::string>& scopes) {
  const FileSpan parsed = unit_.span_of(declaration.getSourceRange());
  if (parsed.file.isInvalid()) {
    return;
  }
  const std::size_t index = items_.size();
  items_.push_back({&declaration, parsed, floors_[parsed.file], scopes});
  pass(declaration.getEndLoc());
  by_file_[parsed.file].push_back(index);
  const clang::Decl& declared = declared_by(items_.back());
  if (const auto* named = dyn_cast<clang::NamedDecl>(&declared)) {
    by_name_.emplace(name_of(*named), index);
  }
  if (const auto* enumeration = dyn_cast<clang::EnumDecl>(&declared)) {
    for (const clang::EnumConstantDecl* enumerator : enumeration->enumerators()) {
      by_name_.emplace(name_of(*enumerator), index);
    }
  }
}

std::vector<const Item*> Outline::items_over(const FileSpan& span) const {
  std::vector<const Item*> found;
  if (const auto file = by_file_.find(span.file); file != by_file_.end()) {
    for (const std::size_t index : file->second) {
      const TextRange bytes = items_[index].parsed.bytes;
      if (bytes.begin < span.bytes.end && span.bytes.begin < bytes.end) {
        found.push_back(&items_[index]);
      }
    }
  }
  return found;
}

std::vector<const Item*> Outline::items_at(clang::SourceLocation location) const {
  while (location.isValid()) {
    const FileSpan span = unit_.span_of(location);
    if (auto found = items_over(span); !found.empty()) {
      return found;
    }
    location = unit_.sources.getIncludeLoc(span.file);
  }
  return {};
}

std::vector<const Item*> Outline::items_named(const std::string& name) const {
  std::vector<const Item*> found;
  for (auto [entry, end] = by_name_.equal_range(name); entry != end; ++entry) {
    found.push_back(&items_[entry->second]);
  }
  return found;
}

const FileText& Outline::text(clang::FileID file) const {
  return texts_.try_emplace(file, unit_.bytes_of(file)).first->second;
}

FileSpan Outline::whole(const Item& item) const {
  const FileText& file = text(item.parsed.file);
  TextRange bytes = item.parsed.bytes;
  bytes.begin = file.declaration_start(bytes.begin, item.floor);
  const auto* function = dyn_cast<clang::FunctionDecl>(&declared_by(item));
  if (function == nullptr || !function->doesThisDeclarationHaveABody() || function->isDefaulted()) {
    // A macro may hold the semicolon, and then the next one belongs to another declaration.
    const std::size_t end = file.past_semicolon(bytes.end, false);
    const bool runs_on =
        item.declaration->getEndLoc().isMacroID() &&
        std::ranges::any_of(items_over({item.parsed.file, {bytes.end, end}}),
                            [&](const Item* next) { return next->parsed.bytes.begin >= bytes.end; });
    bytes.end = runs_on ? file.past_semicolon(bytes.end, true) : end;
  }
  return {item.parsed.file, file.balanced(bytes)};
}

FileSpan Outline::whole(const clang::FunctionDecl& function) const {
  for (const Item* item : items_at(function.getLocation())) {
    if (&declared_by(*item) != &function) {
      continue;
    }
    FileSpan span = whole(*item);
    const auto tokens = text(span.file).tokens_in(span.bytes);
    if (tokens.size() > 2 && tokens[0].text == "extern" && tokens[1].kind == Token::Kind::literal) {
      span.bytes.begin = tokens[2].range.begin;
    }
    return span;
  }
  return unit_.span_of(function.getSourceRange());
}

const clang::Decl& declared_by(const Item& item) {
  const clang::Decl* declaration = item.declaration;
  if (const auto* linkage = dyn_cast<clang::LinkageSpecDecl>(declaration)) {
    for (const clang::Decl* inner : linkage->decls()) {
      declaration = inner->isImplicit() ? declaration : inner;
    }
  }
  const auto* generic = dyn_cast<clang::TemplateDecl>(declaration);
  return generic != nullptr && generic->getTemplatedDecl() != nullptr ? *generic->getTemplatedDecl()
                                                                      : *declaration;
}

}  // namespace kernhone
