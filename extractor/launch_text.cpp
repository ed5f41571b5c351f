#include "extractor/launch_text.hpp"

#include <algorithm>
#include <map>

#include "kernel/tokens.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Tokens = std::vector<Token>;
using Arguments = std::map<std::string, std::string>;

constexpr std::size_t nowhere = std::string::npos;

// From the bracket at `at`, forwards if it opens and else backwards.
std::size_t partner_of(const Tokens& tokens, std::size_t at, std::string_view partner) {
  const std::size_t step = partner == ")" ? 1 : nowhere;
  int depth = 0;
  for (std::size_t i = at; i < tokens.size(); i += step) {
    depth +=
        static_cast<int>(tokens[i].text == tokens[at].text) - static_cast<int>(tokens[i].text == partner);
    if (depth == 0) {
      return i;
    }
  }
  return nowhere;
}

bool is_at(const Tokens& tokens, std::size_t at, std::string_view punctuation) {
  return at < tokens.size() && at + punctuation.size() <= tokens.size() &&
         std::ranges::all_of(
             punctuation, [&, i = at](char sign) mutable { return tokens[i++].text == std::string{sign}; });
}

bool is_name_at(const Tokens& tokens, std::size_t at) {
  return at < tokens.size() && tokens[at].kind == Token::Kind::identifier && tokens[at].text != "else" &&
         tokens[at].text != "do" && tokens[at].text != "return";
}

// Only parentheses keep a comma from ending a macro's argument.
Arguments arguments_of(std::string_view text, const Tokens& tokens, std::size_t open, std::size_t close,
                       const MacroText& macro) {
  Arguments arguments;
  std::size_t first = open + 1;
  for (const std::string& parameter : *macro.parameters) {
    const bool takes_rest = macro.is_variadic && &parameter == &macro.parameters->back();
    std::size_t end = first;
    while (end < close && (takes_rest || tokens[end].text != ",")) {
      end = (tokens[end].text == "(" ? partner_of(tokens, end, ")") : end) + 1;
    }
    arguments[parameter] =
        end > first ? TextRange{tokens[first].range.begin, tokens[end - 1].range.end}.in(text) : "";
    first = end + 1;
  }
  return arguments;
}

std::string as_string_literal(std::string_view text) {
  return '"' + replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "\n", " ") + '"';
}

std::string substituted(const MacroText& macro, const Arguments& arguments) {
  std::string text;
  for (std::size_t i = 0; i < macro.body.size(); ++i) {
    const MacroText::Word& word = macro.body[i];
    const std::string before = i > 0 ? macro.body[i - 1].text : "";
    const auto argument = arguments.find(word.text);
    const std::string value = argument != arguments.end() ? argument->second : word.text;
    if (before == "#") {
      text += as_string_literal(value);
    } else if (before == "##" && text.ends_with(',')) {
      // GNU's `, ##__VA_ARGS__`.
      text = value.empty() ? text.substr(0, text.size() - 1) : text.append(" ").append(value);
    } else if (word.text != "##") {
      // `-x` with `-1` for x is no decrement.
      const bool fuses = argument != arguments.end() && !value.empty() &&
                         contains("+-&", value.substr(0, 1)) && text.ends_with(value.front());
      text += before == "##" ? "" : word.gap.empty() && fuses ? " " : word.gap;
      text += word.text == "#" ? "" : value;
    }
  }
  return text;
}

// `end` is just past a name with its qualifiers and template arguments, or past parentheses around one.
std::size_t start_of_callee(const Tokens& tokens, std::size_t end) {
  if (is_at(tokens, end - 1, ")")) {
    const std::size_t open = partner_of(tokens, end - 1, "(");
    return open != nowhere && is_name_at(tokens, open - 1) ? open - 1 : open;
  }
  std::size_t at = is_at(tokens, end - 1, ">") ? partner_of(tokens, end - 1, "<") : end;
  if (at == nowhere || !is_name_at(tokens, at - 1)) {
    return nowhere;
  }
  --at;
  while (is_at(tokens, at - 2, "::") && tokens[at - 2].range.end == tokens[at - 1].range.begin) {
    at -= is_name_at(tokens, at - 3) ? 3 : 2;
  }
  return at;
}

}  // namespace

std::optional<std::string> with_macro_written_out(std::string_view text, const MacroText& macro) {
  const Tokens tokens = tokenize(text);
  const auto use = std::ranges::find(tokens, macro.name, &Token::text);
  const auto is_beyond_us = [&](const MacroText::Word& word) {
    return word.text == macro.name || word.text == "__VA_OPT__";
  };
  if (std::ranges::count(tokens, macro.name, &Token::text) != 1 ||
      std::ranges::any_of(macro.body, is_beyond_us) ||
      std::ranges::count(tokens, Token::Kind::directive, &Token::kind) > 0) {
    return std::nullopt;
  }
  if (!macro.parameters) {
    return apply_edits(text, {{use->range, substituted(macro, {})}});
  }
  const auto open = static_cast<std::size_t>(use - tokens.begin()) + 1;
  const std::size_t close = is_at(tokens, open, "(") ? partner_of(tokens, open, ")") : nowhere;
  if (close == nowhere) {
    return std::nullopt;
  }
  return apply_edits(text, {{{use->range.begin, tokens[close].range.end},
                             substituted(macro, arguments_of(text, tokens, open, close, macro))}});
}

std::optional<LaunchSyntax> launch_in(std::string_view text, std::size_t parts) {
  const Tokens tokens = tokenize(text);
  std::vector<std::size_t> openings;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (is_at(tokens, i, "<<<")) {
      openings.push_back(i);
    }
  }
  if (openings.size() != 1) {
    return std::nullopt;
  }
  const std::size_t opening = openings.front();
  std::size_t closing = opening + 4;
  while (closing < tokens.size() && !is_at(tokens, closing, ">>>(")) {
    ++closing;
  }
  const std::size_t callee = start_of_callee(tokens, opening);
  const std::size_t end = closing < tokens.size() ? partner_of(tokens, closing + 3, ")") : nowhere;
  if (callee == nowhere || end == nowhere) {
    return std::nullopt;
  }
  return LaunchSyntax{.callee = {tokens[callee].range.begin, tokens[opening - 1].range.end},
                      .configuration = std::vector(
                          parts, TextRange{tokens[opening + 3].range.begin, tokens[closing - 1].range.end}),
                      .arguments = {tokens[closing + 3].range.end, tokens[end].range.begin},
                      .written_out = std::string(text)};
}

}  // namespace kernhone
