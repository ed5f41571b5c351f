#include "kernel/directive.hpp"

#include <fmt/core.h>

#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {

std::string spell(std::span<const Token> tokens) {
  if (!tokens.empty() && tokens.back().text == ";") {
    tokens = tokens.first(tokens.size() - 1);
  }
  std::string text;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    text.append(i > 0 && tokens[i - 1].range.end != tokens[i].range.begin ? " " : "").append(tokens[i].text);
  }
  return text;
}

Directive::Directive(std::string_view text, std::string_view form) : text_(trim(text)), form_(form) {}

std::string Directive::take_until(std::string_view sign) {
  const std::size_t at = text_.find(sign);
  if (at == text_.npos) {
    fail(fmt::format("`{}` is missing", sign));
  }
  const std::string before(trim(text_.substr(0, at)));
  text_ = trim(text_.substr(at + sign.size()));
  return before;
}

std::string Directive::take_rest(std::string_view closing) const {
  if (!text_.ends_with(closing)) {
    fail(fmt::format("the line does not end in `{}`", closing));
  }
  return std::string(text_.substr(0, text_.size() - closing.size()));
}

std::string Directive::identifier(const std::string& text) const {
  const std::vector<Token> tokens = tokenize(text);
  if (tokens.size() != 1 || tokens[0].kind != Token::Kind::identifier) {
    fail(fmt::format("`{}` is not a name", text));
  }
  return text;
}

Expression Directive::expression(const std::string& text) const {
  try {
    return parse_expression(text);
  } catch (const ExpressionError& error) {
    fail(fmt::format("in `{}`: {}", text.substr(0, 200), error.what()));
  }
}

void Directive::fail(const std::string& what) const {
  throw InputError(fmt::format("{}\n  write it as `#pragma kernhone {}`", what, form_));
}

}  // namespace kernhone
