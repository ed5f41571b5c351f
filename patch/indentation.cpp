#include "patch/indentation.hpp"

#include <algorithm>
#include <optional>

#include "kernel/tokens.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// The blanks before a token that starts its line.
std::optional<TextRange> margin_of(std::string_view code, const Token& token) {
  const TextRange margin{code.substr(0, token.range.begin).rfind('\n') + 1, token.range.begin};
  return trim(margin.in(code)).empty() ? std::optional(margin) : std::nullopt;
}

}  // namespace

std::string indentation_unit(std::string_view code) {
  const std::vector<Token> tokens = tokenize(code);
  const auto open = std::ranges::find(tokens, "{", &Token::text);
  for (auto token = open; token != tokens.end(); ++token) {
    const auto margin = margin_of(code, *token);
    if (token != open && token->kind != Token::Kind::directive && margin && !margin->in(code).empty()) {
      // A function in an indented namespace starts with one level more.
      const std::string_view outer = margin_of(code, tokens.back()).value_or(TextRange()).in(code);
      const std::string_view unit =
          margin->in(code).substr(margin->in(code).starts_with(outer) ? outer.size() : 0);
      return unit == "\t" || (unit.size() <= 4 && unit.size() > 1 && !contains(unit, "\t"))
                 ? std::string(unit)
                 : "";
    }
  }
  return "";
}

std::string with_indentation(std::string_view code, const std::string& unit) {
  const std::string own = indentation_unit(code);
  // Blanks inside a literal are data.
  const bool has_long_literal = std::ranges::any_of(tokenize(code), [](const Token& token) {
    return contains(token.text, "\n") && contains(token.text, "\"");
  });
  if (unit.empty() || own.empty() || has_long_literal) {
    return std::string(code);
  }
  std::vector<std::string> lines = split(code, '\n');
  std::size_t levels = 0;
  int brackets = 0;
  bool ended_with_operator = false;
  for (std::string& line : lines) {
    std::size_t depth = 0;
    while (line.compare(depth * own.size(), own.size(), own) == 0) {
      ++depth;
    }
    // A line that continues a statement is aligned with that one's first, and moves as that did.
    const std::vector<Token> tokens = tokenize(line);
    const bool starts_with_operator = !tokens.empty() && contains("&|?:", tokens.front().text);
    levels = brackets > 0 || ended_with_operator || starts_with_operator ? levels : depth;
    ended_with_operator =
        !tokens.empty() && contains("&|+-*/=?", tokens.back().text) && !line.ends_with("*/");
    for (const Token& token : tokens) {
      brackets += static_cast<int>(token.text == "(") - static_cast<int>(token.text == ")");
    }
    const std::size_t moved = std::min(levels, depth);
    line.replace(0, moved * own.size(), replace_all(std::string(moved, '\t'), "\t", unit));
  }
  return join(lines, "\n");
}

}  // namespace kernhone
