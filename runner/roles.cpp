#include "runner/roles.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "kernel/tokens.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Kind = Node::Kind;
using Storage = Variable::Storage;
// Each variable has two places: its own storage, and all that the launch lets it point to.
using Places = std::set<int>;

int storage_of(int variable) { return 2 * variable; }
int target_of(int variable) { return 2 * variable + 1; }

// The marks of what a value is made from.
constexpr unsigned thread = 1;
constexpr unsigned block = 2;
// A thread's or a loop's position itself, rather than data that was found there.
constexpr unsigned position = 4;
// An atomic's result.
constexpr unsigned ticket = 8;
// What was put aside at a place that a ticket chose.
constexpr unsigned queued = 16;

struct Value {
  Places points_to;
  // The launch's memory whose contents it depends on.
  Places data;
  unsigned marks = 0;

  bool has(unsigned any) const { return (marks & any) != 0; }
  void add(const Value& other) {
    points_to.insert(other.points_to.begin(), other.points_to.end());
    data.insert(other.data.begin(), other.data.end());
    marks |= other.marks;
  }
  bool operator==(const Value&) const = default;
};

struct Uses {
  // `counting` and `unfollowed` are parts of `steering`.
  Places read, steering, counting, unfollowed, added, summed, multiplied, ordered_by_atomics,
      indexed_by_block;
};

void include(Places& all, const Places& more) { all.insert(more.begin(), more.end()); }

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

bool is_place(const Node& node) {
  if (node.kind == Kind::member || node.kind == Kind::parentheses) {
    const Node& inner = node.children.at(0);
    return is_place(inner) || (node.kind == Kind::member && inner.type.kind == TypeKind::pointer);
  }
  return node.kind == Kind::name || node.kind == Kind::subscript;
}

bool is_enumeration(const ValueType& type) {
  const std::string_view last = std::string_view(type.spelling).substr(type.spelling.find_last_of(' ') + 1);
  return is_integer(type.kind) && !is_one_of(last, {"bool", "char", "short", "int", "long"});
}

// Follows values through the body, in no order of statements: a variable holds all that it is ever given.
class Tracer {
 public:
  explicit Tracer(const Kernel& kernel) : kernel_(kernel) {
    for (std::size_t i = 1; i < kernel.functions.size(); ++i) {
      for (const Token& token : tokenize(kernel.functions[i].extracted.in(kernel.source))) {
        helpers_steer_ |= is_one_of(token.text, {"for", "while", "switch", "goto", "[", "/", "%"});
      }
    }
  }

  Uses trace() {
    for (bool settled = false; !settled;) {
      const std::map<int, Value> before = contents_;
      uses_ = {};
      visit(kernel_.body.root);
      settled = contents_ == before;
    }
    return uses_;
  }

 private:
  Storage storage_class(int place) const { return kernel_.body.variables.at(place / 2).storage; }

  bool is_external(int place) const {
    return place % 2 == 1 || storage_class(place) == Storage::global ||
           storage_class(place) == Storage::constant;
  }

  void steer(const Value& value) { include(uses_.steering, value.data); }

  void steer(const Places& data, Places& part) {
    include(uses_.steering, data);
    include(part, data);
  }

  // Code that cannot be followed may do anything with it.
  void lose(const Value& value) {
    steer(value.data, uses_.unfollowed);
    steer(value.points_to, uses_.unfollowed);
    for (const int place : value.points_to) {
      steer(contents_[place].data, uses_.unfollowed);
    }
  }

  Value address_of(const Node& node) {
    if (node.kind == Kind::name) {
      return {.points_to = {storage_of(node.variable)}};
    }
    if (node.kind != Kind::subscript && node.children.at(0).type.kind != TypeKind::pointer) {
      return address_of(node.children[0]);
    }
    Value address = node.kind == Kind::parentheses ? address_of(node.children[0]) : all_of(node);
    steer(address);
    return address;
  }

  Value load(const Value& address, const ValueType& type) {
    Value value{.marks = address.marks & ~position};
    for (const int place : address.points_to) {
      value.add(contents_[place]);
      if (is_external(place) && type.kind != TypeKind::pointer) {
        value.data.insert(place);
        uses_.read.insert(place);
      }
      if (is_external(place) || storage_class(place) == Storage::parameter) {
        value.points_to.insert(target_of(place / 2));
      }
    }
    if (is_integer(type.kind) || is_floating(type.kind)) {
      value.points_to.clear();
    }
    if (is_enumeration(type)) {
      steer(value);
    }
    return value;
  }

