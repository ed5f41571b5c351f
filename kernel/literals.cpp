#include "kernel/literals.hpp"

#include <algorithm>

#include "kernel/tokens.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

bool is_string(const Token& token) {
  return token.kind == Token::Kind::literal && token.text.size() > 1 && token.text.ends_with('"') &&
         (token.text.starts_with('"') || token.text.starts_with("R\""));
}

// Returns whether every escape was understood.
bool append(Literal& literal, const Token& token) {
  constexpr std::string_view escapes = "ntr\"'\\?";
  constexpr std::string_view meanings = "\n\t\r\"'\\?";
  const std::string_view text = token.text;
  const bool is_raw = text.starts_with('R');
  const std::size_t first = is_raw ? text.find('(') + 1 : 1;
  const std::size_t end = is_raw ? text.rfind(')') : text.size() - 1;
  if (end == text.npos || end < first) {
    return false;
  }
  literal.offsets.resize(literal.text.size(), token.range.begin + first);
  literal.is_raw.resize(literal.text.size(), is_raw);
  for (std::size_t at = first; at < end; ++at) {
    const std::size_t place = token.range.begin + at;
    char letter = text[at];
    if (letter == '\\' && !is_raw) {
      ++at;
      if (text[at] == '\r' || text[at] == '\n') {
        at = std::min(text.find('\n', at), end);
        continue;
      }
      if (escapes.find(text[at]) == escapes.npos) {
        return false;
      }
      letter = meanings[escapes.find(text[at])];
    }
    literal.text += letter;
    literal.offsets.push_back(place);
    literal.is_raw.push_back(is_raw);
  }
  literal.offsets.push_back(token.range.begin + end);
  literal.is_raw.push_back(is_raw);
  return true;
}

// Each line is a literal of its own.
std::string escaped(std::string_view text, const std::string& line_start) {
  std::string result;
  for (const char letter : text) {
    result += letter == '\n'                    ? "\\n\"" + line_start + "\""
              : letter == '\r'                  ? "\\r"
              : letter == '"' || letter == '\\' ? std::string{'\\', letter}
                                                : std::string(1, letter);
  }
  return result;
}

}  // namespace

std::vector<Literal> literals_in(std::string_view file) {
  const std::vector<Token> tokens = tokenize(file);
  std::vector<Literal> literals;
  for (auto token = std::ranges::find_if(tokens, is_string); token != tokens.end();
       token = std::find_if(token, tokens.end(), is_string)) {
    Literal literal{token->range.begin, std::string(line_at(file, token->range.begin) - 1, '\n')};
    bool is_understood = true;
    for (; token != tokens.end() && is_string(*token); ++token) {
      is_understood = is_understood && append(literal, *token);
    }
    if (is_understood) {
      literals.push_back(std::move(literal));
    }
  }
  return literals;
}

Literal literal_at(std::string_view file, std::size_t start) {
  for (Literal& literal : literals_in(file)) {
    if (literal.start == start) {
      return std::move(literal);
    }
  }
  throw InputError(
      "the string that held the kernel's source is no longer there\n  start a new run, or put back the file "
      "as it was");
}

Edit in_file(const Literal& literal, std::string_view file, const Edit& edit) {
  const TextRange range{literal.offsets.at(edit.range.begin), literal.offsets.at(edit.range.end)};
  const bool is_raw = literal.is_raw[edit.range.begin];
  if (is_raw || literal.is_raw[edit.range.end]) {
    const std::size_t opening = file.rfind("R\"", range.begin) + 2;
    const std::string ending =
        ")" + std::string(file.substr(opening, file.find('(', opening) - opening)) + "\"";
    if (!is_raw || contains(range.in(file), ending) || contains(edit.text, ending)) {
      throw InputError("the new code cannot be written into the raw string that holds the kernel's source");
    }
    return {range, edit.text};
  }
  const std::string_view line = file.substr(file.rfind('\n', range.begin) + 1);
  const std::string margin(line.substr(0, line.find_first_not_of(" \t")));
  return {range, escaped(edit.text, (contains(file, "\r\n") ? "\r\n" : "\n") + margin)};
}

}  // namespace kernhone
