#include "patch/operator_body.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/call_operator.hpp"
#include "kernel/declarations.hpp"
#include "kernel/tokens.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

struct Parts {
  std::string_view parameters;
  std::string_view body;
};

Parts parts_of(std::string_view definition) {
  const OperatorText text = call_operator_in(definition).value_or(OperatorText());
  return {text.parameters.in(definition), text.body.in(definition)};
}

// Only parentheses keep a macro's argument together.
bool has_open_comma(std::string_view body) {
  int depth = 0;
  return std::ranges::any_of(tokenize(body), [&](const Token& token) {
    depth += static_cast<int>(token.text == "(") - static_cast<int>(token.text == ")");
    return depth == 0 && token.text == ",";
  });
}

// nvcc refuses a lambda that first names a variable inside an `if constexpr`.
std::string with_early_captures(const CallOperator& call, std::string body) {
  const std::vector<Token> tokens = tokenize(body);
  const auto first = std::ranges::adjacent_find(tokens, [](const Token& one, const Token& next) {
    return one.text == "if" && next.text == "constexpr";
  });
  std::string uses;
  for (const std::string& name : call.capturable) {
    const auto is_it = [&](const Token& before, const Token& token) {
      return token.text == name && before.text != ".";
    };
    if (const auto use = std::ranges::adjacent_find(tokens, is_it); use != tokens.end() && use > first) {
      uses += fmt::format("(void){}; ", name);
    }
  }
  if (uses.empty()) {
    return body;
  }
  return body.insert(1, fmt::format("\n{}{} /* nvcc does not capture inside `if constexpr` */",
                                    indentation_at(body, tokens[1].range.begin), trim(uses)));
}

// The extracted source has only the values of the constants around a lambda, not the macros that set them.
std::string dropped_constant(const Kernel& kernel, const Function& function, std::string_view body) {
  const std::set<std::string> before = names_used_in(function.extracted.in(kernel.source));
  const std::set<std::string> after = names_used_in(body);
  const TextRange members{function.call->preamble, function.extracted.begin};
  for (const Definition& member : definitions_in(function.call->is_lambda ? members.in(kernel.source) : "")) {
    if (member.words[0] == "const" && before.contains(member.name) && !after.contains(member.name)) {
      return member.name;
    }
  }
  return "";
}

// The names that the code calls, outside the branches that only device code takes.
std::set<std::string> calls_on_host(std::string_view code) {
  std::vector<Branch> hidden = branches_in(code);
  std::erase_if(hidden, [](const Branch& branch) {
    const std::size_t at = branch.condition.find("__CUDA_ARCH__");
    return at == std::string::npos || std::ranges::count(branch.condition.substr(0, at), '!') % 2 == 1;
  });
  const std::vector<Token> tokens = tokenize(contains(code, "NV_IF_") ? "" : code);
  std::set<std::string> names;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const auto hides_it = [&](const Branch& branch) { return branch.holds(tokens[i].range.begin); };
    if (tokens[i].kind == Token::Kind::identifier && contains("(<", tokens[i + 1].text) &&
        std::ranges::none_of(hidden, hides_it)) {
      names.emplace(tokens[i].text);
    }
  }
  return names;
}

// Most functions of the 16-bit types have a host version.
bool is_device_intrinsic(const std::string& name) {
  return (name.starts_with("atomic") && name.size() > 6 && name[6] >= 'A' && name[6] <= 'Z') ||
         (name.starts_with("__") && !name.ends_with("__") && !name.starts_with("__builtin") &&
          !name.starts_with("__h") && !contains(name, "half") && !contains(name, "bfloat"));
}

// nvcc compiles a `__host__ __device__` lambda for the host even if nothing calls it there. It does not do so
// with the struct that stands for the lambda in the checks.
std::string device_only_callee(const Kernel& kernel, const Function& function, const Placement& placement,
                               std::string_view body) {
  if (!function.call->is_lambda || !function.on_host || contains(kernel.flags.compiler, "clang")) {
    return "";
  }
  std::set<std::string> device_only;
  for (const Function& helper : kernel.functions) {
    device_only.insert(helper.on_host ? "" : helper.name);
  }
  std::multimap<std::string, std::string_view> helpers;
  for (const Placement::Piece& piece : placement.pieces) {
    const std::vector<Declaration> declared = declarations_in(piece.text, "variant.cu");
    if (piece.replaces < 0 && !declared.empty() && !declared[0].function.empty()) {
      const std::set<std::string> words = names_used_in(piece.text);
      device_only.insert(words.contains("__device__") && !words.contains("__host__") ? declared[0].function
                                                                                     : "");
      helpers.emplace(declared[0].function, piece.text);
    }
  }
  std::set<std::string> seen = calls_on_host(function.extracted.in(kernel.source));
  for (std::vector<std::string_view> open = {body}; !open.empty();) {
    const std::set<std::string> names = calls_on_host(open.back());
    open.pop_back();
    for (const std::string& name : names) {
      if (!seen.insert(name).second) {
        continue;
      }
      if (device_only.contains(name) || (is_device_intrinsic(name) && !helpers.contains(name))) {
        return name;
      }
      for (auto [each, last] = helpers.equal_range(name); each != last; ++each) {
        open.push_back(each->second);
      }
    }
  }
  return "";
}

