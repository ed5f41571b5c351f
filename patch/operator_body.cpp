#include "patch/operator_body.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/call_operator.hpp"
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
                                             std::string_view definition) {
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
