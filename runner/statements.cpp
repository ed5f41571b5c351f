#include "runner/statements.hpp"

#include <algorithm>

#include "kernel/tokens.hpp"

namespace kernhone {
namespace {

constexpr std::array hints = {"__restrict__", "restrict", "const",    "static",       "inline",
                              "extern",       "\"C\"",    "__host__", "__noinline__", "__forceinline__"};

// A function's tokens, without its name and those that cannot change what it computes. Its types count, since
// an argument is converted to them.
std::vector<std::string_view> computing_tokens(std::string_view function, std::string_view name) {
  std::vector<std::string_view> words;
  bool in_body = false;
  bool in_attribute = false;
  int depth = 0;
  for (const Token& token : tokenize(function)) {
    const std::string_view word = token.text;
    in_body = in_body || word == "{";
    if (in_attribute || (!in_body && (word == "__launch_bounds__" || word == "__attribute__"))) {
      depth += word == "(" ? 1 : word == ")" ? -1 : 0;
      in_attribute = depth > 0 || word != ")";
    } else if (const bool is_hint =
                   in_body ? word == "__restrict__" || word == "const" || word.starts_with("#pragma unroll")
                           : word == name || std::ranges::count(hints, word) > 0;
               !is_hint) {
      words.push_back(word);
    }
  }
  return words;
}

}  // namespace

bool has_same_statements(const Kernel& kernel, const Variant& variant) {
  std::map<std::string, std::string> first_names;
  for (const Declaration& declaration : variant.declarations) {
    const std::string text = rename_identifiers(declaration.range.in(variant.code), first_names);
    const bool is_new = std::ranges::count(kernel.functions, declaration.function, &Function::name) == 0;
    const auto original = std::ranges::find_if(kernel.functions, [&](const Function& function) {
      return (is_new || function.name == declaration.function) &&
             computing_tokens(function.extracted.in(kernel.source), function.name) ==
                 computing_tokens(text, declaration.function);
    });
    if (original == kernel.functions.end()) {
      return false;
    }
    first_names[declaration.function] = original->name;
  }
  return true;
}

}  // namespace kernhone
