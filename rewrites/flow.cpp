#include "rewrites/flow.hpp"

#include <algorithm>

#include "rewrites/indices.hpp"

namespace kernhone::rewrites {
namespace {

using Storage = Variable::Storage;

// An integer, or an address `number` elements into `array`.
struct Term {
  Polynomial number;
  std::string array;
  int variable = -1;
};

// An lvalue in memory.
struct Place {
  Term address;
  Polynomial index;
  std::string field;
};

bool manageable(const Polynomial& value) {
  return value.terms().size() <= 32 &&
         std::ranges::all_of(value.terms(),
                             [](const auto& term) {
                               return term.first.size() <= 6 && term.second > -(1LL << 31) &&
                                      term.second < (1LL << 31);
                             }) &&
         value.text().size() < 2000;
}

// Runs the kernel once on symbols. Whatever a loop or branch may have changed becomes a new atom.
class Tracer {
 public:
  Tracer(const Kernel& kernel, const Flow& earlier)
      : kernel_(kernel), body_(kernel.body), earlier_(earlier) {}

  Flow run(std::vector<ThreadIndex> indices) {
    flow_.indices = std::move(indices);
    for (const char axis : {'x', 'y', 'z'}) {
      for (const bool block : {false, true}) {
        const Polynomial position = Polynomial::atom(position_marker(block, axis));
        facts_.push_back(position);
        facts_.push_back(Polynomial::atom(std::string(block ? "grid." : "block.") + axis) - 1 - position);
      }
    }
    for (const ThreadIndex& index : flow_.indices) {
      context_ += index.marker;
      facts_.push_back(Polynomial::atom(index.marker) - index.first);
      facts_.push_back(index.first + index.count - 1 - Polynomial::atom(index.marker));
    }
    for (const Variable& variable : body_.variables) {
      if (variable.storage == Storage::parameter && variable.type.kind == TypeKind::unsigned_integer) {
        facts_.push_back(Polynomial::atom(variable.name));
      }
    }
    execute(body_.root);
    return std::move(flow_);
  }

 private:
  Term unknown() { return {Polynomial::atom("(" + marker(next_++) + context_ + ")")}; }

  void forget(const Node& node) {
    for (const int variable : assigned_in(node)) {
      known_[variable] = unknown();
    }
  }

  void assume(const Node& condition, bool negated) {
    for (const Test& test : tests_of(condition, negated)) {
      const Node& node = *test.node;
      if (node.kind != Kind::binary || opposite(node.text).empty() ||
          !flow_.values.contains(node.children.data()) || !flow_.values.contains(&node.children[1])) {
        continue;
      }
      const Facts facts =
          comparison_facts(test.negated ? opposite(node.text) : node.text,
                           flow_.values.at(node.children.data()), flow_.values.at(&node.children[1]),
                           node.children[0].type.kind == TypeKind::unsigned_integer, facts_);
      if (!facts.empty()) {
        flow_.meanings[test] = facts;
        facts_.insert(facts_.end(), facts.begin(), facts.end());
      }
    }
  }

  void execute_if(const Node& condition, bool negated, const Node& node) {
    const std::size_t depth = facts_.size();
    const auto before = known_;
    assume(condition, negated);
    execute(node);
    facts_.resize(depth);
    known_ = before;
  }

  void choose(const Node& node) {
    evaluate(node.children[0]);
    execute_if(node.children[0], node.text == "||", node.children[1]);
    if (node.children.size() > 2) {
      execute_if(node.children[0], true, node.children[2]);
    }
    forget(node);
    const Nodes taken = statements_of(node.children[1]);
    if (node.kind == Kind::branch && !taken.empty() && taken.back()->kind == Kind::jump) {
      assume(node.children[0], true);
    }
  }

  void execute(const Node& node) {
    const std::size_t depth = facts_.size();
    if (node.kind == Kind::branch) {
      choose(node);
    } else if (node.kind == Kind::loop) {
      repeat(node);
    } else if (node.kind == Kind::variable) {
      define(node, node.variable, node.children.empty() ? unknown() : evaluate(node.children[0]));
    } else if (node.kind == Kind::control || node.kind == Kind::unknown) {
      flow_.effect = std::max(flow_.effect, node.effect);
      const std::string outer = std::exchange(context_, context_ + marker(next_++));
      for (const Node& child : node.children) {
        forget(node);
        execute(child);
        facts_.resize(depth);
      }
      context_ = outer;
      forget(node);
    } else if (node.kind <= Kind::jump) {
      std::ranges::for_each(node.children, [&](const Node& child) { execute(child); });
      facts_.resize(depth);
    } else {
      evaluate(node);
    }
  }

