#include "rewrites/indices.hpp"

#include <algorithm>

namespace kernhone::rewrites {
namespace {

std::optional<ThreadIndex> index_along(char axis, const Polynomial& value) {
  const std::string thread = position_marker(false, axis);
  const std::string block = position_marker(true, axis);
  const auto per_thread = value.coefficient(thread);
  const auto per_block = value.coefficient(block);
  if (!per_thread || !per_block || !per_block->uniform()) {
    return std::nullopt;
  }
  ThreadIndex index{.axis = axis,
                    .uses_thread = *per_thread != 0,
                    .uses_block = *per_block != 0,
                    .first = value.with(thread, 0).with(block, 0),
                    .block_size = *per_block};
  const bool dense = index.uses_thread ? *per_thread == 1 && per_block->sign() >= 0 : *per_block == 1;
  if (!dense || !index.first.uniform()) {
    return std::nullopt;
  }
  const Polynomial threads = index.uses_thread ? Polynomial::atom(std::string("block.") + axis) : 1;
  index.count = (Polynomial::atom(std::string("grid.") + axis) - 1) * *per_block + threads;
  return index;
}

// Its variable, if the node gives one a value outside every loop's body.
int defined_variable(const Node& node, const Tree& tree) {
  for (const Node* inner = &node; tree.parent(*inner) != nullptr; inner = tree.parent(*inner)) {
    const Node& outer = *tree.parent(*inner);
    if (outer.kind == Kind::control || (outer.kind == Kind::loop && inner != outer.children.data())) {
      return -1;
    }
  }
  const bool assigns =
      node.kind == Kind::assignment && node.text == "=" && node.children[0].kind == Kind::name;
  return node.kind == Kind::variable ? node.variable : assigns ? node.children[0].variable : -1;
}

}  // namespace

std::string position_marker(bool block, char axis) { return marker((block ? 0 : 3) + axis - 'x'); }

std::vector<ThreadIndex> find_indices(const Body& body, const Flow& flow) {
  const Tree tree(body.root);
  std::vector<ThreadIndex> candidates;
  for (const Node* node :
       find_all(body.root, [&](const Node& each) { return flow.values.contains(&each); })) {
    const int variable = defined_variable(*node, tree);
    for (const char axis : {'x', 'y', 'z'}) {
      if (auto index = variable >= 0 ? index_along(axis, flow.values.at(node)) : std::nullopt) {
        index->definition = node;
        index->variable = variable;
        candidates.push_back(*index);
      }
    }
  }
  // `tx = threadIdx.x` is only a step towards an index if a later one adds blockIdx to it.
  std::ranges::stable_partition(candidates,
                                [](const ThreadIndex& each) { return each.uses_thread && each.uses_block; });
  std::vector<ThreadIndex> indices;
  for (ThreadIndex& index : candidates) {
    const auto overlaps = [&](const ThreadIndex& other) {
      return other.axis == index.axis &&
             ((other.uses_thread && index.uses_thread) || (other.uses_block && index.uses_block));
    };
    if (std::ranges::none_of(indices, overlaps)) {
      index.marker = marker(10 + static_cast<int>(indices.size()));
      indices.push_back(index);
    }
  }
  return indices;
}

std::optional<Advance> advance_of(const Node& expression) {
  const Node& node = unwrapped(expression.kind == Kind::statement ? expression.children[0] : expression);
  if (node.kind != Kind::assignment || node.children[0].kind != Kind::name || !is_integer(node.type.kind)) {
    return std::nullopt;
  }
  const int variable = node.children[0].variable;
  if (node.text == "++" || node.text == "--" || node.text == "+=" || node.text == "-=") {
    return Advance{variable, node.children.size() > 1 ? &node.children[1] : nullptr,
                   node.text[0] == '+' ? 1 : -1};
  }
  const Node& sum = bare(node.children[1]);
  if (node.text == "=" && sum.kind == Kind::binary && (sum.text == "+" || sum.text == "-") &&
      is_variable(sum.children[0], variable)) {
    return Advance{variable, &sum.children[1], sum.text == "+" ? 1 : -1};
  }
  return std::nullopt;
}

Facts comparison_facts(const std::string& op, const Polynomial& left, const Polynomial& right,
                       bool is_unsigned, const Facts& known) {
  // Unsigned `i - 1 < n` wraps, and is written so on purpose.
  const auto may_wrap = [&](const Polynomial& side) {
    const auto counts = [&](const std::string& name) {
      return Polynomial::atom(name).uniform() || implies(known, Polynomial::atom(name));
    };
    return !side.uniform() && !(side.sign() == 1 && std::ranges::all_of(side.atoms(), counts)) &&
           !implies(known, side);
  };
  if (is_unsigned && (may_wrap(left) || may_wrap(right))) {
    return {};
  }
  const Polynomial above = left - right;
  const Polynomial below = right - left;
  if (op == "!=") {
    return implies(known, above) ? Facts{above - 1} : implies(known, below) ? Facts{below - 1} : Facts{};
  }
  if (op == "==") {
    return {above, below};
  }
  return {(op[0] == '>' ? above : below) - (op.size() == 1 ? 1 : 0)};
}

}  // namespace kernhone::rewrites
