#include <algorithm>
#include <limits>

#include "kernel/expression.hpp"

namespace kernhone {
namespace {

using Kind = Expression::Kind;
using Integer = std::int64_t;
__extension__ using Wide = __int128;

Integer narrow(Wide value) {
  if (value < std::numeric_limits<Integer>::min() || value > std::numeric_limits<Integer>::max()) {
    throw ExpressionError("the value does not fit in 64 bits");
  }
  return static_cast<Integer>(value);
}

Integer integer(const Value& value) {
  if (value.element_size != 0) {
    throw ExpressionError("a pointer stands where an integer is needed");
  }
  return value.number;
}

Value pointer(const Value& value) {
  if (value.element_size == 0) {
    throw ExpressionError("an integer stands where a pointer is needed");
  }
  return value;
}

Value truth(bool value) { return {value ? 1 : 0}; }

Value offset(const Value& from, Wide elements) {
  return {narrow(from.number + elements * static_cast<Wide>(from.element_size)), from.element_size};
}

Integer divide(Wide a, Wide b) {
  if (b == 0) {
    throw ExpressionError("division by zero");
  }
  return narrow(a / b);
}

Integer arithmetic(const std::string& sign, Wide a, Wide b) {
  if ((sign == "<<" || sign == ">>") && (b < 0 || b > 62 || a < 0)) {
    throw ExpressionError("a shift needs a value from 0 up, and a distance from 0 to 62");
  }
  switch (sign[0]) {
    case '+':
      return narrow(a + b);
    case '-':
      return narrow(a - b);
    case '*':
      return narrow(a * b);
    case '/':
      return divide(a, b);
    case '%':
      return narrow(a - divide(a, b) * b);
    case '&':
      return narrow(a & b);
    case '|':
      return narrow(a | b);
    case '^':
      return narrow(a ^ b);
    default:
      return narrow(sign == "<<" ? a << b : a >> b);
  }
}

Value binary(const std::string& sign, const Value& a, const Value& b) {
  if (sign == "==" || sign == "!=") {
    return truth((a.number == b.number) == (sign == "=="));
  }
  if (sign == "<" || sign == ">=") {
    return truth((a.number < b.number) == (sign == "<"));
  }
  if (sign == ">" || sign == "<=") {
    return truth((a.number > b.number) == (sign == ">"));
  }
  if (a.element_size != 0 && (sign == "+" || sign == "-")) {
    return offset(a, sign == "+" ? Wide{integer(b)} : -Wide{integer(b)});
  }
  if (b.element_size != 0 && sign == "+") {
    return offset(b, integer(a));
  }
  return {arithmetic(sign, integer(a), integer(b))};
}

Value call(const std::string& name, const std::vector<Value>& v) {
  if (name == "aligned") {
    return truth(arithmetic("%", pointer(v[0]).number, integer(v[1])) == 0);
  }
  if (name == "disjoint") {
    return truth(offset(pointer(v[0]), integer(v[1])).number <= pointer(v[2]).number ||
                 offset(v[2], integer(v[3])).number <= v[0].number);
  }
  const Integer a = integer(v[0]);
  const Integer b = integer(v[1]);
  if (name == "ceil_div") {
    return {divide(narrow(Wide{narrow(Wide{a} + b)} - 1), b)};
  }
  return {name == "min" ? std::min(a, b) : std::max(a, b)};
}

}  // namespace

Value evaluate(const Expression& expression, const Lookup& lookup) {
  const auto operand = [&](std::size_t index) { return evaluate(expression.operands.at(index), lookup); };
  const std::string& text = expression.text;
  switch (expression.kind) {
    case Kind::number:
      return {expression.number};
    case Kind::name:
      if (const auto value = lookup(text)) {
        return *value;
      }
      throw ExpressionError("`" + text + "` is no integer or pointer that is known here");
    case Kind::unary:
      if (text == "!") {
        return truth(operand(0).number == 0);
      }
      return {text == "-" ? narrow(-Wide{integer(operand(0))}) : ~integer(operand(0))};
    case Kind::conditional:
      return operand(operand(0).number != 0 ? 1 : 2);
    case Kind::binary:
      if (text == "&&") {
        return truth(operand(0).number != 0 && operand(1).number != 0);
      }
      if (text == "||") {
        return truth(operand(0).number != 0 || operand(1).number != 0);
      }
      return binary(text, operand(0), operand(1));
    case Kind::call:
      break;
  }
  std::vector<Value> values(expression.operands.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = operand(i);
  }
  return call(text, values);
}

}  // namespace kernhone
