#include "kernel/call_operator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/tokens.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Words = std::vector<std::string_view>;

// From a bracket, forwards or backwards. The number of tokens if it has no partner.
std::size_t partner_of(const std::vector<Token>& tokens, std::size_t from, std::string_view partner,
                       bool forwards) {
  int depth = 0;
  for (std::size_t at = from; at < tokens.size(); at = forwards ? at + 1 : at - 1) {
    depth +=
        static_cast<int>(tokens[at].text == tokens[from].text) - static_cast<int>(tokens[at].text == partner);
    if (depth == 0) {
      return at;
    }
  }
  return tokens.size();
}

std::string qualifier_before(const std::vector<Token>& tokens, std::size_t name) {
  if (name < 3 || tokens[name - 1].text != ":") {
    return "";
  }
  const std::size_t at =
      tokens[name - 3].text == ">" ? partner_of(tokens, name - 3, "<", false) - 1 : name - 3;
  return at < name ? std::string(tokens[at].text) : "";
}

// Without a `const` that is no part of the function's type.
Words words_of(std::string_view parameter) {
  Words words;
  std::ranges::transform(tokenize(parameter), std::back_inserter(words), &Token::text);
  if (parameter.find_first_of("*&[<") == std::string_view::npos) {
    std::erase(words, "const");
  }
  return words;
}

bool same_type(const std::string& one, const std::string& other) {
  const auto unnamed = [](Words words) {
    constexpr std::string_view type_words[] = {"*", "&", ">", "char", "short", "int", "long", "double"};
    if (words.size() > 1 && std::ranges::count(type_words, words.back()) == 0 && words.end()[-2] != ":") {
      words.pop_back();
    }
    return words;
  };
  return unnamed(words_of(one)) == unnamed(words_of(other));
}

// They are a part of the kernel's symbol, and number the other lambdas of the function.
void check_parameters(std::string_view original, std::string_view given) {
  if (!std::ranges::equal(split_arguments(original), split_arguments(given), same_type)) {
    throw InputError(
        fmt::format("variant.cu: `operator()` has other parameters than the original\n  write them as `({})`",
                    trim(original)));
  }
}

void check_lambda_body(const Kernel& kernel, const Function& function, std::string_view body) {
  const std::vector<Token> original = tokenize(function.extracted.in(kernel.source));
  for (const Token& token : tokenize(body)) {
    const bool needs_functor =
        token.text == "this" || token.text == function.call->functor || token.text.starts_with(unnamed_field);
    if (needs_functor && std::ranges::count(original, token.text, &Token::text) == 0) {
      throw InputError(
          fmt::format("variant.cu: the body goes back into a lambda, where `{}` does not mean the same\n"
                      "  name the captured variables directly, and pass them to helpers one by one",
                      token.text));
    }
  }
}

}  // namespace

std::optional<OperatorText> call_operator_in(std::string_view definition) {
  const std::vector<Token> tokens = tokenize(definition);
  for (std::size_t at = 0; at + 4 < tokens.size() && tokens[at].text != "{"; ++at) {
    if (tokens[at].text != "operator" || tokens[at + 1].text != "(" || tokens[at + 3].text != "(") {
      continue;
    }
    const std::size_t close = partner_of(tokens, at + 3, ")", true);
    const std::size_t open = partner_of(tokens, tokens.size() - 1, "{", false);
    if (tokens.back().text != "}" || open <= close || open == tokens.size()) {
      break;
    }
    return OperatorText{qualifier_before(tokens, at),
                        {tokens[at + 3].range.end, tokens[close].range.begin},
                        {tokens[open].range.begin, tokens.back().range.end}};
  }
  return std::nullopt;
}

std::string with_new_body(const Kernel& kernel, const Function& function, std::string_view definition) {
  const std::string_view original = function.extracted.in(kernel.source);
  const auto before = call_operator_in(original);
  const auto after = call_operator_in(definition);
  if (!before || !after) {
    throw InputError(
        fmt::format("variant.cu: `{}::operator()` cannot be replaced, as a macro makes it\n"
                    "  define one of its helpers again instead",
                    function.call->functor));
  }
  check_parameters(before->parameters.in(original), after->parameters.in(definition));
  if (function.call->is_lambda) {
    check_lambda_body(kernel, function, after->body.in(definition));
  }
  return apply_edits(original, {{before->parameters, std::string(after->parameters.in(definition))},
                                {before->body, std::string(after->body.in(definition))}});
}

std::string_view indentation_at(std::string_view text, std::size_t offset) {
  const std::string_view line = text.substr(text.rfind('\n', offset) + 1);
  return line.substr(0, line.find_first_not_of(" \t"));
}

std::string reindented(std::string_view block, std::string_view indentation) {
  // Blanks may be a part of a literal there.
  if (contains(block, "R\"") || contains(block, "\\\n")) {
    return std::string(block);
  }
  const std::string_view before = indentation_at(block, block.size() - 1);
  std::vector<std::string> lines = split(block, '\n');
  for (std::size_t i = 1; i < lines.size(); ++i) {
    if (!lines[i].empty() && lines[i].starts_with(before) && !lines[i].starts_with('#')) {
      lines[i].replace(0, before.size(), indentation);
    }
  }
  return join(lines, "\n");
}

}  // namespace kernhone
