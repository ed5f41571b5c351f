#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "kernel/tokens.hpp"
#include "patch/editor.hpp"
#include "patch/fence.hpp"
#include "patch/indentation.hpp"
#include "patch/launcher.hpp"
#include "patch/shield.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

std::string place_of(const LaunchSite& site) {
  return fmt::format("{}:{}", site.range.file, site.range.line);
}

std::string no_site_text(const Kernel& kernel, const std::vector<std::string>& reasons) {
  return fmt::format("no launch of `{}` can be rewritten{}\n  a variant with no launch plan needs none",
                     kernel.name,
                     reasons.empty() ? ", because none was found" : " (" + join(reasons, "; ") + ")");
}

// A launcher for the template would take over the launches of its specialisations too.
bool is_specialised(const Kernel& kernel, std::string_view file) {
  const std::vector<Token> tokens = tokenize(file);
  bool in_head = false;
  for (std::size_t i = 2; i < tokens.size(); ++i) {
    if (in_head && tokens[i].text == kernel.name) {
      return true;
    }
    in_head = (tokens[i - 2].text == "template" && tokens[i - 1].text == "<" && tokens[i].text == ">") ||
              (in_head && tokens[i].text != "{" && tokens[i].text != ";");
  }
  return false;
}

bool same_place(const SourceRange& one, const SourceRange& other) {
  return one.file == other.file && one.bytes == other.bytes;
}

// A site in a template is listed for each instance, and is rewritten for all of them or for none.
const LaunchSite& least_fit_listing(const Kernel& kernel, const LaunchSite& site) {
  const auto found = std::ranges::find_if(kernel.launches, [&](const LaunchSite& other) {
    return !other.syntax && other.instance != site.instance && same_place(other.range, site.range);
  });
  return found != kernel.launches.end() ? *found : site;
}

// Those of the launcher's conditions that do not stand around the site already.
std::vector<std::string> conditions_at(Editor& editor, const LaunchSite& site,
                                       std::vector<std::string> conditions) {
  for (const Branch& branch :
       conditions.empty() ? std::vector<Branch>() : editor.branches_around(site.range)) {
    std::erase(conditions, branch.condition);
  }
  return conditions;
}

// Why the site must stay as it is, or "". `conditions` are the launcher's.
std::string site_obstacle(Editor& editor, const LaunchSite& site,
                          const std::vector<std::string>& conditions) {
  if (const LaunchSite& listing = least_fit_listing(editor.kernel, site); !listing.syntax) {
    return listing.obstacle;
  }
  if (const auto& seen = site.declaration) {
    if (!head_of(editor.text_at(*seen, ""), editor.kernel.name)) {
      return "a macro declares the kernel";
    }
    if (editor.file(seen->file).is_inside_function(seen->bytes.begin)) {
      return "the kernel is declared inside a function or a class";
    }
    for (const std::string& name : names_used_in(join(conditions_at(editor, site, conditions), " "))) {
      if (editor.habits.unseen_macros.at(site.range.file).contains(name)) {
        return fmt::format("`{}` chooses the kernel's definition, and may not be visible here", name);
      }
    }
  }
  return "";
}

std::vector<std::size_t> definitions_of(std::string_view name, std::string_view code) {
  const std::vector<Token> tokens = tokenize(code);
  std::vector<std::size_t> offsets;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i].text != name || tokens[i + 1].text != "(") {
      continue;
    }
    const auto end = std::find_if(tokens.begin() + static_cast<std::ptrdiff_t>(i), tokens.end(),
                                  [](const Token& token) { return token.text == "{" || token.text == ";"; });
    if (end != tokens.end() && end->text == "{") {
      offsets.push_back(tokens[i].range.begin);
    }
  }
  return offsets;
}

// The launcher follows the kernel's definition, and so is missing from a build that takes another one.
std::vector<std::string> launcher_conditions(Editor& editor) {
  const SourceRange& original = *editor.kernel.functions.at(0).original;
  const std::string text = clean_text(editor.file(original.file).bytes());
  const std::vector<Branch> own = editor.branches_around(original);
  std::vector<std::size_t> rivals = definitions_of(editor.kernel.name, text);
  const std::vector<Branch> all = branches_in(text);
  std::erase_if(rivals, [&](std::size_t offset) {
    return std::ranges::none_of(all, [&](const Branch& branch) {
      return branch.holds(offset) && std::ranges::count(own, branch.range, &Branch::range) == 0;
    });
  });
  std::vector<std::string> conditions;
  for (const Branch& branch : own) {
    if (std::ranges::all_of(rivals, [&](std::size_t offset) { return branch.holds(offset); })) {
      break;
    }
    if (!branch.is_lasting) {
      throw InputError(
          fmt::format("`{}` has another definition under an #if that its launches cannot repeat\n  a variant "
                      "with no launch plan can be used",
                      editor.kernel.name));
    }
    conditions.push_back(branch.condition);
  }
  return conditions;
}

