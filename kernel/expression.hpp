#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace kernhone {

// An expression of a variant's directives: C's integer and comparison operators, in 64 bits.
struct Expression {
  enum class Kind { number, name, unary, binary, conditional, call };

  Kind kind = Kind::number;
  // The operator, the function, or the name with its fields: "<=", "ceil_div", "grid.x", "mesh.cells".
  std::string text;
  std::int64_t number = 0;
  std::vector<Expression> operands;

  bool operator==(const Expression&) const = default;
};

// Text that is no expression, a name that is not known, a division by zero, an overflow.
class ExpressionError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

Expression parse_expression(std::string_view text);

// With no more parentheses than a reader needs. `rename` gives the text of each name, number and function.
std::string print(const Expression& expression,
                  const std::function<std::string(const Expression&)>& rename = {});

// Every name in it, once each, in order of appearance.
std::vector<std::string> names_in(const Expression& expression);

struct Value {
  std::int64_t number = 0;
  // For a pointer, the size of what it points to, and 1 for `void`. 0 for an integer.
  std::size_t element_size = 0;
};

using Lookup = std::function<std::optional<Value>(const std::string& name)>;

// A pointer may be offset, compared, tested, and given to `aligned` and `disjoint`.
Value evaluate(const Expression& expression, const Lookup& lookup);

}  // namespace kernhone
