#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/range.hpp"

namespace kernhone {

struct Token {
  // Punctuation is one character a token. A directive is its whole line, continuations included.
  enum class Kind { identifier, number, literal, punctuation, directive };

  Kind kind = Kind::punctuation;
  TextRange range;
  std::string_view text;
};

// C++ source without its comments and white space.
std::vector<Token> tokenize(std::string_view source);

// Replaces whole identifiers, in directives too, but not in comments or literals, nor after `.` or `->`.
std::string rename_identifiers(std::string_view source, const std::map<std::string, std::string>& names);

// Splits at the commas that are outside all parentheses, brackets and braces, and trims the parts.
std::vector<std::string> split_arguments(std::string_view text);

}  // namespace kernhone
