#include "patch/resolution.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/tokens.hpp"
#include "kernel/variant.hpp"
#include "patch/branches.hpp"
#include "patch/source_text.hpp"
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
  // OpenCL C has no overloads or namespaces.
  if (winner.kernel.flags.language == Language::opencl) {
    return std::nullopt;
  }
  const Variant variant = parse_variant(winner.proposal.text);
  std::vector<std::string> names = {winner.kernel.name};
  std::ranges::transform(variant.plan, std::back_inserter(names), &PlannedLaunch::kernel);
  const auto is_new = [&](const Function& function) {
    const auto& place = function.original;
    return place && files.contains(place->file) &&
           !contains(read_file(root / place->file), place->bytes.in(files.at(place->file)));
  };
  const std::string judged = spaced(winner.kernel.source + "\n" + variant.code);
  for (const Kernel& kernel : reread(winner.kernel, names, files)) {
    if (std::ranges::none_of(kernel.functions, is_new)) {
      continue;
    }
    for (const Function& function : kernel.functions) {
      if (!is_new(function) && !contains(judged, spaced(function.extracted.in(kernel.source)))) {
        return fmt::format("in the project it would call another `{}`{}, which it was not checked with",
                           function.name, function.original ? ", from " + function.original->file : "");
      }
    }
    if (const auto macro = other_macro(kernel.source, winner.kernel, variant)) {
      return fmt::format("in the project it would use a macro `{}`, which it was not checked with", *macro);
    }
  }
  return std::nullopt;
}

}  // namespace kernhone
