#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernel/range.hpp"

namespace kernhone {

// Host code cut down to what can decide a launch. It outlives its AST, so calls can cross translation units.
// As in C++, a node for an lvalue yields an address.
struct HostNode {
  enum class Kind {
    // Runs its children in order, and yields nothing that is known.
    sequence,
    integer,
    real,
    // The address of the variable `text`.
    variable,
    // The first child's address, with the step `text` into a record or an array.
    part,
    load,
    // To an address, a value. Yields the address.
    store,
    // A new address, which holds the child's value if there is a child.
    fresh,
    // Each child is a `part` whose own child is that part's value.
    record,
    // The operator or maths function `text` on the children, with a result of `type`. "" only converts.
    operation,
    // The same on what the first child points to, stored there. Yields the address, or for "x++" the old
    // value.
    update,
    // Of the function with the key `text`. The object comes first. With `integer` 1, yields what is in the
    // object.
    call,
    // What the child points to becomes unknown.
    forget,
    swap,
    // An address for a device pointer, and a size.
    allocate,
    // At the site `text`: grid, block, shared memory, then the arguments.
    launch,
    // The address of a kernel, which is taken at the site `text`.
    kernel,
    // As `launch`, with a kernel's address last. With `integer` 1, there is one argument: an array of the
    // arguments' addresses.
    indirect_launch,
    // A condition and two branches. Yields the value of the branch.
    branch,
    // A condition, a step and a body.
    loop,
    // A body that `break` leaves.
    once,
    // `text` is "break", "continue", "return" with its value, or "exit".
    leave,
  };

  struct Type {
    // 0 if it is no number.
    int bits = 0;
    bool is_real = false;
    bool is_signed = false;
  };

  Kind kind = Kind::sequence;
  std::string text;
  std::vector<HostNode> children;
  Type type;
  std::int64_t integer = 0;
  double real = 0;
};

struct HostFunction {
  // What the names of all its own variables start with.
  std::string frame;
  std::vector<std::string> parameters;
  HostNode body;
};

struct LoweredCode {
  // By a key that is the same in every translation unit. That of `main` is "main".
  std::map<std::string, HostFunction> functions;
  // Stores the first values of global variables.
  HostNode start;
};

// The names of variables that stand for a global on the device start with this.
inline constexpr char device_variable_mark = '@';

inline std::string site_key(const std::string& kernel_name, const SourceRange& site) {
  return kernel_name + ":" + site.file + ":" + std::to_string(site.bytes.begin);
}

// One site launches all the functors of a generic kernel, whose arguments have nothing in common.
inline std::string functor_site_key(const std::string& site, const std::string& signature) {
  return site + "\n" + signature;
}

}  // namespace kernhone
