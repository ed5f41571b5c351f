#include "rewrites/opencl.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/tokens.hpp"
#include "rewrites/printer.hpp"
#include "support/text.hpp"

namespace kernhone::rewrites {
namespace {

// A text's tokens, with the ways to look at them that translating needs.
class Code {
 public:
  explicit Code(std::string_view text) : text_(text), tokens_(tokenize(text)) {}

  std::size_t size() const { return tokens_.size(); }
  std::string_view word(std::size_t at) const { return at < size() ? tokens_[at].text : ""; }
  TextRange range(std::size_t first, std::size_t last) const {
    return {tokens_[first].range.begin, tokens_[last].range.end};
  }

  std::size_t find(std::string_view wanted, std::size_t from) const {
    for (; from < size() && word(from) != wanted; ++from) {}
    return from;
  }

  std::size_t closing(std::size_t open) const {
    for (int depth = 0; open < size(); ++open) {
      depth += static_cast<int>(contains("({[", word(open))) - static_cast<int>(contains(")}]", word(open)));
      if (depth == 0) {
        return open;
      }
    }
    throw Unprintable();
  }

  std::string_view inside(std::size_t open) const {
    return TextRange{tokens_[open].range.end, tokens_[closing(open)].range.begin}.in(text_);
  }

  std::string margin(std::size_t at) const {
    const std::string_view line = text_.substr(text_.rfind('\n', tokens_[at].range.begin) + 1);
    return std::string(line.substr(0, line.find_first_not_of(" \t")));
  }

 private:
  std::string_view text_;
  std::vector<Token> tokens_;
};

struct Lambda {
  // Each declaration, and its name.
  std::vector<std::pair<std::string, std::string>> parameters;
  // One level in, from after its opening brace. For one that gives a value, just that value.
  std::string body;
  std::string margin;
  bool gives_value = false;
};

std::string value_at_call(const Lambda& lambda, const std::vector<std::string>& arguments) {
  std::map<std::string, std::string> values;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    values[lambda.parameters.at(i).second] =
        tokenize(arguments[i]).size() == 1 ? arguments[i] : "(" + arguments[i] + ")";
  }
  return "(int)(" + rename_identifiers(lambda.body, values) + ")";
}

// A parameter is a new variable, which hides the caller's of that name even from its own initialiser.
std::string block_at_call(const Lambda& lambda, const std::vector<std::string>& arguments,
                          const std::string& margin) {
  const std::string inner = lambda.body.substr(0, lambda.body.find_first_not_of(" \t\n"));
  std::string outside;
  std::string bound;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto& [declaration, name] = lambda.parameters.at(i);
    const auto hides = [&](const auto& parameter) {
      const std::size_t own = &parameter - lambda.parameters.data();
      return arguments[own] != parameter.second &&
             std::ranges::count(tokenize(arguments[i]), parameter.second, &Token::text) > 0;
    };
    if (arguments[i] != name && std::ranges::any_of(lambda.parameters, hides)) {
      outside += fmt::format("{}{}_given = {};", inner, declaration, arguments[i]);
      bound += fmt::format("{}{} = {}_given;", inner, declaration, name);
    } else if (arguments[i] != name) {
      bound += fmt::format("{}{} = {};", inner, declaration, arguments[i]);
    }
  }
  return replace_all("{" + outside + bound + lambda.body + "}", "\n" + lambda.margin, "\n" + margin);
}

// `at` is the `auto` of `const auto NAME = [...](PARAMETERS) ... {BODY};`.
std::vector<Edit> without_lambda(const Code& code, std::size_t at) {
  const std::size_t parameters = code.closing(at + 3) + 1;
  const std::size_t brace = code.find("{", parameters);
  const std::size_t end = code.closing(brace) + 1;
  Lambda lambda{.body = std::string(code.inside(brace)),
                .margin = code.margin(at),
                .gives_value = code.word(brace - 1) != ")"};
  for (const std::string& parameter : split_arguments(code.inside(parameters))) {
    lambda.parameters.emplace_back(parameter, tokenize(parameter).back().text);
  }
  if (lambda.gives_value) {
    lambda.body = trim(replace_all(replace_all(lambda.body, "return ", ""), ";", ""));
  } else if (code.find("return", brace) < end) {
    throw Unprintable();
  }
  TextRange definition = code.range(at - 1, end);
  definition.begin -= lambda.margin.size() + 1;
  std::vector<Edit> edits = {{definition, ""}};
  for (std::size_t use = code.find(code.word(at + 1), end); use < code.size();
       use = code.find(code.word(at + 1), use + 1)) {
    const std::vector<std::string> arguments = split_arguments(code.inside(use + 1));
    edits.push_back({code.range(use, code.closing(use + 1) + (lambda.gives_value ? 0 : 1)),
                     lambda.gives_value ? value_at_call(lambda, arguments)
                                        : block_at_call(lambda, arguments, code.margin(use))});
  }
  return edits;
}

std::optional<Edit> translation_at(const Code& code, std::size_t at) {
  static const std::map<std::string_view, const char*> positions = {{"threadIdx", "get_local_id"},
                                                                    {"blockIdx", "get_group_id"},
                                                                    {"blockDim", "get_local_size"},
                                                                    {"gridDim", "get_num_groups"}};
  static const std::map<std::string_view, const char*> words = {{"__global__", "__kernel"},
                                                                {"__shared__", "__local"},
                                                                {"__device__", "static"},
                                                                {"__restrict__", "restrict"},
                                                                {"nullptr", "0"}};
  const std::string_view word = code.word(at);
  if (positions.contains(word) && code.word(at + 1) == ".") {
    return Edit{code.range(at, at + 2),
                fmt::format("(uint){}({})", positions.at(word), code.word(at + 2)[0] - 'x')};
  }
  if (words.contains(word)) {
    return Edit{code.range(at, at), words.at(word)};
  }
  if (word == "__syncthreads") {
    return Edit{code.range(at, at + 2), "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"};
  }
  if (word == "__align__") {
    return Edit{code.range(at, at + 3), fmt::format("__attribute__((aligned({})))", code.word(at + 2))};
  }
  if (word == "constexpr") {
    return Edit{code.range(at, at + 1), "enum {"};
  }
  if (word == "{" && code.word(at - 1) == "=" && code.word(at + 1) == "}") {
    return Edit{code.range(at, at + 1), "{0}"};
  }
  if (word == "template" || word == "decltype" || word == "reinterpret_cast") {
    throw Unprintable();
  }
  return std::nullopt;
}

}  // namespace

std::string in_opencl(std::string code) {
  for (Code read(code); read.find("auto", 0) < read.size(); read = Code(code)) {
    code = apply_edits(code, without_lambda(read, read.find("auto", 0)));
  }
  const Code read(code);
  std::vector<Edit> edits;
  for (std::size_t at = 0; at < read.size(); ++at) {
    if (const std::optional<Edit> edit = translation_at(read, at)) {
      edits.push_back(*edit);
    }
    if (read.word(at) == "constexpr") {
      edits.push_back({read.range(read.find(";", at), read.find(";", at)), " };"});
    } else if (read.word(at) == "static_cast") {
      edits.push_back({read.range(at, at + 1), "("});
      edits.push_back({read.range(read.find(">", at), read.find(">", at)), ")"});
    }
  }
  return apply_edits(code, edits);
}

}  // namespace kernhone::rewrites