std::string in_namespace(const std::string& name, const std::string& code, std::string_view gap) {
  return fmt::format("namespace {0} {{{2}{1}{2}}}  // namespace {0}", name, code, gap);
}

// Where the variant's namespace is opened next to the kernel, C linkage may be in force.
std::string with_cpp_linkage(const SourceFile& file, const SourceRange& neighbour, const std::string& code) {
  const std::string before = file.bytes().substr(0, neighbour.bytes.begin);
  return contains(before, "\"C\"") ? "extern \"C++\" {\n" + code + "\n}" : code;
}

StreamType stream_type_of(Editor& editor, const std::string& file) {
  return editor.kernel.flags.language == Language::hip
             ? StreamType{"hipStream_t"}
             : stream_type_in(editor.habits, editor.file(file).bytes());
}

// The launcher names its kernels in every pass of the compiler. A branch that holds the only definition of
// one is the branch that was checked, and the demands keep to the builds that take it.
std::string with_kernels_exposed(std::string code, const Variant& variant) {
  for (const PlannedLaunch& launch : variant.plan) {
    if (const std::vector<std::size_t> places = definitions_of(launch.kernel, code); places.size() == 1) {
      code = without_blocks_around(code, places[0]);
    }
  }
  return code;
}

void add_code(Editor& editor, const Launcher& launcher) {
  const Kernel& kernel = editor.kernel;
  const SourceRange& original = *kernel.functions.at(0).original;
  const std::string piece = with_kernels_exposed(editor.placement.pieces.at(0).text, editor.variant);
  const std::string unit = indentation_unit(definition_of(kernel));
  const std::string device_code =
      fence_device_code(editor.constants_for(piece + "\n" + launcher.definition) + "\n" +
                            (may_repeat(kernel) ? fit_for_header(piece) : piece),
                        editor.variant, editor.demands, names_used_in(launcher.definition));
  const std::string code = fenced(editor.demands.build_condition(),
                                  device_code + "\n\n" + with_indentation(launcher.helpers, unit)) +
                           "\n\n" + stream_type_of(editor, original.file).declaration + "\n" +
                           with_indentation(launcher.definition, unit);
  const Editor::MacroFence fence = editor.macro_fence(original.file);
  std::string text =
      in_namespace(editor.placement.space,
                   shielded(tidy(fence.before + code + "\n" + fence.after), kernel, editor.variant), "\n\n");
  const Head head = head_of(editor.text_of(kernel.functions[0]), kernel.name).value_or(Head());
  for (const std::string& qualifier : head.qualifiers | std::views::reverse) {
    text = in_namespace(qualifier, text, "\n");
  }
  const SourceFile& file = editor.file(original.file);
  editor.add_includes(original);
  editor.add(original.file,
             file.insert_after(original.bytes.end, "\n" + with_cpp_linkage(file, original, text)));
}

void add_declaration(Editor& editor, const Launcher& launcher, const SourceRange& seen) {
  const StreamType stream = stream_type_of(editor, seen.file);
  const std::string declaration =
      stream.declaration +
      launcher_declaration(editor.kernel, launcher, editor.text_at(seen, ""), stream.name);
  const SourceFile& file = editor.file(seen.file);
  const std::string text =
      with_cpp_linkage(file, seen, in_namespace(editor.placement.space, declaration, "\n"));
  editor.add(seen.file, file.insert_after(seen.bytes.end, text));
}

// Of a name in the variant's namespace.
std::string path_of(const Editor& editor, const std::string& name) {
  const std::vector<std::string>& scope = editor.kernel.scope;
  return fmt::format("{}{}::{}", scope.empty() ? "" : "::" + join(scope, "::") + "::", editor.placement.space,
                     name);
}

