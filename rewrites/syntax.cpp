#include "rewrites/syntax.hpp"

#include <algorithm>
#include <ranges>

namespace kernhone::rewrites {
namespace {

void collect(const Node& node, const std::function<bool(const Node&)>& test, Nodes& found) {
  if (test(node)) {
    found.push_back(&node);
  }
  for (const Node& child : node.children) {
    collect(child, test, found);
  }
}

Variables variables_of(const Node& node, Kind kind) {
  Variables variables;
  for (const Node* each : find_all(node, kind)) {
    variables.insert(kind == Kind::assignment ? owner_of(each->children[0]) : each->variable);
  }
  variables.erase(-1);
  return variables;
}

bool always_runs_child(const Node& parent, const Node& child) {
  const bool chooses = parent.kind == Kind::branch || parent.kind == Kind::conditional ||
                       parent.kind == Kind::loop ||
                       (parent.kind == Kind::binary && (parent.text == "&&" || parent.text == "||"));
  return parent.kind != Kind::control && parent.kind != Kind::unknown &&
         (!chooses || &child == parent.children.data());
}

enum class Fate { untouched, overwritten, read };

Fate fate_of(int variable, const Node& node) {
  if (node.kind == Kind::name || (node.kind == Kind::variable && node.variable == variable)) {
    return node.variable != variable ? Fate::untouched
           : node.kind == Kind::name ? Fate::read
                                     : Fate::overwritten;
  }
  if (node.kind == Kind::assignment && node.text == "=" && is_variable(node.children[0], variable)) {
    return fate_of(variable, node.children[1]) == Fate::read ? Fate::read : Fate::overwritten;
  }
  for (const Node& child : node.children) {
    const Fate fate = fate_of(variable, child);
    if (fate == Fate::read || (fate == Fate::overwritten && always_runs_child(node, child))) {
      return fate;
    }
  }
  return Fate::untouched;
}

}  // namespace

Nodes find_all(const Node& root, const std::function<bool(const Node&)>& test) {
  Nodes found;
  collect(root, test, found);
  return found;
}

Nodes find_all(const Node& root, Kind kind) {
  return find_all(root, [&](const Node& node) { return node.kind == kind; });
}

const Node& unwrapped(const Node& node) {
  const Node* inner = &node;
  while (inner->kind == Kind::parentheses) {
    inner = inner->children.data();
  }
  return *inner;
}

const Node& bare(const Node& node) {
  const Node& inner = unwrapped(node);
  return inner.kind == Kind::cast ? bare(inner.children[0]) : inner;
}

bool is_arithmetic(const Node& node) { return is_integer(node.type.kind) || is_floating(node.type.kind); }

bool is_variable(const Node& node, int variable) {
  return bare(node).kind == Kind::name && bare(node).variable == variable;
}

bool same_expression(const Node& a, const Node& b) {
  const Node& x = unwrapped(a);
  const Node& y = unwrapped(b);
  const bool unreadable = x.kind == Kind::literal || x.kind == Kind::unknown;
  return !unreadable && x.kind == y.kind && x.text == y.text && x.value == y.value &&
         x.variable == y.variable && x.type == y.type &&
         std::ranges::equal(x.children, y.children, same_expression);
}

Nodes statements_of(const Node& node) {
  Nodes statements;
  for (const Node& each : node.kind == Kind::block ? std::span(node.children) : std::span(&node, 1)) {
    if (each.kind != Kind::nothing) {
      statements.push_back(&each);
    }
  }
  return statements;
}

int owner_of(const Node& lvalue) {
  const Node& node = unwrapped(lvalue);
  const bool part = node.kind == Kind::member || node.kind == Kind::subscript;
  if (part && node.children[0].type.kind != TypeKind::pointer) {
    return owner_of(node.children[0]);
  }
  return node.kind == Kind::name ? node.variable : -1;
}

Variables used_in(const Node& node) { return variables_of(node, Kind::name); }
Variables declared_in(const Node& node) { return variables_of(node, Kind::variable); }
Variables assigned_in(const Node& node) { return variables_of(node, Kind::assignment); }

bool intersect(const Variables& a, const Variables& b) {
  return std::ranges::any_of(a, [&](int variable) { return b.contains(variable); });
}

bool jumps_out(const Node& statement, bool continue_counts) {
  if (statement.kind == Kind::loop) {
    return std::ranges::count(find_all(statement, Kind::jump), "return", &Node::text) > 0;
  }
  if (statement.kind == Kind::jump) {
    return continue_counts || statement.text != "continue";
  }
  return std::ranges::any_of(statement.children,
                             [&](const Node& child) { return jumps_out(child, continue_counts); });
}

std::vector<Test> tests_of(const Node& condition, bool negated) {
  const Node& node = unwrapped(condition);
  if (node.kind == Kind::unary && node.text == "!") {
    return tests_of(node.children[0], !negated);
  }
  if (node.kind != Kind::binary || node.text != (negated ? "||" : "&&")) {
    return {{&node, negated}};
  }
  std::vector<Test> tests = tests_of(node.children[0], negated);
  std::ranges::copy(tests_of(node.children[1], negated), std::back_inserter(tests));
  return tests;
}

std::string opposite(const std::string& op) {
  static const std::map<std::string, std::string> opposites = {{"<", ">="}, {"<=", ">"},  {">", "<="},
                                                               {">=", "<"}, {"==", "!="}, {"!=", "=="}};
  return opposites.contains(op) ? opposites.at(op) : "";
}

Tree::Tree(const Node& root) {
  for (const Node* node : find_all(root, [](const Node&) { return true; })) {
    for (const Node& child : node->children) {
      parents_[&child] = node;
    }
  }
}

const Node* Tree::parent(const Node& node) const {
  const auto found = parents_.find(&node);
  return found == parents_.end() ? nullptr : found->second;
}

const Node* Tree::user(const Node& node) const {
  const Node* above = parent(node);
  return above != nullptr && &bare(*above) != above ? user(*above) : above;
}

bool Tree::within(const Node& node, const Node& ancestor) const {
  return &node == &ancestor || (parent(node) != nullptr && within(*parent(node), ancestor));
}

bool Tree::always_runs(const Node& node, const Node& ancestor) const {
  const Node* above = parent(node);
  return &node == &ancestor ||
         (above != nullptr && always_runs_child(*above, node) && always_runs(*above, ancestor));
}

bool Tree::live_after(int variable, const Node& statement) const {
  const Node* above = parent(statement);
  if (above == nullptr) {
    return false;
  }
  const bool repeats = above->kind == Kind::loop || above->kind == Kind::control;
  for (const Node& sibling : std::span(above->children).subspan(above->kind == Kind::loop ? 1 : 0)) {
    const bool follows = repeats || (above->kind == Kind::block && &sibling > &statement);
    const Fate fate = follows ? fate_of(variable, sibling) : Fate::untouched;
    if (fate == Fate::read || (fate == Fate::overwritten && !repeats)) {
      return fate == Fate::read;
    }
  }
  return live_after(variable, *above);
}

bool reads_first(int variable, std::span<const Node* const> statements) {
  for (const Node* statement : statements) {
    if (const Fate fate = fate_of(variable, *statement); fate != Fate::untouched) {
      return fate == Fate::read;
    }
  }
  return false;
}

Nodes slice(std::span<const Node* const> statements, Variables& wanted) {
  Nodes needed;
  for (const Node* each : std::views::reverse(statements)) {
    if (intersect(wanted, declared_in(*each)) || intersect(wanted, assigned_in(*each))) {
      needed.insert(needed.begin(), each);
      wanted.merge(used_in(*each));
    }
  }
  return needed;
}

}  // namespace kernhone::rewrites
