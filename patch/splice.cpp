#include <fmt/core.h>

#include <algorithm>

#include "kernel/tokens.hpp"
#include "patch/editor.hpp"
#include "patch/names.hpp"
#include "patch/operator_body.hpp"
#include "patch/shield.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Piece = Placement::Piece;

// The pieces that change a function, in the order of the extracted source.
std::vector<Piece> replacements(const Kernel& kernel, const Placement& placement) {
  std::vector<Piece> pieces;
  std::ranges::copy_if(placement.pieces, std::back_inserter(pieces), [&](const Piece& piece) {
    return piece.replaces >= 0 &&
           !same_tokens(piece.text, kernel.functions.at(piece.replaces).extracted.in(kernel.source));
  });
  std::ranges::sort(pieces, {},
                    [&](const Piece& piece) { return kernel.functions[piece.replaces].extracted.begin; });
  return pieces;
}

// The original's comment stays where it is, and so does its linkage, which the checks never see.
std::string replacement_text(Editor& editor, const Function& function, std::string text) {
  const SourceRange& range = *function.original;
  const std::string comment = editor.file(range.file).comment_above(range.bytes.begin);
  if (text.starts_with(comment + "\n")) {
    text = trim(std::string_view(text).substr(comment.size()));
  }
  const auto old_head = head_of(editor.text_at(range, function.name), function.name);
  const auto new_head = head_of(text, function.name);
  for (const std::string_view specifier : {"inline", "static", "extern \"C\""}) {
    if (old_head && new_head && contains(replace_all(old_head->before, "noinline", ""), specifier) &&
        !contains(new_head->before, specifier)) {
      text = with_specifier(text, specifier);
    }
  }
  return text;
}

}  // namespace

std::optional<std::string> splice_obstacle(const Kernel& kernel, const Variant& variant) {
  const Placement placement = place(kernel, variant, default_config(variant));
  const std::vector<Piece> pieces = replacements(kernel, placement);
  for (const Piece& piece : pieces) {
    const Function& function = kernel.functions[piece.replaces];
    if (function.call) {
      if (auto obstacle = operator_obstacle(kernel, function, placement, piece.text)) {
        return obstacle;
      }
      if (const std::set<std::string> macros = intruding_macros(kernel, variant, piece.text);
          function.call->in_macro && !macros.empty()) {
        return fmt::format(
            "the project has a macro `{}`, which cannot be hidden from a body that is a macro's argument\n  "
            "use another name, or use that one only in a new helper function",
            *macros.begin());
      }
      continue;
    }
    const char* why = !function.original ? "a macro makes it, or it is outside the project"
                      : function.on_host ? "host code can call it too"
                      : function.shared && piece.replaces != 0 ? "another kernel calls it too"
                                                               : nullptr;
    if (why != nullptr) {
      return fmt::format("`{}` cannot be changed: {}{}", function.name, why,
                         piece.replaces == 0 ? "" : "\n  give the new version another name, and call that");
    }
  }
  return pieces.empty() ? std::optional<std::string>("the variant changes nothing")
                        : overload_obstacle(kernel, placement);
}

void add_splices(Editor& editor, std::string_view added_before) {
  const std::vector<Piece> replaced = replacements(editor.kernel, editor.placement);
  const auto names = renamings(editor, replaced, added_before);
  std::string additions;
  std::string code;
  for (const Piece& piece : editor.placement.pieces) {
    const std::string text = tidy(piece.text);
    code += text + "\n";
    additions += piece.replaces >= 0 ? "" : text + (text.starts_with('#') ? "\n" : "\n\n");
  }
  const auto range_of = [&](const Piece& piece) -> const SourceRange& {
    return declaration_around(editor.kernel.functions[piece.replaces]);
  };

  // Once, as in the code that was judged: the later files of the translation unit see it too.
  const SourceRange& first = range_of(replaced.front());
  const Editor::MacroFence fence = editor.macro_fence(first.file, names);
  additions = rename_identifiers(additions, names);
  additions =
      tidy(rename_identifiers(editor.constants_for(code), names) + "\n" + fence.before +
           (editor.kernel.flags.language == Language::opencl ? additions : fit_for_header(additions)));
  editor.add_includes(first);
  if (!additions.empty()) {
    editor.add(first.file, editor.file(first.file).insert_before(first.bytes.begin, additions + "\n"));
  }
  for (const Piece& piece : replaced) {
    if (const Function& function = editor.kernel.functions[piece.replaces]; function.call) {
      add_operator_body(editor, function, tidy(rename_identifiers(piece.text, names)));
      continue;
    }
    const SourceRange& range = range_of(piece);
    const std::string text = replacement_text(editor, editor.kernel.functions[piece.replaces],
                                              tidy(rename_identifiers(piece.text, names)));
    editor.add(range.file, editor.file(range.file).replace(range.bytes, text));
  }
  for (auto& [file, edits] : editor.change.edits) {
    for (Edit& edit : edits) {
      edit = shielded_edit(editor.file(file), edit, editor.kernel, editor.variant);
    }
  }
  if (const SourceRange& last = range_of(replaced.back()); !fence.after.empty()) {
    editor.add(last.file, editor.file(last.file).insert_after(last.bytes.end, trim(fence.after)));
  }
}

}  // namespace kernhone