  void store(const Value& address, const Value& value, bool atomic = false) {
    // A work queue is not so ordered: its ticket chooses both the value and the place.
    const bool ordered = (address.has(ticket) && !value.has(ticket) && value.has(thread | block)) ||
                         (value.has(ticket) && !address.has(ticket) && address.has(thread | block)) ||
                         (value.has(queued) && !address.has(queued));
    for (const int place : address.points_to) {
      Value& held = contents_[place];
      held.add({value.points_to, value.data});
      std::ranges::set_difference(conditions_, declared_under_[place],
                                  std::inserter(held.data, held.data.end()));
      if (!is_external(place)) {
        held.marks |= value.marks | (ordered && address.has(ticket) ? queued : 0);
      } else if (ordered && !atomic) {
        uses_.ordered_by_atomics.insert(place);
      } else if (address.has(block) && !address.has(thread | ticket)) {
        uses_.indexed_by_block.insert(place);
      }
    }
  }

  void operate(std::string_view sign, const Value& left, const Value& right) {
    Places both = left.data;
    include(both, right.data);
    if (is_one_of(sign, {"+", "-"})) {
      const Features& features = kernel_.features;
      include(loops_ > 0 || features.barriers || features.warp_operations ? uses_.summed : uses_.added, both);
    }
    if (is_one_of(sign, {"*", "<<"})) {
      include(uses_.multiplied, both);
    }
    // What a position is compared with is a size or an offset.
    const auto is_position = [](const Value& value) { return value.has(position) && value.data.empty(); };
    if (is_one_of(sign, {"<", "<=", ">", ">="}) && (is_position(left) || is_position(right))) {
      steer(both, uses_.counting);
    }
    if (is_one_of(sign, {"/", "%", "<<", ">>"})) {
      steer(right);
    }
  }

  Value assign(const Node& node) {
    const Node& target = node.children.at(0);
    Value value = node.children.size() > 1 ? visit(node.children[1]) : Value{};
    if (!is_place(target)) {
      value.add(visit(target));
      lose(value);
      return value;
    }
    const Value address = address_of(target);
    if (node.text != "=") {
      const Value old = load(address, target.type);
      operate(std::string_view(node.text).substr(0, node.text.size() - 1), old, value);
      // A total does not depend on the order of its terms.
      value.marks &= ~queued;
      value.add(old);
    }
    value.marks |= stepping_ ? position : 0;
    store(address, value);
    return value;
  }

  Value atomic(const Node& node) {
    const Node& first = node.children[0];
    const Value address = visit(first);
    steer(address);
    Value operands;
    for (std::size_t i = 1; i < node.children.size(); ++i) {
      operands.add(visit(node.children[i]));
    }
    if (contains(node.text, "Add") || contains(node.text, "Sub")) {
      include(uses_.summed, operands.data);
    }
    store(address, {.data = operands.data}, true);
    // With an operand of 0 it is a way to read.
    const bool only_reads = node.children.size() == 2 && node.children[1].kind == Kind::integer &&
                            node.children[1].value == 0 && !contains(node.text, "Exch");
    Value result{.data = address.points_to, .marks = only_reads ? 0U : ticket};
    for (const int place : address.points_to) {
      include(result.data, contents_[place].data);
    }
    return result;
  }

  Value call(const Node& node) {
    if (node.text.starts_with("atomic") && !node.children.empty() &&
        node.children[0].type.kind == TypeKind::pointer) {
      return atomic(node);
    }
    Value value = all_of(node);
    const auto helper = std::ranges::find(kernel_.functions, node.text, &Function::name);
    const bool is_helper = helper != kernel_.functions.end();
    const bool is_intrinsic = node.text.starts_with("__") && value.points_to.empty();
    if (is_helper ? helpers_steer_ || node.effect != Node::Effect::none
                  : node.text == "operator()" || (node.effect != Node::Effect::none && !is_intrinsic)) {
      lose(value);
      // It may have loaded through any of its pointers.
      include(value.data, value.points_to);
    }
    if (is_helper || node.text.starts_with("__reduce")) {
      include(uses_.summed, value.data);
      include(uses_.multiplied, is_helper ? value.data : Places());
    }
    const bool draws_ticket = is_helper ? contains(helper->extracted.in(kernel_.source), "atomic")
                                        : node.text.starts_with("fetch_");
    value.marks = draws_ticket && is_integer(node.type.kind) ? ticket : value.marks & ~queued;
    // Such as a group's `thread_rank()`.
    value.marks |= node.effect == Node::Effect::thread_position && !is_intrinsic ? thread : 0;
    return value;
  }

  Value choose(const Node& node) {
    const Places outer = conditions_;
    Value result{.data = visit(node.children.at(0)).data};
    include(conditions_, result.data);
    result.add(visit(node.children.at(1)));
    result.add(visit(node.children.at(2)));
    conditions_ = outer;
    return result;
  }

  void repeat(const Node& node) {
    visit(node.children.at(0));
    const Value condition = visit(node.children.at(1));
    steer(condition.data, condition.has(position) ? uses_.counting : uses_.unfollowed);
    stepping_ = true;
    visit(node.children.at(2));
    stepping_ = false;
    const bool outer = std::exchange(counted_, condition.has(position));
    ++loops_;
    visit(node.children.at(3));
    --loops_;
    counted_ = outer;
  }

