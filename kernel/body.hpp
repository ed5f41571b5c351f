#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernel/range.hpp"
#include "kernel/type.hpp"
#include "support/json_fwd.hpp"

namespace kernhone {

struct ValueType {
  TypeKind kind = TypeKind::opaque;
  std::size_t size = 0;
  // Canonical, without qualifiers, for arithmetic types only.
  std::string spelling;

  bool operator==(const ValueType&) const = default;
};

struct Variable {
  // Stored by number: add at the end. `constant` is __constant__ or const, outside the kernel.
  enum class Storage { parameter, local, shared, global, constant };

  std::string name;
  Storage storage = Storage::local;
  ValueType type;
  // As written, without qualifiers, pointers and extents: "REAL". Empty for `auto` and pointer typedefs.
  std::string base_type;
  bool restricted = false;
  // For an array, what stands between its last brackets.
  std::optional<TextRange> last_extent;
};

// A statement or an expression. The comments give each kind's children.
struct Node {
  // Stored by number: add at the end.
  enum class Kind {
    nothing,      // an empty statement, or a part of a `for` that is left out
    unknown,      // may do anything
    block,        // statements
    declaration,  // variables
    variable,     // its initialiser, if it has one
    statement,    // an expression
    branch,       // condition, then, else
    loop,         // initialiser, condition, step, body; `text` is "for" or "while"
    control,      // a `switch` or `do`: its parts, which may each run any number of times
    jump,         // `text` is "return", "break" or "continue"
    integer,      // a constant, in `value`; `text` is its name, if it has one
    literal,      // any other constant
    name,         // a use of `variable`
    builtin,      // `text` is "threadIdx.x" or the like
    member,       // the object, or the pointer to it
    subscript,    // base, index; a dereference has only the base
    parentheses,  // also a call of an integer function that is a single `return`, as if it were a macro
    cast,
    unary,
    binary,
    assignment,   // target, value; `++` and `--` have only the target
    conditional,  // condition, then, else
    call,         // arguments; also a constructor or a braced list, with no `text`
  };

  // What a call or an unknown node does besides giving a value, in rising order.
  enum class Effect { none, memory, thread_position };

  Kind kind = Kind::nothing;
  // The operator, field or function.
  std::string text;
  // An integer's value. For a loop, 1 if a `#pragma unroll` stands before it.
  std::int64_t value = 0;
  // An index into Body::variables.
  int variable = -1;
  Effect effect = Effect::none;
  ValueType type;
  // In Body::text, with a statement's semicolon. A part of a macro's expansion has none, unless it is the
  // whole of it or one of its arguments.
  std::optional<TextRange> range;
  std::vector<Node> children;
};

// The statements and expressions of a kernel's definition, free of Clang. Types are its first instance's.
struct Body {
  // From the opening brace to the closing one, with LF line ends. Empty if a macro made the definition.
  std::string text;
  // The parameters come first, in order.
  std::vector<Variable> variables;
  Node root;
};

KERNHONE_JSON_DECLARE(Body);

}  // namespace kernhone
