#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/tokens.hpp"

namespace kernhone {

// A file's tokens as they are written, to widen the ranges of the AST to what a reader sees as one piece.
class FileText {
 public:
  explicit FileText(std::string_view bytes);
  FileText(const FileText&) = delete;
  FileText& operator=(const FileText&) = delete;

  // Those that overlap the range.
  std::span<const Token> tokens_in(TextRange range) const;

  // Back over attributes and macros that expand to nothing, but not before `floor`.
  std::size_t declaration_start(std::size_t begin, std::size_t floor) const;
  // Past the semicolon that ends the declaration. With `only_next`, only if nothing comes before it.
  std::size_t past_semicolon(std::size_t end, bool only_next) const;
  // With the whole of every #if that it holds a part of.
  TextRange balanced(TextRange range) const;
  // With the comments just above it and the one after it on its last line.
  TextRange with_comments(TextRange range) const;
  // Where the last token before `offset` ends, skipping `count` tokens.
  std::size_t end_before(std::size_t offset, std::size_t count = 0) const;

 private:
  // Of the first token that ends after `offset`.
  std::size_t index_at(std::size_t offset) const;

  std::string text_;
  std::vector<Token> tokens_;
};

// Builds, earlier runs and hidden folders hold copies of sources.
bool is_generated_folder(const std::filesystem::path& path);

// "ifdef" for "#  ifdef X", and "" for a token that is no directive.
std::string_view directive_name(const Token& token);

// The identifiers in a piece of source, those in its directives too.
std::vector<std::string> identifiers_in(std::string_view source);

}  // namespace kernhone