  void repeat(const Node& node) {
    const std::size_t depth = facts_.size();
    execute(node.children[0]);
    Loop loop{
        .node = &node, .marker = marker(next_++), .body = statements_of(node.children[3]), .facts = facts_};
    const bool stepped_in_body =
        node.children[2].kind == Kind::nothing && !loop.body.empty() && !jumps_out(node.children[3]);
    loop.advance = stepped_in_body ? loop.body.back() : &node.children[2];
    std::optional<Advance> advance = advance_of(*loop.advance);
    const auto changes_counter = [&](const Node& each) {
      return each.kind == Kind::assignment && owner_of(each.children[0]) == advance->variable;
    };
    if (advance &&
        find_all(node, changes_counter).size() != find_all(node.children[0], changes_counter).size() + 1) {
      advance.reset();
    }
    loop.first = advance ? read(advance->variable).number : 0;
    const std::string outer = std::exchange(context_, context_ + loop.marker);
    std::ranges::for_each(std::span(node.children).subspan(1), [&](const Node& part) { forget(part); });
    if (advance) {
      known_[advance->variable] = {Polynomial::atom(loop.marker)};
    }
    execute(node.children[1]);
    if (advance) {
      count(loop, *advance);
    }
    if (stepped_in_body && loop.counted()) {
      loop.body.pop_back();
    }
    assume(node.children[1], false);
    flow_.loops.push_back(loop);
    execute(node.children[3]);
    forget(node.children[3]);
    execute(node.children[2]);
    context_ = outer;
    facts_.resize(depth);
    forget(node);
  }

  void count(Loop& loop, const Advance& advance) {
    const Polynomial step = (advance.amount != nullptr ? evaluate(*advance.amount).number : 1) * advance.sign;
    if (step.sign() == 0 || !step.uniform()) {
      return;
    }
    facts_.push_back((Polynomial::atom(loop.marker) - loop.first) * step.sign());
    const Node& test = unwrapped(loop.node->children[1]);
    if (test.kind != Kind::binary || (test.text[0] != '<' && test.text[0] != '>') ||
        opposite(test.text).empty()) {
      return;
    }
    const bool on_left = is_variable(test.children[0], advance.variable);
    const Node& limit = test.children[on_left ? 1 : 0];
    const bool rises = (test.text[0] == '<') == on_left;
    if (!is_variable(test.children[on_left ? 0 : 1], advance.variable) || rises != (step.sign() > 0) ||
        !flow_.values.contains(&limit) || flow_.values.at(&limit).mentions(loop.marker)) {
      return;
    }
    loop.counter = advance.variable;
    loop.step = step;
    loop.limit = &limit;
    loop.end = flow_.values.at(&limit) + (test.text.size() > 1 ? step.sign() : 0);
    const Node& header = loop.node->children[0];
    if (header.children.size() == 1 && !header.children[0].children.empty()) {
      const Node& setting = header.children[0];
      if (setting.kind == Kind::variable
              ? setting.variable == loop.counter
              : setting.text == "=" && is_variable(setting.children[0], loop.counter)) {
        loop.start = &setting.children.back();
      }
    }
  }

  Term define(const Node& node, int variable, Term value) {
    const auto index = std::ranges::find(flow_.indices, &node, &ThreadIndex::definition);
    if (index != flow_.indices.end()) {
      value = {Polynomial::atom(index->marker)};
    }
    if (is_integer(node.type.kind)) {
      flow_.values[&node] = value.number;
    }
    return known_[variable] = value;
  }

  Term read(int variable) {
    if (known_.contains(variable)) {
      return known_.at(variable);
    }
    const Variable& source = body_.variables[variable];
    return source.storage == Storage::parameter ? given(source.name, variable, source.type) : unknown();
  }

  static Term given(const std::string& name, int variable, const ValueType& type) {
    return is_integer(type.kind) ? Term{Polynomial::atom(name)} : Term{0, name, variable};
  }

