#include "kernel/tokens.hpp"

#include <algorithm>
#include <cctype>

#include "support/text.hpp"

namespace kernhone {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || (c & 0x80) != 0;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  // Inside a directive, a `#` starts no other.
  std::vector<Token> tokens(bool line_start) {
    std::vector<Token> tokens;
    while (at_ < source_.size()) {
      const char c = source_[at_];
      if (skip_comment() || skip("\\\n")) {
        continue;
      }
      if (std::isspace(static_cast<unsigned char>(c)) != 0) {
        line_start = line_start || c == '\n';
        ++at_;
        continue;
      }
      const std::size_t begin = at_;
      const Token::Kind kind = c == '#' && line_start ? directive() : plain();
      tokens.push_back({kind, {begin, at_}, source_.substr(begin, at_ - begin)});
      line_start = false;
    }
    return tokens;
  }

 private:
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }

  bool skip(std::string_view text) {
    const bool found = source_.substr(at_).starts_with(text);
    at_ += found ? text.size() : 0;
    return found;
  }

  void skip_past(std::string_view text) {
    const std::size_t found = source_.find(text, at_);
    at_ = found == source_.npos ? source_.size() : found + text.size();
  }

  bool skip_comment() {
    if (skip("/*")) {
      skip_past("*/");
      return true;
    }
    if (!skip("//")) {
      return false;
    }
    while (at_ < source_.size() && peek() != '\n') {
      at_ += source_.substr(at_).starts_with("\\\n") ? 2 : 1;
    }
    return true;
  }

  Token::Kind directive() {
    while (at_ < source_.size() && peek() != '\n') {
      if (!skip_comment() && !skip("\\\n")) {
        plain();
      }
    }
    return Token::Kind::directive;
  }

  Token::Kind plain() {
    const std::size_t begin = at_;
    const char c = source_[at_++];
    if (c == '"' || c == '\'') {
      while (at_ < source_.size() && peek() != '\n' && !skip(std::string_view(&c, 1))) {
        at_ = std::min(at_ + (peek() == '\\' ? 2 : 1), source_.size());
      }
      return Token::Kind::literal;
    }
    if (is_digit(c) || (c == '.' && is_digit(peek()))) {
      while (is_word(peek()) || peek() == '.' || (peek() == '\'' && is_word(peek(1))) ||
             ((peek() == '+' || peek() == '-') && contains("eEpP", source_.substr(at_ - 1, 1)))) {
        ++at_;
      }
      return Token::Kind::number;
    }
    if (!is_word(c)) {
      return Token::Kind::punctuation;
    }
    while (is_word(peek())) {
      ++at_;
    }
    constexpr std::string_view raw_prefixes[] = {"R", "LR", "uR", "UR", "u8R"};
    if (std::ranges::count(raw_prefixes, source_.substr(begin, at_ - begin)) > 0 && skip("\"")) {
      skip_past(")" + std::string(source_.substr(at_, source_.find('(', at_) - at_)) + "\"");
      return Token::Kind::literal;
    }
    return Token::Kind::identifier;
  }

  std::string_view source_;
  std::size_t at_ = 0;
};

std::string renamed(std::string_view source, const std::map<std::string, std::string>& names,
                    bool line_start) {
  std::vector<Edit> edits;
  const std::vector<Token> tokens = Lexer(source).tokens(line_start);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.kind == Token::Kind::directive) {
      edits.push_back({token.range, renamed(token.text, names, false)});
      continue;
    }
    const std::string_view before = source.substr(0, i > 0 ? tokens[i - 1].range.end : 0);
    const bool member = (before.ends_with('.') && !before.ends_with("...")) ||
                        (before.ends_with("->") && (!before.ends_with("-->") || before.ends_with("--->")));
    if (const auto name = names.find(std::string(token.text));
        token.kind == Token::Kind::identifier && !member && name != names.end()) {
      edits.push_back({token.range, name->second});
    }
  }
  return apply_edits(source, std::move(edits));
}

}  // namespace

std::vector<Token> tokenize(std::string_view source) { return Lexer(source).tokens(true); }

std::string rename_identifiers(std::string_view source, const std::map<std::string, std::string>& names) {
  return renamed(source, names, true);
}

std::vector<std::string> split_arguments(std::string_view text) {
  std::vector<std::string> parts;
  std::size_t begin = 0;
  int depth = 0;
  for (const Token& token : tokenize(text)) {
    if (token.kind != Token::Kind::punctuation) {
      continue;
    }
    depth += static_cast<int>(contains("([{", token.text)) - static_cast<int>(contains(")]}", token.text));
    if (depth == 0 && token.text == ",") {
      parts.emplace_back(trim(text.substr(begin, token.range.begin - begin)));
      begin = token.range.end;
    }
  }
  if (!parts.empty() || !trim(text).empty()) {
    parts.emplace_back(trim(text.substr(begin)));
  }
  return parts;
}

}  // namespace kernhone
