#include "patch/edits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "kernel/literals.hpp"
#include "kernel/tokens.hpp"
#include "patch/branches.hpp"
#include "patch/configuration.hpp"
#include "patch/editor.hpp"
#include "patch/indentation.hpp"
#include "patch/launcher.hpp"
#include "patch/portability.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::string_view unchecked = "no inputs could be made to check it: ";

// A lambda's body is indented where it is written back.
Placement in_style(const Kernel& kernel, Placement placement) {
  const std::string unit = kernel.functor.empty() ? indentation_unit(definition_of(kernel)) : "";
  for (Placement::Piece& piece : placement.pieces) {
    piece.text = with_indentation(piece.text, unit);
  }
  return placement;
}

// Whether its template arguments can be written before all of the project's declarations.
bool is_plain(const Instance& instance) {
  const std::set<std::string> keywords = {"bool", "char", "const", "double", "false", "float",
                                          "int",  "long", "short", "signed", "true",  "unsigned"};
  return std::ranges::all_of(instance.template_arguments, [&](const TemplateArgument& argument) {
    return std::ranges::includes(keywords, names_used_in(argument.text));
  });
}

}  // namespace

Editor::Editor(fs::path root, const Habits& habits, const Winner& winner, const Variant& variant, Chain chain)
    : root(std::move(root)),
      chain(std::move(chain)),
      winner(winner),
      habits(habits),
      kernel(winner.kernel),
      variant(variant),
      config(winner.trial.config),
      placement(in_style(kernel, place(kernel, variant, config))),
      demands(demands_of(winner, habits)) {
  pin_superseded_helpers();
}

std::vector<Branch> Editor::branches_around(const SourceRange& range) {
  const std::string& bytes = file(range.file).bytes();
  const std::size_t at = clean_text(bytes.substr(0, range.bytes.begin)).size();
  std::vector<Branch> branches = branches_in(clean_text(bytes));
  std::erase_if(branches, [&](const Branch& branch) { return !branch.holds(at); });
  return branches;
}

// The extracted source does not show the #if around a whole function, whose other branch may do other work.
void Editor::pin_superseded_helpers() {
  const auto branches_of = [&](const Function& function) {
    return function.original && !function.call ? branches_around(*function.original) : std::vector<Branch>();
  };
  const auto lies_in = [&](const Function& function, const Branch& branch) {
    return std::ranges::count(branches_of(function), branch.condition, &Branch::condition) > 0;
  };
  const std::vector<const Function*> replaced = replaced_in(kernel, placement);
  for (const Function* function : superseded_by(kernel, variant)) {
    const bool is_replaced = std::ranges::count(replaced, function) > 0;
    for (const Branch& branch : branches_of(*function)) {
      const bool holds_all_new_code =
          variant.plan.empty()
              ? std::ranges::all_of(replaced, [&](const Function* each) { return lies_in(*each, branch); })
              : lies_in(kernel.functions.at(0), branch);
      const bool is_projects = std::ranges::none_of(names_used_in(branch.condition), is_predefined);
      const bool splits_the_change = is_replaced && branch.has_rival;
      if (holds_all_new_code ||
          !(splits_the_change || (is_projects && !lies_in(kernel.functions.at(0), branch)))) {
        continue;
      }
      if (branch.is_lasting) {
        demands.macros.insert(branch.condition);
      } else if (splits_the_change) {
        throw InputError(
            fmt::format("`{}` is one of several definitions, and the others would not fit the rest of the "
                        "new code\n  give "
                        "the new version another name, and call that",
                        function->name));
      }
    }
  }
}