  // Empty for the thread's own variables.
  std::optional<Place> locate(const Node& wrapped) {
    const Node& node = unwrapped(wrapped);
    if (node.kind == Kind::name) {
      const Variable& variable = body_.variables[node.variable];
      const bool own = variable.storage == Storage::local || variable.storage == Storage::parameter;
      return own ? std::nullopt : std::optional(Place{{0, variable.name, node.variable}});
    }
    if (node.kind != Kind::member && node.kind != Kind::subscript) {
      evaluate(node);
      return std::nullopt;
    }
    const Node& base = node.children[0];
    std::optional<Place> place;
    if (base.type.kind == TypeKind::pointer) {
      const Term address = evaluate(base);
      place = Place{address, address.number};
    } else {
      place = locate(base);
    }
    const Polynomial offset = node.children.size() > 1 ? evaluate(node.children[1]).number : 0;
    if (place && node.kind == Kind::member) {
      place->field += "." + node.text;
    } else if (place && (base.type.kind == TypeKind::pointer || unwrapped(base).kind == Kind::name)) {
      place->index = place->address.number = place->address.number + offset;
    } else if (place) {
      place->index = place->index * static_cast<std::int64_t>(base.type.size /
                                                              std::max<std::size_t>(node.type.size, 1)) +
                     offset;
    }
    return place;
  }

  void record(const Node& node, const Place& place, bool reads, bool writes, bool atomic = false) {
    flow_.accesses.push_back({&unwrapped(node), place.address.array, place.address.variable, place.index,
                              place.address.number, place.field, reads, writes, atomic, facts_});
    if (writes && place.address.array.empty()) {
      flow_.effect = std::max(flow_.effect, Node::Effect::memory);
    }
  }

  Term address_of(const Node& node) {
    const auto place = locate(node);
    if (!place) {
      // Whoever holds the address can change the variable unseen.
      flow_.effect = std::max(flow_.effect, Node::Effect::memory);
    }
    return place && place->field.empty() && place->index == place->address.number &&
                   (node.type.kind != TypeKind::array || node.kind == Kind::name)
               ? place->address
               : unknown();
  }

  Term load(const Node& node) {
    if (node.type.kind == TypeKind::array) {
      return address_of(node);
    }
    if (const auto place = locate(node)) {
      record(node, *place, true, false);
      const auto changes = [&](const Access& other) {
        return other.writes && other.array == place->address.array;
      };
      const bool stable = !place->address.array.empty() && std::ranges::none_of(earlier_.accesses, changes);
      const std::string name = "[#" + place->address.array + place->field + " " + place->index.text() + "]";
      return stable && is_integer(node.type.kind) ? Term{Polynomial::atom(name)} : unknown();
    }
    if (node.kind == Kind::name) {
      return read(node.variable);
    }
    std::string fields;
    const Node* object = &node;
    for (; object->kind == Kind::member; object = &unwrapped(object->children[0])) {
      fields.insert(0, "." + object->text);
    }
    const Term whole = object->kind == Kind::name ? read(object->variable) : Term{};
    return whole.array.empty() ? unknown() : given(whole.array + fields, whole.variable, node.type);
  }

  Term assign(const Node& node) {
    const Node& target = unwrapped(node.children[0]);
    Term value = node.children.size() > 1 ? evaluate(node.children[1]) : Term{1};
    if (const auto place = locate(target)) {
      record(target, *place, node.text != "=", true);
    } else if (owner_of(target) < 0) {
      flow_.effect = std::max(flow_.effect, Node::Effect::memory);
    } else if (target.kind == Kind::name && node.text == "=") {
      return define(node, target.variable, value);
    } else if (target.kind == Kind::name && (node.text[0] == '+' || node.text[0] == '-')) {
      known_[target.variable] = combine(node.text.substr(0, 1), read(target.variable), value);
    } else {
      known_[owner_of(target)] = unknown();
    }
    return unknown();
  }

  Term combine(const std::string& op, const Term& a, const Term& b) {
    if (op == "+" || (op == "-" && b.array.empty())) {
      const Term& base = a.array.empty() ? b : a;
      return {op == "+" ? a.number + b.number : a.number - b.number, base.array, base.variable};
    }
    if (!a.array.empty() || !b.array.empty()) {
      return unknown();
    }
    const std::int64_t shift = op == "<<" ? b.number.constant().value_or(-1) : -1;
    if (op == "*" || (shift >= 0 && shift < 31)) {
      return {a.number * (op == "*" ? b.number : std::int64_t{1} << shift)};
    }
    const bool divides = op == "/" || op == "%";
    const std::string name =
        "(" + a.number.operand_text() + " " + (divides ? "" : "#") + op + " " + b.number.operand_text() + ")";
    if (divides) {
      flow_.operations[name] = {a.number, b.number, op};
    }
    return {Polynomial::atom(name)};
  }

