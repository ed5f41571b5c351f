#include "runner/statements.hpp"

#include <algorithm>

#include "kernel/tokens.hpp"

namespace kernhone {
namespace {

// The tokens of a function's body, without those that cannot change what it computes.
std::vector<std::string_view> computing_tokens(std::string_view function) {
  std::vector<std::string_view> words;
  for (const Token& token : tokenize(function)) {
    const bool is_hint =
        token.text == "__restrict__" || token.text == "const" || token.text.starts_with("#pragma unroll");
    if (!is_hint && (!words.empty() || token.text == "{")) {
      words.push_back(token.text);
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
             computing_tokens(function.extracted.in(kernel.source)) == computing_tokens(text);
    });
    if (original == kernel.functions.end()) {
      return false;
    }
    first_names[declaration.function] = original->name;
  }
  return true;
}

}  // namespace kernhone