const SourceFile& Editor::file(const std::string& name) {
  if (!files_.contains(name)) {
    const std::string bytes = read_file(root / name);
    files_.emplace(name,
                   kernel.literal && name == kernel.file ? literal_at(bytes, *kernel.literal).text : bytes);
  }
  return files_.at(name);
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
    // These refuse to be read for an old architecture.
    const bool minds_arch = header.starts_with("<cuda/") && demands.least_arch > 0;
    const Demands own{.least_arch = minds_arch ? demands.least_arch : 0,
                      .toolkit = demands.toolkit,
                      .nvidia = demands.nvidia,
                      .amd = demands.amd};
    if (const auto edit = file(place.file).include(header, place.bytes.begin, own.condition())) {
      includes[place.file].push_back(*edit);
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

Editor::MacroFence Editor::macro_fence(const std::string& name,
                                       const std::map<std::string, std::string>& renamed) {
  const std::set<std::string> in_project =
      names_used_in(kernel.source + "\n" + clean_text(file(name).bytes()));
  const std::set<std::string> tested = macros_tested_in(variant.code);
  const std::set<std::string> seen = macros_defined_in(kernel.source);
  MacroFence fence;
  for (const std::string& macro : macros_defined_in(rename_identifiers(variant.code, renamed))) {
    // It was judged without the project's macro of that name, if there is one.
    const bool hides =
        (tested.contains(macro) || kernel.project_macros.contains(macro)) && !seen.contains(macro);
    if (hides || in_project.contains(macro)) {
      fence.before += fmt::format("#pragma push_macro(\"{}\")\n", macro);
      fence.before += hides ? fmt::format("#undef {}\n", macro) : "";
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

void drop_unchecked_instances(Kernel& kernel, std::vector<Workload>& workloads) {
  std::vector<Instance> checked;
  std::vector<std::string> others;
  std::vector<int> new_index;
  for (std::size_t i = 0; i < kernel.instances.size(); ++i) {
    const bool is_checked = std::ranges::count(workloads, i, &Workload::instance) > 0;
    new_index.push_back(is_checked ? static_cast<int>(checked.size()) : -1);
    if (is_checked) {
      checked.push_back(kernel.instances[i]);
    } else {
      others.push_back(kernel.instances[i].expression);
    }
  }
  if (others.empty() || checked.empty()) {
    return;
  }
  const bool can_tell =
      kernel.functor.empty() && is_generic(kernel) && std::ranges::all_of(checked, is_plain);
  for (LaunchSite& site : kernel.launches) {
    const int old_index = std::exchange(site.instance, site.instance < 0 ? -1 : new_index.at(site.instance));
    if (site.instance >= 0) {
      continue;
    }
    site.launches_others = true;
    // Another file would need the launcher's instantiations for those that are dropped.
    if (old_index >= 0 || !can_tell || !site.syntax || site.declaration) {
      keep_on_original(site,
                       fmt::format("no launch of `{}` was captured",
                                   old_index >= 0 ? kernel.instances[old_index].expression : others[0]));
    }
  }
  for (Workload& workload : workloads) {
    workload.instance = new_index.at(workload.instance);
  }
  kernel.instances = std::move(checked);
}

std::vector<std::string> unchecked_sites(const Kernel& kernel) {
  std::vector<std::string> places;
  for (const LaunchSite& site : kernel.launches) {
    if (site.launches_others || site.obstacle.starts_with(unchecked)) {
      places.push_back(fmt::format("{}:{}", site.range.file, site.range.line));
    }
  }
  return places;
}

std::optional<std::string> unchecked_obstacle(const Kernel& kernel) {
  const auto site = std::ranges::find_if(
      kernel.launches, [](const LaunchSite& each) { return each.obstacle.starts_with(unchecked); });
  if (site == kernel.launches.end() || (kernel.functor.empty() && !plan_obstacle(kernel))) {
    return std::nullopt;
  }
  return fmt::format("any patch would also change the launch at {}:{}, and {}", site->range.file,
                     site->range.line, site->obstacle);
}

std::optional<std::string> patch_obstacle(const Kernel& kernel, const Variant& variant) {
  if (const auto places = unchecked_sites(kernel); variant.plan.empty() && !places.empty()) {
    return fmt::format(
        "it would change the launch at {} too, which cannot be checked\n  give the new kernel another name, "
        "and start it with `#pragma kernhone launch`",
        join(places, ", "));
  }
  const auto obstacle = variant.plan.empty() ? splice_obstacle(kernel, variant) : plan_obstacle(kernel);
  return obstacle ? obstacle : portability_obstacle(kernel, variant);
}

Change make_change(const fs::path& root, const Habits& habits, const Winner& winner,
                   std::string_view added_before, const Chain& chain) {
  const Kernel& kernel = winner.kernel;
  const Variant variant = parse_variant(winner.proposal.text);
  check_fit(kernel, variant);
  if (const auto obstacle = patch_obstacle(kernel, variant)) {
    throw InputError(*obstacle);
  }
  Editor editor(root, habits, winner, variant, chain);
  if (kernel.flags.language == Language::opencl) {
    add_opencl_change(editor, added_before);
  } else if (variant.plan.empty()) {
    add_splices(editor, added_before);
    fence_splices(editor);
  } else {
    add_plan(editor);
  }
  for (const auto& [file, includes] : editor.includes) {
    std::vector<Edit>& edits = editor.change.edits[file];
    edits.insert(edits.begin(), includes.begin(), includes.end());
  }
  if (const std::vector<std::string> demands = editor.demands.in_words(); !demands.empty()) {
    editor.change.notes.push_back(fmt::format(
        "The new code is compiled only with {}. Any other build runs the original.", join(demands, ", ")));
  }
  if (editor.demands.warp > 0) {
    editor.change.notes.push_back(
        fmt::format("The new code runs only where a warp has {} threads.", editor.demands.warp));
  }
  for (const auto& [macro, type] : editor.demands.types) {
    editor.change.notes.push_back(fmt::format(
        "The new code is written for `{}` as `{}`. {}", macro, type,
        variant.plan.empty() ? "It does not suit another type." : "With another type the original runs."));
  }
  for (const std::string& macro : editor.demands.assumed) {
    editor.change.notes.push_back(
        fmt::format("The new code no longer uses `{}`, and assumes its present definition. No #if can test "
                    "that, so a build that sets it otherwise may get wrong results.",
                    macro));
  }
  if (const std::set<std::string>& macros = editor.demands.unpinned; !macros.empty()) {
    editor.change.notes.push_back(
        fmt::format("Where the new code tests {}, only the branch that this build takes was checked.",
                    join({macros.begin(), macros.end()}, ", ")));
  }
  return std::move(editor.change);
}

}  // namespace kernhone
