#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "kernel/declarations.hpp"
#include "kernel/tokens.hpp"
#include "patch/branches.hpp"
#include "patch/editor.hpp"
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

// The name that a function, a type or a constant is given, or "".
std::string declared_name(const std::string& code) {
  const std::vector<Declaration> declarations = declarations_in(code, "variant.cu");
  if (!declarations.empty() && !declarations[0].function.empty()) {
    return declarations[0].function;
  }
  const std::vector<Token> tokens = tokenize(code);
  const auto end =
      std::ranges::find_if(tokens, [](const Token& token) { return contains("={[;", token.text); });
  const bool named = end != tokens.begin() && end != tokens.end() &&
                     end[-1].kind == Token::Kind::identifier && end[-1].text != "enum" &&
                     tokens[0].text != "namespace" && tokens[0].text != "extern" &&
                     (tokens[0].text != "using" || end->text == "=");
  return named ? std::string(end[-1].text) : "";
}

// Those that go into the enclosing scope, with enumerators and further declarators.
std::set<std::string> declared_names(const std::string& code) {
  std::set<std::string> names = {declared_name(code)};
  const std::vector<Token> tokens = tokenize(code);
  const auto brace = std::ranges::find(tokens, "{", &Token::text);
  const auto opens_a_scope = [](const Token& token) {
    return token.text == "struct" || token.text == "class" || token.text == "union" || token.text == "(";
  };
  if (brace == tokens.end() || std::none_of(tokens.begin(), brace, opens_a_scope)) {
    std::ranges::transform(definitions_in(code), std::inserter(names, names.end()), &Definition::name);
  }
  return names;
}

// New names share a scope with all the project's code, of which the variant's author saw only a part.
std::map<std::string, std::string> renamings(Editor& editor, const std::vector<Piece>& replaced,
                                             std::string_view added_before) {
  const Kernel& kernel = editor.kernel;
  std::set<std::string> taken = names_used_in(added_before);
  for (const Piece& piece : replaced) {
    taken.merge(names_used_in(editor.file(kernel.functions[piece.replaces].original->file).bytes()));
  }
  taken.insert(editor.habits.names.begin(), editor.habits.names.end());
  std::ranges::copy(kernel.project_macros | std::views::keys, std::inserter(taken, taken.end()));
  std::set<std::string> declared = macros_defined_in(editor.variant.code);
  declared.merge(declared_names(editor.placement.constants));
  for (const Piece& piece : editor.placement.pieces) {
    declared.merge(declared_names(piece.replaces < 0 ? piece.text : ""));
  }
  const std::set<std::string> seen = names_used_in(kernel.source);
  std::map<std::string, std::string> names;
  for (const std::string& name : declared) {
    if (taken.contains(name) && !seen.contains(name)) {
      names[name] = fresh_name(kernel.name + "_" + name, taken);
    }
  }
  return names;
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
  return pieces.empty() ? std::optional<std::string>("the variant changes nothing") : std::nullopt;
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
