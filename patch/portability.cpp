#include "patch/portability.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/tokens.hpp"
#include "patch/branches.hpp"
#include "patch/configuration.hpp"
#include "patch/fence.hpp"
#include "patch/launcher.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Obstacle = std::optional<std::string>;
using Piece = Placement::Piece;

constexpr std::string_view use_a_plan =
    "give the new kernel another name, and start it with `#pragma kernhone launch`";

// A body cannot stand behind an #if: it may be a macro's argument, and a lambda must capture the same
// variables for the host and for each architecture.
bool changes_a_body(const Kernel& kernel, const Placement& placement) {
  return std::ranges::any_of(replaced_in(kernel, placement),
                             [](const Function* each) { return each->call.has_value(); });
}

// nvcc only warns of these, where it refuses most of C++17.
std::string newer_syntax_in(std::string_view code) {
  const std::vector<Token> tokens = tokenize(code);
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i].text == "if" && tokens[i + 1].text == "constexpr") {
      return "`if constexpr`";
    }
    const std::size_t next = i + (tokens[i + 1].text == "&" && i + 2 < tokens.size() ? 2 : 1);
    if (tokens[i].text == "auto" && tokens[next].text == "[") {
      return "a structured binding";
    }
  }
  return "";
}

Obstacle standard_obstacle(const Kernel& kernel, const Variant& variant) {
  const std::string& standard = kernel.flags.standard;
  const std::string syntax = newer_syntax_in(variant.code);
  if (syntax.empty() || !newer_syntax_in(kernel.source).empty() ||
      !(standard.ends_with("03") || standard.ends_with("11") || standard.ends_with("14"))) {
    return std::nullopt;
  }
  return fmt::format(
      "{} needs C++17, and the project is built with -std={}\n  use a plain `if`, and plain variables",
      syntax, standard);
}

// Which branch was checked is not known, so no #if can keep the other builds from it.
Obstacle compiler_test_obstacle(const Kernel& kernel, const Demands& demands) {
  const std::set<std::string> known = macros_tested_in(kernel.source);
  for (const std::string& macro : demands.unpinned) {
    if (!known.contains(macro)) {
      return fmt::format(
          "it tests `{}`, so another compiler would get code that was never checked\n  leave that #if out: "
          "the "
          "patch adds what a newer toolkit's features need",
          macro);
    }
  }
  return std::nullopt;
}

// The branch that was checked is not the one that the project takes.
Obstacle unseen_test_obstacle(const Kernel& kernel, const Variant& variant) {
  std::set<std::string> seen = names_used_in(kernel.source);
  seen.merge(macros_defined_in(variant.code));
  for (const std::string& macro : macros_tested_in(variant.code)) {
    if (kernel.project_macros.contains(macro) && !seen.contains(macro)) {
      return fmt::format(
          "it tests `{}`, a macro of the project's that the kernel's source lacks\n  leave that #if out",
          macro);
    }
  }
  return std::nullopt;
}

// An OpenCL kernel is not extracted again, which would show the definition that holds at the new code.
Obstacle redefinition_obstacle(const Kernel& kernel, const Variant& variant) {
  if (kernel.flags.language != Language::opencl) {
    return std::nullopt;
  }
  const std::set<std::string> seen = macros_defined_in(kernel.source);
  for (const std::string& name : names_used_in(variant.code)) {
    if (kernel.redefined_macros.contains(name) && seen.contains(name)) {
      return fmt::format("it uses `{}`, a macro that the program defines in several ways\n  write it out",
                         name);
    }
  }
  return std::nullopt;
}

// Host code sees the original's side of an #if on the architecture, and nvcc needs the two sides to agree.
Obstacle host_side_obstacle(const Kernel& kernel, const Placement& placement) {
  const auto before = head_of(definition_of(kernel), kernel.name);
  for (const Piece& piece : placement.pieces) {
    const auto after = piece.replaces == 0 ? head_of(piece.text, kernel.name) : std::nullopt;
    const bool changes_head =
        is_generic(kernel) && before && after && !same_tokens(before->parameters, after->parameters);
    if (changes_head || (piece.replaces < 0 && is_device_variable(piece.text))) {
      return fmt::format(
          "it suits only some architectures, and so cannot {}\n  {}",
          changes_head ? "change a template's parameter list" : "add a variable in device memory",
          use_a_plan);
    }
  }
  return std::nullopt;
}

// Without them, the compiler may take more registers than a larger block than those seen can have.
Obstacle bounds_obstacle(const Kernel& kernel, const Placement& placement) {
  const auto has_bounds = [](std::string_view code) {
    return names_used_in(code).contains("__launch_bounds__");
  };
  const auto piece = std::ranges::find(placement.pieces, 0, &Piece::replaces);
  if (piece == placement.pieces.end() || !has_bounds(definition_of(kernel)) || has_bounds(piece->text)) {
    return std::nullopt;
  }
  return fmt::format(
      "it drops the `__launch_bounds__` of `{}`, which its launches may rely on\n  keep them, or {}",
      kernel.name, use_a_plan);
}

