#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "kernel/tokens.hpp"
#include "patch/editor.hpp"
#include "patch/launcher.hpp"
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

// Why the site must stay as it is, or "".
std::string site_obstacle(Editor& editor, const LaunchSite& site) {
  if (!site.syntax) {
    return site.obstacle;
  }
  if (const auto& seen = site.declaration) {
    if (!head_of(editor.text_at(*seen, ""), editor.kernel.name)) {
      return "a macro declares the kernel";
    }
    if (editor.file(seen->file).is_inside_function(seen->bytes.begin)) {
      return "the kernel is declared inside a function or a class";
    }
  }
  return "";
}

std::string in_namespace(const std::string& name, const std::string& code, std::string_view gap) {
  return fmt::format("namespace {0} {{{2}{1}{2}}}  // namespace {0}", name, code, gap);
}

// Where the variant's namespace is opened next to the kernel, C linkage may be in force.
std::string with_cpp_linkage(const SourceFile& file, const SourceRange& neighbour, const std::string& code) {
  const std::string before = file.bytes().substr(0, neighbour.bytes.begin);
  return contains(before, "\"C\"") ? "extern \"C++\" {\n" + code + "\n}" : code;
}

// The launcher is printed with two spaces a level.
std::string indented_like(std::string_view model, std::string_view code) {
  const std::vector<std::string> lines = lines_of(model.substr(std::min(model.find('{'), model.size())));
  const std::string unit = lines.size() > 2 ? lines[1].substr(0, lines[1].find_first_not_of(" \t")) : "";
  if (unit != "\t" && unit != "    ") {
    return std::string(code);
  }
  std::vector<std::string> result = lines_of(code);
  for (std::string& line : result) {
    const std::size_t spaces = line.empty() ? 0 : line.find_first_not_of(' ');
    // Anything deeper is aligned with the line above.
    const std::size_t levels = spaces <= 8 && spaces % 2 == 0 ? spaces / 2 : 0;
    line.replace(0, 2 * levels, replace_all(std::string(levels, '\t'), "\t", unit));
  }
  return join(result, "\n");
}

void add_code(Editor& editor, const Launcher& launcher) {
  const Kernel& kernel = editor.kernel;
  const SourceRange& original = *kernel.functions.at(0).original;
  const std::string& piece = editor.placement.pieces.at(0).text;
  const std::string code = fmt::format("{}\n\n{}", may_repeat(kernel) ? fit_for_header(piece) : piece,
                                       indented_like(definition_of(kernel), launcher.definition));
  const Editor::MacroFence fence = editor.macro_fence(original.file);
  std::string text = in_namespace(
      editor.placement.space,
      tidy(editor.constants_for(code) + "\n" + fence.before + code + "\n" + fence.after), "\n\n");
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
  const std::string declaration = launcher_declaration(editor.kernel, launcher, editor.text_at(seen, ""));
  const SourceFile& file = editor.file(seen.file);
  const std::string text =
      with_cpp_linkage(file, seen, in_namespace(editor.placement.space, declaration, "\n"));
  editor.add(seen.file, file.insert_after(seen.bytes.end, text));
}

std::string launcher_path(const Editor& editor, const Launcher& launcher) {
  const std::vector<std::string>& scope = editor.kernel.scope;
  return fmt::format("{}{}::{}", scope.empty() ? "" : "::" + join(scope, "::") + "::", editor.placement.space,
                     launcher.name);
}

// The files that see only a declaration of the launcher's template cannot instantiate it.
void add_instantiations(Editor& editor, const Launcher& launcher,
                        const std::vector<const LaunchSite*>& sites) {
  const Kernel& kernel = editor.kernel;
  const std::string& home = kernel.functions.at(0).original->file;
  std::string text;
  for (std::size_t i = 0; i < kernel.instances.size(); ++i) {
    const Instance& instance = kernel.instances[i];
    const auto needs_it = [&](const LaunchSite* site) {
      return site->declaration && site->range.file != home &&
             (site->instance < 0 || static_cast<std::size_t>(site->instance) == i);
    };
    std::vector<std::string> arguments;
    std::vector<std::string> types = {"dim3, dim3, size_t, cudaStream_t"};
    std::ranges::transform(instance.template_arguments, std::back_inserter(arguments),
                           &TemplateArgument::text);
    std::ranges::transform(instance.slots, std::back_inserter(types),
                           [&](const Slot& slot) { return instance.types.at(slot.type).spelling; });
    if (std::ranges::any_of(sites, needs_it)) {
      text += fmt::format("\ntemplate void {}<{}>({});", launcher_path(editor, launcher),
                          join(arguments, ", "), join(types, ", "));
    }
  }
  if (!text.empty() && !is_header(home)) {
    const SourceFile& file = editor.file(home);
    const std::size_t end = file.bytes().size();
    editor.add(home, file.replace({end, end}, (file.bytes().ends_with('\n') ? "" : "\n") + text + "\n"));
  }
}

// The configuration and the arguments keep their own text.
void rewrite_site(Editor& editor, const Launcher& launcher, const LaunchSite& site) {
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
  const std::vector<Edit> edits = {
      {{syntax.callee.begin, syntax.configuration.at(0).begin},
       fmt::format("{}{}(", launcher_path(editor, launcher), template_arguments)},
      {{syntax.configuration.back().end, syntax.arguments.begin}, rest}};
  for (const Edit& edit :
       in_place ? edits : std::vector{file.replace(site.range.bytes, apply_edits(text, edits))}) {
    editor.add(site.range.file, edit);
  }
}

bool same_place(const SourceRange& one, const SourceRange& other) {
  return one.file == other.file && one.bytes == other.bytes;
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
    if (site.syntax) {
      return std::nullopt;
    }
    reasons.push_back(place_of(site) + ": " + site.obstacle);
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
  std::vector<const LaunchSite*> sites;
  std::vector<SourceRange> declarations;
  for (const LaunchSite& site : kernel.launches) {
    if (const std::string why = site_obstacle(editor, site); !site.syntax || !why.empty()) {
      editor.change.sites_left.push_back(place_of(site) + ": " + why);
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
  const Launcher launcher =
      make_launcher(kernel, editor.variant, editor.config, macros_defined_in(home), defaults);
  add_code(editor, launcher);
  for (const SourceRange& seen : declarations) {
    add_declaration(editor, launcher, seen);
  }
  if (is_generic(kernel)) {
    add_instantiations(editor, launcher, sites);
  }
  // A site in a template is listed for each instance.
  for (auto site = sites.begin(); site != sites.end(); ++site) {
    if (std::none_of(sites.begin(), site,
                     [&](const LaunchSite* done) { return same_place(done->range, (*site)->range); })) {
      rewrite_site(editor, launcher, **site);
    }
  }
}

}  // namespace kernhone
