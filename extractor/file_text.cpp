#include "extractor/file_text.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::size_t none = std::string_view::npos;

// Every byte keeps its offset.
std::string without_marks(std::string_view bytes) {
  std::string text = replace_all(replace_all(bytes, "\\\r\n", " \\\n"), "\r\n", " \n");
  return text.starts_with("\xEF\xBB\xBF") ? text.replace(0, 3, "   ") : text;
}

// +1 for a directive that opens a conditional, and -1 for one that closes it.
int nesting_of(const Token& token) {
  const std::string_view name = directive_name(token);
  return static_cast<int>(name.starts_with("if")) - static_cast<int>(name == "endif");
}

// `at` is on the first character of a comment.
std::size_t comment_end(std::string_view text, std::size_t at) {
  const bool block = text.substr(at).starts_with("/*");
  const std::size_t end = block ? text.find("*/", at + 2) : text.find('\n', at);
  return end == none ? text.size() : end + (block ? 2 : 0);
}

}  // namespace

FileText::FileText(std::string_view bytes) : text_(without_marks(bytes)), tokens_(tokenize(text_)) {}

std::size_t FileText::index_at(std::size_t offset) const {
  return static_cast<std::size_t>(
      std::ranges::partition_point(tokens_, [&](const Token& token) { return token.range.end <= offset; }) -
      tokens_.begin());
}

std::span<const Token> FileText::tokens_in(TextRange range) const {
  const std::size_t first = index_at(range.begin);
  std::size_t last = first;
  while (last < tokens_.size() && tokens_[last].range.begin < range.end) {
    ++last;
  }
  return std::span(tokens_).subspan(first, last - first);
}

std::size_t FileText::end_before(std::size_t offset, std::size_t count) const {
  const std::size_t index = index_at(offset);
  return index > count ? tokens_[index - count - 1].range.end : 0;
}

std::size_t FileText::declaration_start(std::size_t begin, std::size_t floor) const {
  for (std::size_t i = index_at(begin); i > 0; --i) {
    const Token& token = tokens_[i - 1];
    if (token.range.begin < floor || token.kind == Token::Kind::directive || contains(";{}", token.text)) {
      break;
    }
    begin = token.range.begin;
  }
  return begin;
}

std::size_t FileText::past_semicolon(std::size_t end, bool only_next) const {
  int depth = 0;
  for (std::size_t i = index_at(end); i < tokens_.size() && depth >= 0; ++i) {
    const std::string_view text = tokens_[i].text;
    if (text == ";" && depth == 0) {
      return tokens_[i].range.end;
    }
    if (only_next) {
      break;
    }
    depth += static_cast<int>(text == "{") - static_cast<int>(text == "}");
  }
  return end;
}

TextRange FileText::balanced(TextRange range) const {
  int unopened = 0;
  int unclosed = 0;
  for (const Token& token : tokens_in(range)) {
    const int nesting = nesting_of(token);
    if (unclosed == 0 && directive_name(token).starts_with("el")) {
      ++unopened;
      ++unclosed;
    } else if (unclosed == 0 && nesting < 0) {
      ++unopened;
    } else {
      unclosed += nesting;
    }
  }
  for (std::size_t i = index_at(range.begin); i > 0 && unopened > 0; --i) {
    unopened -= nesting_of(tokens_[i - 1]);
    range.begin = tokens_[i - 1].range.begin;
  }
  for (std::size_t i = index_at(range.end); i < tokens_.size() && unclosed > 0; ++i) {
    unclosed += nesting_of(tokens_[i]);
    range.end = tokens_[i].range.end;
  }
  return range;
}

TextRange FileText::with_comments(TextRange range) const {
  const std::size_t gap = end_before(range.begin);
  std::size_t start = none;
  // A comment on the line of the token before belongs to that token.
  bool own_line = gap == 0;
  int line_ends = 0;
  for (std::size_t at = gap; at < range.begin;) {
    if (text_[at] == '/') {
      start = own_line && start == none ? at : start;
      line_ends = 0;
      at = comment_end(text_, at);
    } else if (text_[at++] == '\n') {
      own_line = true;
      start = ++line_ends > 1 ? none : start;
    }
  }
  range.begin = std::min(range.begin, start);
  const std::size_t next = text_.find_first_not_of(" \t", range.end);
  if (next != none && (text_.compare(next, 2, "//") == 0 || text_.compare(next, 2, "/*") == 0)) {
    range.end = comment_end(text_, next);
  }
  range.end = text_.find_last_not_of(" \t\n", range.end - 1) + 1;
  return range;
}

bool is_generated_folder(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  return name.starts_with('.') || name == "CMakeFiles" || name.starts_with("kernhone-run");
}

std::string_view directive_name(const Token& token) {
  if (token.kind != Token::Kind::directive) {
    return "";
  }
  const std::string_view rest = trim(token.text.substr(1));
  return rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
}

std::vector<std::string> identifiers_in(std::string_view source) {
  std::vector<std::string> names;
  for (const Token& token : tokenize(source)) {
    if (token.kind == Token::Kind::identifier) {
      names.emplace_back(token.text);
    } else if (token.kind == Token::Kind::directive) {
      const std::vector<std::string> inner = identifiers_in(replace_all(token.text, "#", " "));
      names.insert(names.end(), inner.begin(), inner.end());
    }
  }
  return names;
}

}  // namespace kernhone