  // A `do` or a `switch`, whose condition is one of its parts.
  void control(const Node& node) {
    const bool outer = std::exchange(counted_, false);
    ++loops_;
    for (const Node& part : node.children) {
      const Value value = visit(part);
      if (part.kind == Kind::statement && part.children.at(0).kind != Kind::assignment) {
        steer(value.data, uses_.unfollowed);
      }
    }
    --loops_;
    counted_ = outer;
  }

  Value all_of(const Node& node) {
    Value value;
    for (const Node& child : node.children) {
      value.add(visit(child));
    }
    return value;
  }

  Value evaluate(const Node& node) {
    if (is_place(node)) {
      return node.type.kind == TypeKind::array ? address_of(node) : load(address_of(node), node.type);
    }
    switch (node.kind) {
      case Kind::variable:
        declared_under_[storage_of(node.variable)] = conditions_;
        store({.points_to = {storage_of(node.variable)}}, all_of(node));
        return {};
      case Kind::builtin:
        return {.marks = node.text.starts_with("threadIdx")  ? thread | position
                         : node.text.starts_with("blockIdx") ? block | position
                                                             : 0U};
      case Kind::unary:
        return node.text == "&" && is_place(node.children.at(0)) ? address_of(node.children[0])
                                                                 : all_of(node);
      case Kind::binary: {
        Value left = visit(node.children.at(0));
        const Value right = visit(node.children.at(1));
        operate(node.text, left, right);
        left.add(right);
        return left;
      }
      case Kind::assignment:
        return assign(node);
      case Kind::call:
        return call(node);
      case Kind::branch:
      case Kind::conditional:
        return choose(node);
      case Kind::loop:
        repeat(node);
        return {};
      case Kind::control:
        control(node);
        return {};
      case Kind::jump:
        steer(loops_ > 0 && !counted_ ? conditions_ : Places(), uses_.unfollowed);
        return {};
      default:
        return all_of(node);
    }
  }

  Value visit(const Node& node) {
    const bool outer = std::exchange(unknown_, unknown_ || node.kind == Kind::unknown);
    Value value = evaluate(node);
    if (unknown_) {
      lose(value);
    }
    unknown_ = outer;
    return value;
  }

  const Kernel& kernel_;
  // Helpers have no Body, so their words have to tell.
  bool helpers_steer_ = false;
  std::map<int, Value> contents_;
  // The data that decides whether the present statement runs, and the same where each variable begins.
  Places conditions_;
  std::map<int, Places> declared_under_;
  int loops_ = 0;
  // Whether the innermost loop ends without a `break`.
  bool counted_ = false;
  bool stepping_ = false;
  bool unknown_ = false;
  Uses uses_;
};

// Several, if arguments alias it.
Places places_of(const Kernel& kernel, const Workload& workload, std::size_t allocation) {
  const Instance& instance = kernel.instances.at(workload.instance);
  Places places;
  for (const Pointer& pointer : workload.pointers) {
    if (pointer.allocation == allocation) {
      const auto slots =
          std::ranges::count_if(instance.slots, [&](const Slot& slot) { return slot.offset <= pointer.at; });
      places.insert(target_of(static_cast<int>(slots) - 1));
    }
  }
  const int global = workload.allocations[allocation].global;
  for (int i = 0; global >= 0 && std::cmp_less(i, kernel.body.variables.size()); ++i) {
    const Variable& variable = kernel.body.variables[i];
    if ((variable.storage == Storage::global || variable.storage == Storage::constant) &&
        ("::" + instance.globals.at(global).name).ends_with("::" + variable.name)) {
      places.insert(storage_of(i));
    }
  }
  return places;
}

}  // namespace

std::vector<Role> roles_of(const Kernel& kernel, const Workload& workload) {
  const Uses uses = Tracer(kernel).trace();
  const bool is_followed = !kernel.features.reinterprets && !kernel.features.assembly;
  std::vector<Role> roles;
  for (std::size_t i = 0; i < workload.allocations.size(); ++i) {
    const Places places = places_of(kernel, workload, i);
    const auto is_in = [&](const Places& some) {
      return std::ranges::any_of(places, [&](int place) { return some.contains(place); });
    };
    const bool helpers_reach = workload.allocations[i].global >= 0 && kernel.functions.size() > 1;
    const Steering steering = !is_followed || helpers_reach || is_in(uses.unfollowed) ? Steering::unknown
                              : is_in(uses.counting)                                  ? Steering::counts
                              : is_in(uses.steering)                                  ? Steering::selects
                                                                                      : Steering::none;
    roles.push_back({.plain_data = is_in(uses.read) && steering == Steering::none,
                     .steering = steering,
                     .added = is_in(uses.added),
                     .summed = is_in(uses.summed),
                     .multiplied = is_in(uses.multiplied),
                     .ordered_by_atomics = is_in(uses.ordered_by_atomics),
                     .indexed_by_block = is_in(uses.indexed_by_block)});
  }
  return roles;
}

}  // namespace kernhone