  Term call(const Node& node) {
    std::vector<Term> arguments;
    for (const Node& argument : node.children) {
      arguments.push_back(evaluate(argument));
    }
    if (node.text.starts_with("atomic") && !arguments.empty() &&
        node.children[0].type.kind == TypeKind::pointer) {
      record(node, {arguments[0], arguments[0].number}, true, true, true);
      return unknown();
    }
    if (node.text.starts_with("__sync") || node.text.starts_with("__shfl")) {
      flow_.cooperates = true;
    } else {
      flow_.effect = std::max(flow_.effect, node.effect);
    }
    if ((node.text == "min" || node.text == "max") && arguments.size() == 2 && is_integer(node.type.kind)) {
      const std::string name =
          node.text + "(" + arguments[0].number.text() + ", " + arguments[1].number.text() + ")";
      flow_.operations[name] = {arguments[0].number, arguments[1].number, node.text};
      return {Polynomial::atom(name)};
    }
    return unknown();
  }

  Term compute(const Node& node) {
    switch (node.kind) {
      case Kind::integer: {
        const auto& constants = kernel_.instances.front().constants;
        const bool named = constants.contains(node.text) && constants.at(node.text) == node.value;
        return {named ? Polynomial::atom(node.text) : node.value};
      }
      case Kind::builtin:
        return {Polynomial::atom(node.text.starts_with("blockDim") ? "block." + node.text.substr(9)
                                 : node.text.starts_with("gridDim")
                                     ? "grid." + node.text.substr(8)
                                     : position_marker(node.text[0] == 'b', node.text.back()))};
      case Kind::name:
      case Kind::member:
      case Kind::subscript:
        return load(node);
      case Kind::parentheses:
        return evaluate(node.children[0]);
      case Kind::cast: {
        const Node& operand = node.children[0];
        const Term value = evaluate(operand);
        return is_integer(operand.type.kind) && is_integer(node.type.kind) && node.type.size >= 4 ? value
                                                                                                  : unknown();
      }
      case Kind::unary:
        if (node.text == "&") {
          return address_of(node.children[0]);
        }
        return combine(node.text, {}, evaluate(node.children[0]));
      case Kind::binary:
        if (node.text != "&&" && node.text != "||") {
          const Term left = evaluate(node.children[0]);
          return combine(node.text, left, evaluate(node.children[1]));
        }
        [[fallthrough]];
      case Kind::conditional:
        choose(node);
        return unknown();
      case Kind::assignment:
        return assign(node);
      case Kind::call:
        return call(node);
      case Kind::unknown:
        execute(node);
        [[fallthrough]];
      default:
        return unknown();
    }
  }

  Term evaluate(const Node& node) {
    Term value = compute(node);
    if (is_floating(node.type.kind) || !manageable(value.number)) {
      value = unknown();
    }
    if (is_integer(node.type.kind)) {
      flow_.values[&node] = value.number;
    }
    return value;
  }

  const Kernel& kernel_;
  const Body& body_;
  const Flow& earlier_;
  Flow flow_;
  std::map<int, Term> known_;
  Facts facts_;
  // The markers of the thread indices and of the loops that are open.
  std::string context_;
  int next_ = 100;
};

}  // namespace

const Loop* Flow::loop_at(const Node& node) const {
  const auto found = std::ranges::find(loops, &node, &Loop::node);
  return found == loops.end() ? nullptr : &*found;
}

const Access* Flow::access_at(const Node& node) const {
  const auto found = std::ranges::find(accesses, &unwrapped(node), &Access::node);
  return found == accesses.end() ? nullptr : &*found;
}

// The first run finds the thread indices and the arrays that are written; the second can rely on both.
Flow trace(const Kernel& kernel) {
  const Flow nothing;
  const Flow first = Tracer(kernel, nothing).run({});
  return Tracer(kernel, first).run(find_indices(kernel.body, first));
}

}  // namespace kernhone::rewrites
