#include "patch/host_code.hpp"

#include <algorithm>
#include <utility>

#include "support/error.hpp"

namespace kernhone {
namespace {

using Kind = Expression::Kind;

bool is_pointer(HostType type) { return type == HostType::pointer || type == HostType::void_pointer; }

bool is_comparison(std::string_view sign) {
  return sign == "==" || sign == "!=" || sign == "<" || sign == "<=" || sign == ">" || sign == ">=";
}

bool is_shift(std::string_view sign) { return sign == "<<" || sign == ">>"; }

bool is_zero(const Expression& expression) { return expression == Expression{}; }

Expression negation(Expression operand) { return {Kind::unary, "!", 0, {std::move(operand)}}; }

}  // namespace

Expression name_expression(std::string text) { return {Kind::name, std::move(text)}; }

Expression binary_expression(Expression left, std::string sign, Expression right) {
  return {Kind::binary, std::move(sign), 0, {std::move(left), std::move(right)}};
}

std::string HostCode::value(const Expression& expression) { return print(translate(expression).code); }

std::string HostCode::condition(const Expression& expression) {
  const Expression code = truth(expression);
  // It will stand between two `&&`.
  return code.kind == Kind::binary && code.text == "||" ? "(" + print(code) + ")" : print(code);
}

std::optional<std::int64_t> HostCode::constant(const Expression& expression) const {
  const auto is_constant = [&](const std::string& name) {
    return names_.contains(name) && names_.at(name).constant;
  };
  try {
    if (std::ranges::all_of(names_in(expression), is_constant)) {
      return evaluate(expression, [&](const std::string& name) { return Value{*names_.at(name).constant}; })
          .number;
    }
  } catch (const ExpressionError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

bool HostCode::is_positive(const Expression& expression) const {
  if (expression.kind == Kind::binary && (expression.text == "*" || expression.text == "+") &&
      is_positive(expression.operands[0]) && is_positive(expression.operands[1])) {
    return true;
  }
  const auto name = names_.find(expression.text);
  return constant(expression).value_or(0) > 0 || (name != names_.end() && name->second.positive);
}

std::vector<Expression> HostCode::preconditions(const Expression& expression) const {
  const std::string& text = expression.text;
  const std::vector<Expression>& operands = expression.operands;
  std::vector<Expression> needs;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const bool skipped_if_false = (text == "&&" || text == "?") && i == 1;
    const bool skipped_if_true = (text == "||" && i == 1) || (text == "?" && i == 2);
    for (Expression& need : preconditions(operands[i])) {
      if (skipped_if_false || skipped_if_true) {
        need = binary_expression(skipped_if_true ? operands[0] : negation(operands[0]), "||", need);
      }
      needs.push_back(std::move(need));
    }
  }
  const auto require = [&](std::size_t index, const char* sign, std::int64_t bound) {
    const Expression need = binary_expression(operands[index], sign, {.number = bound});
    if (constant(need).value_or(0) == 0 && (bound != 0 || !is_positive(operands[index]))) {
      needs.push_back(need);
    }
  };
  if (operands.size() == 2 && (text == "/" || text == "%" || text == "ceil_div" || text == "aligned")) {
    require(1, "!=", 0);
  } else if (is_shift(text)) {
    require(0, ">=", 0);
    require(1, ">=", 0);
    require(1, "<=", 62);
  }
  return needs;
}

HostCode::Typed HostCode::widened(Typed typed) {
  if (typed.type == HostType::wide) {
    return typed;
  }
  return {{Kind::call, helper("int64"), 0, {std::move(typed.code)}}, HostType::wide};
}

// Ready to meet a 64-bit integer, or to be offset.
HostCode::Typed HostCode::operand(const Expression& expression) {
  Typed typed = translate(expression);
  if (typed.type == HostType::void_pointer) {
    return {name_expression("(char*)" + print(typed.code)), HostType::pointer};
  }
  const bool risky = typed.type == HostType::other || typed.type == HostType::boolean;
  return risky ? widened(std::move(typed)) : typed;
}

Expression HostCode::truth(const Expression& expression) {
  Typed typed = translate(expression);
  return typed.type == HostType::boolean ? typed.code
                                         : translate(binary_expression(expression, "!=", {})).code;
}

HostCode::Typed HostCode::comparison(const std::string& sign, Typed left, Typed right) {
  if (is_pointer(left.type) && is_zero(right.code) && (sign == "==" || sign == "!=")) {
    right.code = name_expression("nullptr");
  } else if (is_pointer(left.type) || is_pointer(right.type)) {
    left = widened(left);
    right = widened(right);
  } else if (left.type != right.type && left.type != HostType::wide && right.type != HostType::wide) {
    // One is unsigned, and C++ would make the other so too. A positive literal comes to no harm.
    if (right.code.kind != Kind::number || is_zero(right.code)) {
      left = widened(left);
    }
  }
  return {binary_expression(left.code, sign, right.code), HostType::boolean};
}

HostCode::Typed HostCode::binary(const Expression& expression) {
  const std::string& sign = expression.text;
  if (sign == "&&" || sign == "||") {
    return {binary_expression(truth(expression.operands[0]), sign, truth(expression.operands[1])),
            HostType::boolean};
  }
  Typed left = operand(expression.operands[0]);
  Typed right = operand(expression.operands[1]);
  if (is_comparison(sign)) {
    return comparison(sign, left, right);
  }
  HostType type = HostType::wide;
  const auto known = constant(expression);
  if (is_pointer(left.type) || is_pointer(right.type)) {
    type = HostType::pointer;
  } else if (known && std::in_range<int>(*known) && left.type == HostType::narrow &&
             right.type == HostType::narrow && !is_shift(sign)) {
    type = HostType::narrow;
  } else if (is_shift(sign) || (left.type != HostType::wide && right.type != HostType::wide)) {
    Typed& chosen = left.code.kind == Kind::number && !is_shift(sign) ? right : left;
    chosen = widened(chosen);
  }
  return {binary_expression(left.code, sign, right.code), type};
}

HostCode::Typed HostCode::call(const Expression& expression) {
  const std::string& name = expression.text;
  Expression code{Kind::call, helper(name == "min" ? "smaller" : name == "max" ? "larger" : name)};
  for (const Expression& argument : expression.operands) {
    code.operands.push_back(operand(argument).code);
  }
  return {code, name == "aligned" || name == "disjoint" ? HostType::boolean : HostType::wide};
}

HostCode::Typed HostCode::translate(const Expression& expression) {
  const std::vector<Expression>& operands = expression.operands;
  switch (expression.kind) {
    case Kind::number:
      return {expression, std::in_range<int>(expression.number) ? HostType::narrow : HostType::wide};
    case Kind::name:
      if (const auto name = names_.find(expression.text); name != names_.end()) {
        return {name_expression(name->second.text), name->second.type};
      }
      throw InputError("`" + expression.text + "` is not known in the kernel's launch");
    case Kind::unary: {
      if (expression.text == "!") {
        return {negation(truth(operands[0])), HostType::boolean};
      }
      const Typed inner =
          operands[0].kind == Kind::number ? operand(operands[0]) : widened(operand(operands[0]));
      return {{Kind::unary, expression.text, 0, {inner.code}}, inner.type};
    }
    case Kind::binary:
      return binary(expression);
    case Kind::conditional: {
      Typed chosen = operand(operands[1]);
      Typed other = operand(operands[2]);
      const bool pointers = is_pointer(chosen.type) || is_pointer(other.type);
      if (!pointers && chosen.type != other.type) {
        chosen = widened(chosen);
      }
      return {{Kind::conditional, "?", 0, {truth(operands[0]), chosen.code, other.code}},
              pointers ? HostType::pointer : chosen.type};
    }
    case Kind::call:
      break;
  }
  return call(expression);
}

}  // namespace kernhone