// Why no other body can take its place, or "".
std::string_view why_fixed(const Function& function) {
  return !function.original              ? "a macro makes it, or it is outside the project"
         : function.call->called_on_host ? "host code calls it too"
         : function.shared               ? "another kernel, or another file, runs it too"
                                         : "";
}

}  // namespace

std::optional<std::string> functor_obstacle(const Kernel& kernel) {
  if (kernel.functor.empty()) {
    return std::nullopt;
  }
  std::string_view why;
  for (std::size_t i = 1; i < kernel.functions.size(); ++i) {
    const Function& function = kernel.functions[i];
    why = function.call ? why_fixed(function) : why;
    if (function.call ? why.empty() : function.original && !function.on_host && !function.shared) {
      return std::nullopt;
    }
  }
  return fmt::format("its body cannot be changed: {}", why);
}

std::optional<std::string> operator_obstacle(const Kernel& kernel, const Function& function,
                                             const Placement& placement, std::string_view definition) {
  const CallOperator& call = *function.call;
  const Parts before = parts_of(function.extracted.in(kernel.source));
  const Parts after = parts_of(definition);
  std::string why;
  if (!why_fixed(function).empty()) {
    why = why_fixed(function);
  } else if (!call.parameters && !same_tokens(before.parameters, after.parameters)) {
    why = fmt::format("its parameters are generic, or a macro makes them\n  keep them as `({})`",
                      before.parameters);
  } else if (call.in_macro &&
             std::ranges::count(tokenize(after.body), Token::Kind::directive, &Token::kind) > 0) {
    why = "its body is the argument of a macro\n  use no directive in it; write `_Pragma(\"unroll\")`";
  } else if (call.commas_split && has_open_comma(after.body)) {
    why = "its body is the argument of a macro\n  use no comma outside parentheses";
  } else if (const std::string constant = dropped_constant(kernel, function, after.body); !constant.empty()) {
    why = fmt::format(
        "it no longer uses `{0}`, which another build may give another value\n  compute with `{0}`, as the "
        "original does",
        constant);
  } else if (const std::string callee = device_only_callee(kernel, function, placement, after.body);
             !callee.empty()) {
    why = fmt::format(
        "the lambda is compiled for the host too, where there is no `{}`\n  mark new helpers `__host__ "
        "__device__`, and in them put what only a GPU has under `#ifdef __CUDA_ARCH__`, with plain code in "
        "the "
        "`#else`",
        callee);
  } else {
    return std::nullopt;
  }
  return fmt::format("`{}::operator()` cannot be {}: {}", call.functor,
                     contains(why, "\n") ? "so written" : "changed", why);
}

void add_operator_body(Editor& editor, const Function& function, std::string_view definition) {
  const SourceRange& range = *function.original;
  const SourceFile& file = editor.file(range.file);
  const Parts parts = parts_of(definition);
  const std::string original = editor.text_at(range, "{");
  const std::string_view indentation = contains(original, "\n")
                                           ? indentation_at(original, original.size() - 1)
                                           : indentation_at(file.bytes(), range.bytes.begin);
  const std::string body = with_early_captures(*function.call, std::string(parts.body));
  editor.add(range.file, file.replace(range.bytes, reindented(body, indentation)));
  if (const std::optional<SourceRange>& list = function.call->parameters;
      list &&
      !same_tokens(parts.parameters, parts_of(function.extracted.in(editor.kernel.source)).parameters)) {
    editor.add(list->file, editor.file(list->file).replace(list->bytes, parts.parameters));
  }
}

const SourceRange& declaration_around(const Function& function) {
  return function.call ? function.call->surroundings : *function.original;
}

}  // namespace kernhone
