#pragma once

#include <memory>

#include "extractor/file_text.hpp"
#include "extractor/parse.hpp"

namespace kernhone {

// One declaration at namespace scope in the project: the unit in which source is kept or left out.
struct Item {
  const clang::Decl* declaration = nullptr;
  // As the AST has it. Declarations that share a statement or a macro use overlap.
  FileSpan parsed;
  // Where whatever comes before it in its file ends.
  std::size_t floor = 0;
  // What opens each scope around it, outermost first: "namespace a {", "extern \"C\" {".
  std::vector<std::string> scopes;
};

// The project's part of a translation unit, as items.
class Outline {
 public:
  explicit Outline(const Unit& unit);

  const Unit& unit() const { return unit_; }
  // In the order of the translation unit.
  const std::vector<Item>& items() const { return items_; }
  std::vector<const Item*> items_over(const FileSpan& span) const;
  // Those that hold the location, or the #include through which it came.
  std::vector<const Item*> items_at(clang::SourceLocation location) const;
  std::vector<const Item*> items_named(const std::string& name) const;

  const FileText& text(clang::FileID file) const;
  // From its first token to its semicolon or closing brace.
  FileSpan whole(const Item& item) const;
  // The same for a function, but without an `extern "C"` in front.
  FileSpan whole(const clang::FunctionDecl& function) const;

 private:
  void add_children(const clang::DeclContext& context, std::vector<std::string>& scopes);
  void add_item(const clang::Decl& declaration, const std::vector<std::string>& scopes);
  void pass(clang::SourceLocation location);

  const Unit& unit_;
  std::vector<Item> items_;
  std::map<clang::FileID, std::vector<std::size_t>> by_file_;
  std::multimap<std::string, std::size_t> by_name_;
  std::map<clang::FileID, std::size_t> floors_;
  mutable std::map<clang::FileID, FileText> texts_;
};

// What an item declares, inside any `extern "C"` or `template`.
const clang::Decl& declared_by(const Item& item);

}  // namespace kernhone
