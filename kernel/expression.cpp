#include "kernel/expression.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <limits>

namespace kernhone {
namespace {

using Kind = Expression::Kind;

struct Operator {
  std::string_view text;
  int precedence;
};

// Those of two characters first, so that the longest matches.
constexpr Operator operators[] = {{"||", 1}, {"&&", 2}, {"==", 6}, {"!=", 6}, {"<=", 7}, {">=", 7},
                                  {"<<", 8}, {">>", 8}, {"|", 3},  {"^", 4},  {"&", 5},  {"<", 7},
                                  {">", 7},  {"+", 9},  {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};
constexpr int unary_precedence = 11;
constexpr int nodes_limit = 500;

struct Signature {
  std::string_view name;
  std::size_t arguments;
};

constexpr Signature functions[] = {{"ceil_div", 2}, {"min", 2}, {"max", 2}, {"aligned", 2}, {"disjoint", 4}};

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Expression whole() {
    Expression expression = conditional();
    if (!ahead().empty()) {
      fail("an operator");
    }
    return expression;
  }

 private:
  std::string_view ahead() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    return rest_;
  }

  bool take(std::string_view text) {
    const bool found = ahead().starts_with(text);
    rest_.remove_prefix(found ? text.size() : 0);
    return found;
  }

  void expect(std::string_view text) {
    if (!take(text)) {
      fail("`" + std::string(text) + "`");
    }
  }

  [[noreturn]] void fail(const std::string& wanted) {
    throw ExpressionError(
        "expected " + wanted +
        (ahead().empty() ? " at the end" : " before `" + std::string(rest_.substr(0, 30)) + "`"));
  }

  Expression conditional() {
    Expression condition = binary(1);
    if (!take("?")) {
      return condition;
    }
    Expression chosen = conditional();
    expect(":");
    return {Kind::conditional, "?", 0, {std::move(condition), std::move(chosen), conditional()}};
  }

  Expression binary(int lowest) {
    Expression left = unary();
    for (;;) {
      const auto* found =
          std::ranges::find_if(operators, [&](const Operator& o) { return ahead().starts_with(o.text); });
      if (found == std::end(operators) || found->precedence < lowest) {
        return left;
      }
      take(found->text);
      left = {Kind::binary, std::string(found->text), 0, {std::move(left), binary(found->precedence + 1)}};
    }
  }

  Expression unary() {
    if (++nodes_ > nodes_limit) {
      throw ExpressionError("an expression may have " + std::to_string(nodes_limit) + " parts at most");
    }
    for (const char* sign : {"-", "!", "~", "+"}) {
      if (take(sign)) {
        return *sign == '+' ? unary() : Expression{Kind::unary, sign, 0, {unary()}};
      }
    }
    if (take("(")) {
      Expression inner = conditional();
      expect(")");
      return inner;
    }
    if (rest_.empty() || !is_word(rest_[0])) {
      fail("a name or a number");
    }
    return std::isdigit(static_cast<unsigned char>(rest_[0])) != 0 ? number() : name_or_call();
  }

  std::string word() {
    const std::string_view text = ahead();
    const std::string found(text.begin(), std::ranges::find_if_not(text, is_word));
    if (found.empty()) {
      fail("a name");
    }
    rest_.remove_prefix(found.size());
    return found;
  }

  Expression number() {
    const std::string text = word();
    const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
    const char* end = text.data() + text.find_last_not_of("uUlL") + 1;
    const int base = text[0] == '0' ? 8 : 10;
    Expression result;
    const auto read =
        std::from_chars(text.data() + (hexadecimal ? 2 : 0), end, result.number, hexadecimal ? 16 : base);
    if (read.ec != std::errc{} || read.ptr != end || rest_.starts_with('.')) {
      throw ExpressionError("the number that starts `" + text + "` is no integer of 64 bits");
    }
    return result;
  }

  Expression name_or_call() {
    std::string name = word();
    if (name == "true" || name == "false") {
      return {.number = name == "true" ? 1 : 0};
    }
    for (;;) {
      if (take("::")) {
        name += "::" + word();
      } else if (take(".")) {
        name += "." + word();
      } else if (take("[")) {
        name += "[" + word() + "]";
        expect("]");
      } else {
        return take("(") ? call(name) : Expression{Kind::name, name};
      }
    }
  }

  Expression call(const std::string& name) {
    const auto* function = std::ranges::find(functions, name, &Signature::name);
    if (function == std::end(functions)) {
      throw ExpressionError("`" + name + "` is not one of ceil_div, min, max, aligned and disjoint");
    }
    Expression result{Kind::call, name};
    do {
      result.operands.push_back(conditional());
    } while (take(","));
    expect(")");
    if (result.operands.size() != function->arguments) {
      throw ExpressionError("`" + name + "` takes " + std::to_string(function->arguments) + " arguments");
    }
    return result;
  }

  std::string_view rest_;
  int nodes_ = 0;
};

int precedence_of(const Expression& expression) {
  switch (expression.kind) {
    case Kind::conditional:
      return 0;
    case Kind::binary:
      return std::ranges::find(operators, expression.text, &Operator::text)->precedence;
    case Kind::unary:
      return unary_precedence;
    default:
      return expression.number < 0 ? unary_precedence : unary_precedence + 1;
  }
}

// Compilers warn of these mixtures, though C gives them a meaning.
bool is_confusing(int outer, int inner) {
  const bool bitwise = (outer >= 3 && outer <= 5) || outer == 8;
  return inner < unary_precedence && ((outer == 1 && inner == 2) || (bitwise && inner != outer) ||
                                      ((outer == 6 || outer == 7) && (inner == 6 || inner == 7)));
}

void collect_names(const Expression& expression, std::vector<std::string>& names) {
  if (expression.kind == Kind::name && std::ranges::count(names, expression.text) == 0) {
    names.push_back(expression.text);
  }
  for (const Expression& operand : expression.operands) {
    collect_names(operand, names);
  }
}

}  // namespace

Expression parse_expression(std::string_view text) { return Parser(text).whole(); }

std::string print(const Expression& expression, const std::function<std::string(const Expression&)>& rename) {
  const int own = precedence_of(expression);
  const auto operand = [&](std::size_t index, int lowest) {
    const Expression& inner = expression.operands.at(index);
    const int precedence = precedence_of(inner);
    const bool bare =
        precedence >= lowest && (expression.kind != Kind::binary || !is_confusing(own, precedence));
    return bare ? print(inner, rename) : "(" + print(inner, rename) + ")";
  };
  switch (expression.kind) {
    case Kind::number:
      return rename ? rename(expression) : std::to_string(expression.number);
    case Kind::name:
      return rename ? rename(expression) : expression.text;
    case Kind::unary:
      return expression.text + operand(0, own + 1);
    case Kind::binary:
      return operand(0, own) + " " + expression.text + " " + operand(1, own + 1);
    case Kind::conditional:
      return operand(0, 1) + " ? " + operand(1, 1) + " : " + operand(2, 0);
    case Kind::call:
      break;
  }
  std::string text = (rename ? rename(expression) : expression.text) + "(";
  for (std::size_t i = 0; i < expression.operands.size(); ++i) {
    text += (i > 0 ? ", " : "") + operand(i, 0);
  }
  return text + ")";
}

std::vector<std::string> names_in(const Expression& expression) {
  std::vector<std::string> names;
  collect_names(expression, names);
  return names;
}

}  // namespace kernhone