// The project's text from the first changed function to the last, without them, or all of their files.
std::string text_between(Editor& editor) {
  std::map<std::string, std::vector<TextRange>> ranges;
  for (const Function* function : replaced_in(editor.kernel, editor.placement)) {
    ranges[function->original->file].push_back(function->original->bytes);
    // New code goes in front of the whole declaration that holds a body.
    if (function->call) {
      const TextRange& around = function->call->surroundings.bytes;
      ranges[function->original->file].insert(ranges[function->original->file].end(),
                                              {{around.begin, around.begin}, {around.end, around.end}});
    }
  }
  std::string text;
  for (auto& [file, places] : ranges) {
    const std::string& bytes = editor.file(file).bytes();
    std::ranges::sort(places, {}, &TextRange::begin);
    for (std::size_t i = 1; i < places.size(); ++i) {
      text.append(TextRange{places[i - 1].end, places[i].begin}.in(bytes)).append("\n");
    }
    if (ranges.size() > 1) {
      text +=
          clean_text(bytes.substr(0, places.front().begin)) + "\n" + bytes.substr(places.back().end) + "\n";
    }
  }
  return clean_text(text);
}

// A variant's macros are in force from its first function to its last, and its #if is tested at each.
void refuse_interference(Editor& editor) {
  const std::string between = text_between(editor);
  // The project's macros can lead to any name. One that the kernel's source lacks has been renamed.
  const std::set<std::string> names =
      tokenize(between).empty() ? std::set<std::string>() : names_used_in(editor.kernel.source);
  const std::vector<Definition> known = definitions_in(editor.kernel.source);
  for (const Definition& macro : definitions_in(editor.variant.code)) {
    if (macro.words[0] == "define" && names.contains(macro.name) &&
        std::ranges::count(known, macro.words, &Definition::words) == 0) {
      throw InputError(fmt::format(
          "its macro `{}` would reach the project's code between the functions that it changes", macro.name));
    }
  }
  const std::set<std::string> defined = macros_defined_in(between);
  for (const std::string& condition : editor.demands.macros) {
    if (std::ranges::any_of(names_used_in(condition),
                            [&](const std::string& name) { return defined.contains(name); })) {
      throw InputError(
          fmt::format("it needs `{}`, which may change between the functions that it changes", condition));
    }
  }
}

}  // namespace

Obstacle portability_obstacle(const Kernel& kernel, const Variant& variant) {
  const Demands demands =
      demands_of(kernel, variant,
                 platform_of(kernel.flags) == Language::hip ? DeviceInfo{.arch = 910, .amd_target = "gfx90a"}
                                                            : DeviceInfo{.arch = 90});
  const Placement placement = place(kernel, variant, default_config(variant));
  if (changes_a_body(kernel, placement) && !demands.condition().empty()) {
    return "the new `operator()` would not suit every build of the project, and cannot stand behind an #if\n"
           "  keep the original's #if blocks as they are, and use no inline PTX, toolkit header or intrinsic "
           "that only newer GPUs have";
  }
  const bool is_fenced_splice = variant.plan.empty() && !demands.arch_condition().empty();
  for (const Obstacle& obstacle :
       {standard_obstacle(kernel, variant), compiler_test_obstacle(kernel, demands),
        unseen_test_obstacle(kernel, variant), redefinition_obstacle(kernel, variant),
        bounds_obstacle(kernel, placement),
        is_fenced_splice ? host_side_obstacle(kernel, placement) : std::nullopt}) {
    if (obstacle) {
      return obstacle;
    }
  }
  return std::nullopt;
}

void fence_splices(Editor& editor) {
  refuse_interference(editor);
  const std::string condition = editor.demands.condition();
  if (condition.empty()) {
    return;
  }
  if (changes_a_body(editor.kernel, editor.placement)) {
    throw InputError(
        fmt::format("the new `operator()` suits only a build with {}, and cannot stand behind an #if",
                    join(editor.demands.in_words(), ", ")));
  }
  if (const Obstacle obstacle = editor.demands.arch_condition().empty()
                                    ? std::nullopt
                                    : host_side_obstacle(editor.kernel, editor.placement)) {
    throw InputError(*obstacle);
  }
  for (auto& [file, edits] : editor.change.edits) {
    for (Edit& edit : edits) {
      edit = fenced_edit(editor.file(file), edit, condition);
    }
  }
}

}  // namespace kernhone
