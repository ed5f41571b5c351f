#include "patch/names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "kernel/declarations.hpp"
#include "kernel/tokens.hpp"
#include "patch/branches.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Piece = Placement::Piece;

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

bool is_built_in(const std::string& function) {
  constexpr std::string_view plain =
      " abs acos asin atan atan2 atomicAdd atomicAnd atomicCAS atomicDec atomicExch atomicInc atomicMax "
      "atomicMin atomicOr atomicSub atomicXor cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 fabs "
      "floor fma fmax fmin fmod frexp hypot isfinite isinf isnan ldexp log log10 log1p log2 max min modf pow "
      "rint round rsqrt signbit sin sincos sinh sqrt tan tanh trunc ";
  const std::string stem = function.ends_with('f') ? function.substr(0, function.size() - 1) : function;
  return contains(plain, " " + function + " ") || contains(plain, " " + stem + " ") ||
         function.starts_with("__") ||
         (function.starts_with("make_") && contains("1234", function.substr(function.size() - 1)));
}

}  // namespace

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

std::optional<std::string> overload_obstacle(const Kernel& kernel, const Placement& placement) {
  if (kernel.flags.language == Language::opencl) {
    return std::nullopt;
  }
  for (const Piece& piece : placement.pieces) {
    for (const Declaration& each : declarations_in(piece.replaces < 0 ? piece.text : "", "variant.cu")) {
      if (is_built_in(each.function)) {
        return fmt::format("the new `{}` is named as a built-in function is\n  give it another name",
                           each.function);
      }
    }
  }
  return std::nullopt;
}

}  // namespace kernhone
