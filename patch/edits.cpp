#include "patch/edits.hpp"

#include <fmt/core.h>

#include "patch/editor.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::string_view unchecked = "no inputs could be made to check it: ";

}  // namespace

const SourceFile& Editor::file(const std::string& name) {
  const auto found = files_.find(name);
  return found != files_.end() ? found->second : files_.emplace(name, read_file(root_ / name)).first->second;
}

std::string Editor::text_at(const SourceRange& range, const std::string& name) {
  const std::string& bytes = file(range.file).bytes();
  const std::string text = range.bytes.end <= bytes.size() ? clean_text(range.bytes.in(bytes)) : "";
  if (text.empty() || !contains(text, name) ||
      (!name.empty() && !contains("});", text.substr(text.size() - 1)))) {
    throw InputError(
        fmt::format("{}:{}: `{}` is no longer here\n  start a new run, or put back the file as it was",
                    range.file, range.line, name));
  }
  return text;
}

std::string Editor::text_of(const Function& function) {
  const std::string_view known = function.extracted.in(kernel.source);
  return text_at(*function.original, std::string(contains(known, function.name) ? function.name : known));
}

void Editor::add_includes(const SourceRange& place) {
  for (const std::string& header : variant.includes) {
    if (const auto edit = file(place.file).include(header, place.bytes.begin)) {
      add(place.file, *edit);
    }
  }
}

std::string Editor::constants_for(std::string_view code) const {
  const std::set<std::string> names = names_used_in(code);
  const std::vector<std::string> lines = lines_of(placement.constants);
  std::string text;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    text += names.contains(placement.names.at(variant.tunables.at(i).name)) ? lines[i] + "\n" : "";
  }
  return text;
}

Editor::MacroFence Editor::macro_fence(const std::string& name) {
  const std::set<std::string> in_project =
      names_used_in(kernel.source + "\n" + clean_text(file(name).bytes()));
  MacroFence fence;
  for (const std::string& macro : macros_defined_in(variant.code)) {
    if (in_project.contains(macro)) {
      fence.before += fmt::format("#pragma push_macro(\"{}\")\n", macro);
      fence.after += fmt::format("#pragma pop_macro(\"{}\")\n", macro);
    } else {
      fence.after += fmt::format("#undef {}\n", macro);
    }
  }
  return fence;
}

void keep_on_original(LaunchSite& site, std::string_view why) {
  site.syntax.reset();
  site.obstacle = fmt::format("{}{}", unchecked, why);
}

std::vector<std::string> unchecked_sites(const Kernel& kernel) {
  std::vector<std::string> places;
  for (const LaunchSite& site : kernel.launches) {
    if (site.obstacle.starts_with(unchecked)) {
      places.push_back(fmt::format("{}:{}", site.range.file, site.range.line));
    }
  }
  return places;
}

std::optional<std::string> patch_obstacle(const Kernel& kernel, const Variant& variant) {
  if (const auto places = unchecked_sites(kernel); variant.plan.empty() && !places.empty()) {
    return fmt::format(
        "it would change the launch at {} too, which cannot be checked\n  give the new kernel another name, "
        "and start it with `#pragma kernhone launch`",
        join(places, ", "));
  }
  return variant.plan.empty() ? splice_obstacle(kernel, place(kernel, variant, default_config(variant)))
                              : plan_obstacle(kernel);
}

Change make_change(const fs::path& root, const Kernel& kernel, const Variant& variant, const Config& config,
                   std::string_view added_before) {
  check_fit(kernel, variant);
  if (const auto obstacle = patch_obstacle(kernel, variant)) {
    throw InputError(*obstacle);
  }
  Editor editor(root, kernel, variant, config);
  if (variant.plan.empty()) {
    add_splices(editor, added_before);
  } else {
    add_plan(editor);
  }
  return std::move(editor.change);
}

}  // namespace kernhone