// The files that see only a declaration of the launcher's template cannot instantiate it.
void add_instantiations(Editor& editor, const Launcher& launcher, const std::vector<const LaunchSite*>& sites,
                        const std::string& condition) {
  const Kernel& kernel = editor.kernel;
  const std::string& home = kernel.functions.at(0).original->file;
  const StreamType stream = stream_type_of(editor, home);
  const std::string stream_name = stream.declaration.empty() ? stream.name : path_of(editor, stream.name);
  std::string text;
  for (std::size_t i = 0; i < kernel.instances.size(); ++i) {
    const Instance& instance = kernel.instances[i];
    const auto needs_it = [&](const LaunchSite* site) {
      return site->declaration && site->range.file != home &&
             (site->instance < 0 || static_cast<std::size_t>(site->instance) == i);
    };
    std::vector<std::string> arguments;
    std::vector<std::string> types = {"dim3, dim3, size_t", stream_name};
    std::ranges::transform(instance.template_arguments, std::back_inserter(arguments),
                           &TemplateArgument::text);
    std::ranges::transform(instance.slots, std::back_inserter(types),
                           [&](const Slot& slot) { return instance.types.at(slot.type).spelling; });
    if (std::ranges::any_of(sites, needs_it)) {
      text += fmt::format("\ntemplate void {}<{}>({});", path_of(editor, launcher.name),
                          join(arguments, ", "), join(types, ", "));
    }
  }
  if (!text.empty() && !is_header(home)) {
    const SourceFile& file = editor.file(home);
    const std::size_t end = file.bytes().size();
    editor.add(home, file.replace({end, end}, (file.bytes().ends_with('\n') ? "\n" : "\n\n") +
                                                  fenced(condition, trim(text)) + "\n"));
  }
}

// The launch becomes `text` where the condition holds. Its indentation and its semicolon are in both
// branches.
Edit fenced_launch(const SourceFile& file, TextRange launch, const std::string& text,
                   const std::string& condition) {
  const std::string_view bytes = file.bytes();
  const std::size_t line = bytes.rfind('\n', launch.begin) + 1;
  const std::size_t begin = trim(TextRange{line, launch.begin}.in(bytes)).empty() ? line : launch.begin;
  const std::string_view end = bytes.substr(launch.end).starts_with(';') ? ";" : "";
  return fenced_edit(file,
                     {{begin, launch.end + end.size()},
                      fmt::format("{}{}{}", TextRange{begin, launch.begin}.in(bytes), text, end)},
                     condition);
}

// The configuration and the arguments keep their own text.
void rewrite_site(Editor& editor, const Launcher& launcher, const LaunchSite& site,
                  const std::vector<std::string>& conditions) {
  const LaunchSyntax& syntax = *site.syntax;
  const SourceFile& file = editor.file(site.range.file);
  const bool in_place = syntax.written_out.empty();
  editor.text_at(site.range, in_place ? "<<" : "");
  const std::string_view text = in_place ? file.bytes() : syntax.written_out;
  const std::string_view callee = syntax.callee.in(text);
  const std::size_t angle = callee.find('<');
  const std::string_view template_arguments = is_generic(editor.kernel) && angle != std::string_view::npos
                                                  ? callee.substr(angle, callee.rfind('>') + 1 - angle)
                                                  : "";
  std::string rest;
  for (std::size_t i = syntax.configuration.size(); i < 4; ++i) {
    rest += ", 0";
  }
  const std::string_view arguments = syntax.arguments.in(text);
  if (!tokenize(arguments).empty()) {
    rest += contains(" \t\r\n", arguments.substr(0, 1)) ? "," : ", ";
  }
  std::vector<Edit> edits = {{{syntax.callee.begin, syntax.configuration.at(0).begin},
                              fmt::format("{}{}(", path_of(editor, launcher.name), template_arguments)},
                             {{syntax.configuration.back().end, syntax.arguments.begin}, rest}};
  // git warns of blanks at the end of a changed line, even if they were there before.
  const std::string_view line = arguments.substr(0, arguments.find_first_of("\r\n"));
  const std::size_t kept = line.find_last_not_of(" \t") + 1;
  if (kept < line.size() && line.size() < arguments.size() && !contains(line, "R\"")) {
    edits.push_back({{syntax.arguments.begin + kept, syntax.arguments.begin + line.size()}, ""});
  }
  if (!conditions.empty()) {
    const TextRange& range = site.range.bytes;
    std::string changed = apply_edits(text, edits);
    if (in_place) {
      changed = changed.substr(range.begin, changed.size() - range.begin - (text.size() - range.end));
    }
    editor.add(site.range.file, fenced_launch(file, range, changed, join(conditions, " && ")));
    return;
  }
  for (const Edit& edit :
       in_place ? edits : std::vector{file.replace(site.range.bytes, apply_edits(text, edits))}) {
    editor.add(site.range.file, edit);
  }
}

// The launcher could then be compiled without its kernels, or the kernels without it.
void refuse_macros_by_arch(const Editor& editor) {
  for (const std::string& name : names_used_in(editor.demands.build_condition())) {
    if (editor.habits.by_arch.contains(name)) {
      throw InputError(fmt::format(
          "it depends on `{}`, which is not the same for the host and for every architecture\n  keep the "
          "original's #if blocks as they are, or use no launch plan",
          name));
    }
  }
}

