#include "kernel/declarations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "kernel/tokens.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Tokens = std::span<const Token>;

bool is_one_of(const Token& token, std::string_view signs) {
  return token.kind == Token::Kind::punctuation && contains(signs, token.text);
}

// For each opening bracket, the index of its partner.
std::vector<std::size_t> match_brackets(std::string_view code, Tokens tokens, std::string_view name) {
  const auto fail = [&](const Token& token) {
    throw InputError(fmt::format("{}:{}: this `{}` has no partner\n  check that the code is complete", name,
                                 line_at(code, token.range.begin), token.text));
  };
  std::vector<std::size_t> partners(tokens.size());
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    partners[i] = i;
    if (is_one_of(tokens[i], "([{")) {
      open.push_back(i);
    } else if (is_one_of(tokens[i], ")]}")) {
      if (open.empty() || !contains("() [] {}", std::string(tokens[open.back()].text) + tokens[i].text[0])) {
        fail(tokens[i]);
      }
      partners[open.back()] = i;
      open.pop_back();
    }
  }
  if (!open.empty()) {
    fail(tokens[open.back()]);
  }
  return partners;
}

bool is_attribute(std::string_view word) {
  constexpr std::string_view words[] = {"__launch_bounds__", "__attribute__",    "__align__", "alignas",
                                        "__maxnreg__",       "__cluster_dims__", "decltype",  "__declspec",
                                        "noexcept",          "requires"};
  return std::ranges::count(words, word) > 0;
}

// A name in capitals may be a macro that stands for an attribute, with the function's name yet to come.
bool is_settled(std::string_view name) {
  return std::ranges::any_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
}

std::size_t count_parameters(Tokens inside) {
  if (inside.empty() || (inside.size() == 1 && inside[0].text == "void")) {
    return 0;
  }
  int depth = 0;
  return 1 + std::ranges::count_if(inside, [&](const Token& token) {
           depth += static_cast<int>(is_one_of(token, "([{<")) - static_cast<int>(is_one_of(token, ")]}>"));
           return depth == 0 && token.text == ",";
         });
}

// Reads the declaration that starts at `at`, and moves `at` past it.
Declaration next_declaration(Tokens tokens, const std::vector<std::size_t>& partners, std::size_t& at) {
  const std::size_t first = at;
  Declaration head;
  bool initialised = false;
  bool is_block = false;
  bool ended = tokens[at].kind == Token::Kind::directive;
  for (int angles = 0; !ended && at < tokens.size(); at = ended ? partners[at] : partners[at] + 1) {
    const std::string_view text = tokens[at].text;
    if (!is_settled(head.function) && !initialised) {
      angles += static_cast<int>(text == "<") - static_cast<int>(text == ">");
      const Token& before = tokens[at > first ? at - 1 : at];
      if (angles <= 0 && text == "(" && before.kind == Token::Kind::identifier &&
          !is_attribute(before.text)) {
        head.function = before.text;
        head.parameter_count = count_parameters(tokens.subspan(at + 1, partners[at] - at - 1));
      }
      // An explicit specialisation has a body, but no name of its own.
      is_block = is_block || (angles <= 0 && text == "(" && before.text == ">");
      initialised = angles <= 0 && text == "=";
    }
    const bool semicolon_follows = partners[at] + 1 < tokens.size() && tokens[partners[at] + 1].text == ";";
    is_block = is_block || text == "namespace" || text == "extern" || text == "operator";
    if (text == ";") {
      head = {};
    }
    ended = text == ";" || (text == "{" && (!head.function.empty() || (is_block && !semicolon_follows)));
  }
  at = std::min(at + 1, tokens.size());
  head.range = {tokens[first].range.begin, tokens[at - 1].range.end};
  return head;
}

}  // namespace

std::vector<Declaration> declarations_in(std::string_view code, std::string_view name) {
  const std::vector<Token> tokens = tokenize(code);
  const std::vector<std::size_t> partners = match_brackets(code, tokens, name);
  std::vector<Declaration> declarations;
  for (std::size_t at = 0; at < tokens.size();) {
    if (tokens[at].text == ";") {
      ++at;
    } else {
      declarations.push_back(next_declaration(tokens, partners, at));
    }
  }
  return declarations;
}

}  // namespace kernhone
