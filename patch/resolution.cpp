#include "patch/resolution.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "kernel/declarations.hpp"
#include "kernel/tokens.hpp"
#include "kernel/variant.hpp"
#include "patch/branches.hpp"
#include "patch/source_text.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

std::string spaced(std::string_view code) {
  std::string text;
  for (const Token& token : tokenize(code)) {
    text.append(token.text).push_back(' ');
  }
  return text;
}

// The namespaces around a declaration, and its tokens.
using Declared = std::set<std::pair<std::string, std::string>>;

// Adds all but the directives and the definitions of functions.
void add_declarations(Declared& all, std::string_view code, const std::string& scope) {
  for (const Declaration& each : declarations_in(code, "kernel.cu")) {
    const std::string_view text = each.range.in(code);
    const std::size_t brace = text.find('{');
    const std::string head = spaced(text.substr(0, brace));
    const bool is_scope = head.starts_with("namespace ") || head.starts_with("inline namespace ") ||
                          head == "extern \"C\" " || head == "extern \"C++\" ";
    if (is_scope && brace != std::string_view::npos) {
      add_declarations(all, text.substr(brace + 1, text.rfind('}') - brace - 1), scope + head);
    } else if (each.function.empty() && !text.starts_with('#')) {
      all.emplace(scope, spaced(text));
    }
  }
}

// Empty if its brackets do not match, as where each branch of an #if in a member function opens a block.
std::optional<Declared> declared_around(const Kernel& kernel) {
  std::string code = kernel.source;
  for (const Function& function : kernel.functions) {
    const std::size_t size = function.extracted.in(code).size();
    code.replace(function.extracted.begin, size, size, ' ');
  }
  try {
    Declared all;
    add_declarations(all, code, "");
    return all;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

// Names a constant, a variable, a type or a prototype of `patched` that the project had before the patch, and
// that the judged source lacks.
std::optional<std::string> other_declaration(const Kernel& patched, const Kernel& judged,
                                             const std::string& before, const std::string& after) {
  const std::optional<Declared> known = declared_around(judged);
  const std::optional<Declared> used = declared_around(patched);
  if (!known || !used) {
    return "what it would use in the project cannot be told, as the brackets in an #if do not match";
  }
  for (const auto& each : *used) {
    const auto length_in = [&](const std::string& code) {
      return code.size() - replace_all(code, each.second, "").size();
    };
    // A lambda's functor is made from its body, in which lifting has hidden what it does not capture.
    const bool is_lifted =
        !judged.functor.empty() && each.second.starts_with(fmt::format("struct {} {{", judged.functor));
    if (!known->contains(each) && !is_lifted && length_in(after) <= length_in(before)) {
      return fmt::format("in the project it would use another `{}`, which it was not checked with",
                         trim(each.second.substr(0, each.second.find_first_of("={;"))));
    }
  }
  return std::nullopt;
}

// The name of a macro in `source` that the variant names, and that was not so defined when it was judged.
std::optional<std::string> other_macro(const std::string& source, const Kernel& judged,
                                       const Variant& variant) {
  const std::set<std::string> named = names_used_in(variant.code);
  const std::set<std::string> own = macros_defined_in(variant.code);
  const std::vector<Definition> known = definitions_in(judged.source);
  for (const Definition& each : definitions_in(source)) {
    if (each.words[0] == "define" && named.contains(each.name) && !own.contains(each.name) &&
        std::ranges::count(known, each.words, &Definition::words) == 0) {
      return each.name;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> unjudged_use(const fs::path& root, const Winner& winner,
                                        const std::map<std::string, std::string>& files,
                                        const Rereader& reread) {
  // OpenCL C has no overloads or namespaces, and patch_obstacle() sees to its macros.
  if (winner.kernel.flags.language == Language::opencl) {
    return std::nullopt;
  }
  const Variant variant = parse_variant(winner.proposal.text);
  std::vector<std::string> names = {winner.kernel.name};
  std::ranges::transform(variant.plan, std::back_inserter(names), &PlannedLaunch::kernel);
  std::map<std::string, std::string> originals;
  std::string before;
  std::string after;
  for (const auto& [file, bytes] : files) {
    originals[file] = read_file(root / file);
    before += spaced(clean_text(originals[file]));
    after += spaced(clean_text(bytes));
  }
  const auto is_new = [&](const Function& function) {
    const auto& place = function.original;
    return place && files.contains(place->file) &&
           !contains(originals.at(place->file), place->bytes.in(files.at(place->file)));
  };
  const std::string judged = spaced(winner.kernel.source + "\n" + variant.code);
  for (const Kernel& kernel : reread(names, files)) {
    if (std::ranges::none_of(kernel.functions, is_new)) {
      continue;
    }
    for (const Function& function : kernel.functions) {
      if (!is_new(function) && !contains(judged, spaced(function.extracted.in(kernel.source)))) {
        return fmt::format("in the project it would call another `{}`{}, which it was not checked with",
                           function.name, function.original ? ", from " + function.original->file : "");
      }
    }
    if (auto reason = other_declaration(kernel, winner.kernel, before, after)) {
      return reason;
    }
    if (const auto macro = other_macro(kernel.source, winner.kernel, variant)) {
      return fmt::format("in the project it would use a macro `{}`, which it was not checked with", *macro);
    }
  }
  return std::nullopt;
}

}  // namespace kernhone
