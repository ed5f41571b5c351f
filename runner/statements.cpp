#include "runner/statements.hpp"

#include <algorithm>
#include <set>

#include "kernel/tokens.hpp"

namespace kernhone {
namespace {

constexpr std::array hints = {"__restrict__", "__restrict", "restrict", "const"};
// These are hints only outside a body, and the last ones take arguments.
constexpr std::array specifiers = {"static",       "extern",          "\"C\"",
                                   "__host__",     "inline",          "__inline__",
                                   "__noinline__", "__forceinline__", "__grid_constant__"};
constexpr std::array attributes = {"__launch_bounds__", "__maxnreg__", "__attribute__"};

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
    const auto is_in = [&](const auto& list) { return std::ranges::count(list, word) > 0; };
    if (in_attribute || (!in_body && is_in(attributes))) {
      depth += word == "(" ? 1 : word == ")" ? -1 : 0;
      in_attribute = depth > 0 || word != ")";
    } else if (!is_in(hints) && !word.starts_with("#pragma unroll") &&
               (in_body || (word != name && !is_in(specifiers)))) {
      words.push_back(word);
    }
  }
  return words;
}

}  // namespace

bool has_same_statements(const Kernel& kernel, const Variant& variant) {
  std::map<std::string, std::string> first_names;
  std::map<std::string, std::set<const Function*>> copied;
  for (const Declaration& declaration : variant.declarations) {
    const std::string text = rename_identifiers(declaration.range.in(variant.code), first_names);
    const bool is_new = std::ranges::count(kernel.functions, declaration.function, &Function::name) == 0;
    const auto original = std::ranges::find_if(kernel.functions, [&](const Function& function) {
      return (is_new || function.name == declaration.function) &&
             computing_tokens(function.extracted.in(kernel.source), function.name) ==
                 computing_tokens(text, rename_identifiers(declaration.function, first_names));
    });
    if (original == kernel.functions.end()) {
      return false;
    }
    first_names[declaration.function] = original->name;
    if (is_new) {
      copied[declaration.function].insert(&*original);
    }
  }
  // With an overload missing, a call would convert its arguments for another.
  return std::ranges::all_of(copied, [&](const auto& copy) {
    const auto& [name, originals] = copy;
    return std::ranges::all_of(kernel.functions, [&](const Function& function) {
      return (function.name == first_names.at(name)) == originals.contains(&function);
    });
  });
}

}  // namespace kernhone
