#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "kernel/body.hpp"

namespace kernhone::rewrites {

using Kind = Node::Kind;
using Nodes = std::vector<const Node*>;
// Indices into Body::variables.
using Variables = std::set<int>;

// The nodes at or under `root` that pass the test, parents first.
Nodes find_all(const Node& root, const std::function<bool(const Node&)>& test);
Nodes find_all(const Node& root, Kind kind);

// Without parentheses; `bare` drops casts too.
const Node& unwrapped(const Node& node);
const Node& bare(const Node& node);

bool is_arithmetic(const Node& node);
bool is_variable(const Node& node, int variable);
bool same_expression(const Node& a, const Node& b);

// A block's statements, or the statement itself.
Nodes statements_of(const Node& node);

// The variable that an lvalue is, or is a field or element of; -1 if it is reached through a pointer.
int owner_of(const Node& lvalue);

Variables used_in(const Node& node);
Variables declared_in(const Node& node);
// Not counting initialisers.
Variables assigned_in(const Node& node);
bool intersect(const Variables& a, const Variables& b);

// Whether a jump can take control out of the statement.
bool jumps_out(const Node& statement, bool continue_counts = true);

// One of the conditions that must all hold.
struct Test {
  const Node* node = nullptr;
  bool negated = false;

  auto operator<=>(const Test&) const = default;
};
std::vector<Test> tests_of(const Node& condition, bool negated);

// The comparison that is true exactly when this one on integers is false, or "" if `op` is no comparison.
std::string opposite(const std::string& op);

// Questions that look upwards in a tree.
class Tree {
 public:
  explicit Tree(const Node& root);

  const Node* parent(const Node& node) const;
  // The nearest ancestor that is not parentheses or a cast.
  const Node* user(const Node& node) const;
  bool within(const Node& node, const Node& ancestor) const;
  // Whether `node` runs exactly once whenever `ancestor` does, jumps aside.
  bool always_runs(const Node& node, const Node& ancestor) const;
  // Whether the value that the variable has after the statement may be read.
  bool live_after(int variable, const Node& statement) const;

 private:
  std::map<const Node*, const Node*> parents_;
};

// Whether the statements may read the value that the variable had before them.
bool reads_first(int variable, std::span<const Node* const> statements);

// Those of the statements that are needed to give `wanted` their values, in order. `wanted` gains their
// inputs.
Nodes slice(std::span<const Node* const> statements, Variables& wanted);

}  // namespace kernhone::rewrites