// The runtime cannot be asked for it.
std::string cache_config_of(Editor& editor) {
  const std::set<std::string> configs = cache_configs_of(editor.habits, editor.kernel.name);
  if (configs.size() > 1 || configs.contains("")) {
    editor.change.notes.emplace_back(
        "The original's cache configuration is chosen at run time, so the new kernels have the default one.");
    return "";
  }
  return configs.empty() ? "" : *configs.begin();
}

}  // namespace

std::optional<std::string> plan_obstacle(const Kernel& kernel) {
  if (!kernel.functions.at(0).original) {
    return fmt::format(
        "the definition of `{}` cannot be edited: a macro makes it, or it is outside the project",
        kernel.name);
  }
  const auto& arguments = kernel.instances.at(0).template_arguments;
  if (is_generic(kernel) && (contains(kernel.template_header, "...") ||
                             std::ranges::count(arguments, "", &TemplateArgument::name) > 0)) {
    return fmt::format(
        "`{}` has a template parameter that is a pack or has no name\n  a variant with no launch plan can be "
        "used",
        kernel.name);
  }
  std::vector<std::string> reasons;
  for (const LaunchSite& site : kernel.launches) {
    if (least_fit_listing(kernel, site).syntax) {
      return std::nullopt;
    }
    if (!site.syntax) {
      reasons.push_back(place_of(site) + ": " + site.obstacle);
    }
  }
  return no_site_text(kernel, reasons);
}

void add_plan(Editor& editor) {
  const Kernel& kernel = editor.kernel;
  const SourceRange& original = *kernel.functions.at(0).original;
  const std::string& home = editor.file(original.file).bytes();
  if (is_generic(kernel) && is_specialised(kernel, home)) {
    throw InputError(fmt::format(
        "`{}` has an explicit specialisation\n  a variant with no launch plan can be used", kernel.name));
  }
  refuse_macros_by_arch(editor);
  if (sets_clusters_on(editor.habits, kernel.name)) {
    throw InputError(
        fmt::format("the project gives `{}` a cluster size, which suits only its own launch\n  a variant "
                    "with no launch plan can be used",
                    kernel.name));
  }
  const std::vector<std::string> conditions = launcher_conditions(editor);
  std::vector<const LaunchSite*> sites;
  std::vector<SourceRange> declarations;
  for (const LaunchSite& site : kernel.launches) {
    if (const std::string why = site_obstacle(editor, site, conditions); !site.syntax || !why.empty()) {
      if (const std::string line = place_of(site) + ": " + why;
          std::ranges::count(editor.change.sites_left, line) == 0) {
        editor.change.sites_left.push_back(line);
      }
      continue;
    }
    sites.push_back(&site);
    if (site.declaration && std::ranges::none_of(declarations, [&](const SourceRange& known) {
          return same_place(known, *site.declaration);
        })) {
      declarations.push_back(*site.declaration);
    }
  }
  if (sites.empty()) {
    throw InputError(no_site_text(kernel, editor.change.sites_left));
  }

  // A default value may be written only once, and a declaration of the launcher copies the kernel's.
  const auto head = head_of(definition_of(kernel), kernel.name);
  const bool defaults = declarations.empty() || (head && contains(head->parameters, "="));
  // AMD's caches cannot be configured.
  const bool is_cuda = kernel.flags.language == Language::cuda;
  const Launcher launcher = make_launcher(kernel, editor.variant, editor.config,
                                          {.macros = macros_defined_in(home),
                                           .defaults = defaults,
                                           .stream_type = stream_type_of(editor, original.file).name,
                                           .demands = editor.demands,
                                           .spares_graphs = editor.habits.captures_graphs,
                                           .copies_carveout = is_cuda && editor.habits.sets_carveouts,
                                           .cache_config = is_cuda ? cache_config_of(editor) : "",
                                           .next = editor.chain.next});
  add_code(editor, launcher);
  editor.change.launcher = path_of(editor, launcher.name);
  if (!editor.chain.is_first) {
    return;
  }
  for (const SourceRange& seen : declarations) {
    add_declaration(editor, launcher, seen);
  }
  if (is_generic(kernel)) {
    add_instantiations(editor, launcher, sites, join(conditions, " && "));
  }
  for (auto site = sites.begin(); site != sites.end(); ++site) {
    if (std::none_of(sites.begin(), site,
                     [&](const LaunchSite* done) { return same_place(done->range, (*site)->range); })) {
      rewrite_site(editor, launcher, **site, conditions_at(editor, **site, conditions));
    }
  }
}

}  // namespace kernhone
