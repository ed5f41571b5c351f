#include "patch/shield.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/tokens.hpp"
#include "patch/branches.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// The code, and after it the variant's macros that it may expand.
std::string with_own_macros(const Variant& variant, std::string code) {
  std::vector<Definition> left = definitions_in(variant.code);
  for (bool has_grown = true; has_grown;) {
    const std::set<std::string> names = names_used_in(code);
    has_grown = 0 < std::erase_if(left, [&](const Definition& each) {
                  const bool is_used = each.words[0] == "define" && names.contains(each.name);
                  code += is_used ? "\n;" + join(each.words, " ") : "";
                  return is_used;
                });
  }
  return code;
}

bool calls(const std::vector<Token>& tokens, std::string_view name) {
  return std::ranges::adjacent_find(tokens, [&](const Token& one, const Token& next) {
           return one.text == name && next.text == "(";
         }) != tokens.end();
}

}  // namespace

std::set<std::string> intruding_macros(const Kernel& kernel, const Variant& variant, std::string_view code) {
  const std::string text = with_own_macros(variant, std::string(code));
  const std::vector<Token> tokens = tokenize(text);
  const std::set<std::string> in_variant = names_used_in(variant.code);
  // Where the original has such a name and no macro replaces it, only a call can be replaced.
  const std::set<std::string> in_original = names_used_in(kernel.source);
  // The variant's own macros have a fence, and those that it tests are pinned.
  std::set<std::string> settled = macros_defined_in(kernel.source + "\n" + variant.code);
  settled.merge(macros_tested_in(variant.code));
  std::set<std::string> names = names_used_in(text);
  std::erase_if(names, [&](const std::string& name) {
    return !kernel.project_macros.contains(name) || !in_variant.contains(name) || settled.contains(name) ||
           (in_original.contains(name) && !calls(tokens, name));
  });
  return names;
}

std::string shielded(std::string lines, const Kernel& kernel, const Variant& variant) {
  std::string before;
  std::string after;
  for (const std::string& macro : intruding_macros(kernel, variant, lines)) {
    // PoCL's built-in functions are macros themselves, which an #undef would take away.
    if (kernel.flags.language == Language::opencl && kernel.project_macros.at(macro)) {
      lines = rename_identifiers(lines, {{macro, "(" + macro + ")"}});
      continue;
    }
    before += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", macro);
    after += fmt::format("\n#pragma pop_macro(\"{}\")", macro);
  }
  return before + lines + after;
}

Edit shielded_edit(const SourceFile& file, const Edit& edit, const Kernel& kernel, const Variant& variant) {
  if (intruding_macros(kernel, variant, edit.text).empty()) {
    return edit;
  }
  const std::string text = replace_all(edit.text, "\r\n", "\n");
  const TextRange code{text.find_first_not_of('\n'), text.find_last_not_of('\n') + 1};
  const std::string before =
      clean_text(file.bytes().substr(0, edit.range.begin)) + text.substr(0, code.begin);
  const std::string after = text.substr(code.end) + file.bytes().substr(edit.range.end);
  const bool starts_line = trim(before.substr(before.rfind('\n') + 1)).empty();
  const bool ends_line = trim(after.substr(0, after.find('\n'))).empty();
  return file.replace(
      edit.range, fmt::format("{}{}{}{}{}", text.substr(0, code.begin), starts_line ? "" : "\n",
                              shielded(std::string(code.in(text)), kernel, variant), ends_line ? "" : "\n",
                              text.substr(code.end)));
}

}  // namespace kernhone
