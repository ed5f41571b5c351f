#include "rewrites/analysis.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace kernhone::rewrites {
namespace {

// The atom that is bounded first: a compound one, or else the innermost loop's counter.
std::string innermost_atom(const Polynomial& value) {
  std::string innermost;
  for (const std::string& name : value.atoms()) {
    if (contains(name, "#") && !name.starts_with("#")) {
      return name;
    }
    innermost = name.starts_with("#") ? name : innermost;
  }
  return innermost;
}

// A term's sign is that of its factor only while its atoms are not negative.
Guards sign_guards(const Analysis& analysis, const Polynomial& factor) {
  Guards guards;
  for (const std::string& name : factor.atoms()) {
    if (!analysis.is_positive_constant(name) && !name.starts_with("grid.") && !name.starts_with("block.")) {
      guards.push_back(name + " > 0");
    }
  }
  return guards;
}

bool never_negative(const Analysis& analysis, const Polynomial& value, const Facts& facts) {
  const auto least = bound(analysis, value, facts, -1);
  return least && least->guards.empty() && least->value.constant().value_or(-1) >= 0;
}

// Limits of an operation's value on one side. They may still hold atoms that are not uniform.
std::vector<Bound> operation_bounds(const Analysis& analysis, const Flow::Operation& operation,
                                    const Facts& facts, int side) {
  const auto& [left, right, op] = operation;
  if (op == (side > 0 ? "min" : "max")) {
    return {{left}, {right}};
  }
  const auto first = bound(analysis, left, facts, side);
  if (op == "min" || op == "max") {
    const auto second = bound(analysis, right, facts, side);
    if (!first || !second) {
      return {};
    }
    const std::vector<Polynomial> both = extremes({first->value, second->value}, side);
    Bound outer{both.size() == 1 ? both[0] : Polynomial::atom(extreme_text(both, side)), first->guards};
    add_guards(outer.guards, second->guards);
    return {outer};
  }
  const bool divides = side > 0 && op == "/";
  if (!right.uniform() || !never_negative(analysis, left, facts) || (divides && !first)) {
    return {};
  }
  Bound limit = divides ? *first : Bound{side < 0 ? 0 : right - 1};
  if (divides) {
    // The last of `rows * width` elements is in row `rows - 1`.
    const auto parts = right.terms().size() == 1 ? (limit.value + 1).divided(right)
                                                 : std::pair<Polynomial, Polynomial>(0, 1);
    limit.value =
        parts.second == 0
            ? parts.first - 1
            : Polynomial::atom("(" + limit.value.operand_text() + " / " + right.operand_text() + ")");
  }
  add_guards(limit.guards, right.constant().value_or(0) > 0 ? Guards{} : Guards{fact_text(right - 1)});
  return {limit};
}

// Each is beyond `value` on that side, and free of `name`.
std::vector<Bound> eliminations(const Analysis& analysis, const Polynomial& value, const std::string& name,
                                const Facts& facts, int side) {
  const auto [factor, rest] = value.divided(Polynomial::atom(name));
  if (!factor.uniform() || factor.sign() == 0) {
    return {};
  }
  const int direction = side * factor.sign();
  const Guards signs = sign_guards(analysis, factor);
  std::vector<Bound> found;
  if (analysis.flow.operations.contains(name)) {
    for (Bound& limit : operation_bounds(analysis, analysis.flow.operations.at(name), facts, direction)) {
      add_guards(limit.guards, signs);
      found.push_back({rest + factor * limit.value, limit.guards});
    }
  }
  for (const Polynomial& fact : facts) {
    const auto [own, others] = fact.divided(Polynomial::atom(name));
    const std::string next = innermost_atom(others);
    if (!next.empty() && (!next.starts_with("#") || (name.starts_with("#") && next >= name))) {
      continue;
    }
    if (own == -direction) {
      found.push_back({rest + factor * others * direction, signs});
    } else if (own == factor * -side) {
      found.push_back({value + fact * side});
    }
  }
  return found;
}

}  // namespace

Analysis::Analysis(const Kernel& subject, std::span<const Workload> workloads, DeviceInfo target)
    : kernel(subject),
      body(subject.body),
      device(std::move(target)),
      sample(subject, workloads),
      tree(body.root),
      flow(trace(subject)) {
  separation = separate(*this);
}

Accesses Analysis::accesses_in(const Node& node) const {
  Accesses found;
  for (const Access& access : flow.accesses) {
    if (tree.within(*access.node, node)) {
      found.push_back(&access);
    }
  }
  return found;
}

bool Analysis::stores(const Node& node) const {
  return std::ranges::any_of(accesses_in(node), &Access::writes);
}

bool Analysis::is_written(const std::string& array) const {
  return std::ranges::any_of(flow.accesses,
                             [&](const Access& access) { return access.writes && access.array == array; });
}

bool Analysis::is_positive_constant(const std::string& name) const {
  return std::ranges::all_of(kernel.instances, [&](const Instance& each) {
    return each.constants.contains(name) && each.constants.at(name) > 0;
  });
}

std::optional<std::int64_t> Analysis::trips(const Loop& loop) const {
  const auto most = loop.counted() ? bound(*this, loop.entry() + 1, loop.facts, 1) : std::nullopt;
  return most ? sample.value("ceil_div(" + most->value.text() + ", " + (loop.step * loop.step.sign()).text() +
                             ")")
              : std::nullopt;
}

std::optional<Bound> bound(const Analysis& analysis, const Polynomial& value, const Facts& facts, int side) {
  const std::string name = innermost_atom(value);
  if (name.empty()) {
    return Bound{value};
  }
  // Every candidate is sound. A grid is usually rounded up past the data, so its bound is the last resort.
  const auto looseness = [&](const Bound& each) {
    return std::pair(each.value.mentions("grid.") || each.value.mentions("block."),
                     analysis.sample.value(each.value.text()).value_or(0) * side);
  };
  std::optional<Bound> best;
  for (const Bound& step : eliminations(analysis, value, name, facts, side)) {
    auto candidate = bound(analysis, step.value, facts, side);
    if (candidate && (!best || looseness(*candidate) <= looseness(*best))) {
      add_guards(candidate->guards, step.guards);
      best = std::move(candidate);
    }
  }
  return best;
}

std::vector<Polynomial> extremes(std::vector<Polynomial> values, int side,
                                 const std::set<std::string>& positive) {
  const auto is_positive = [&](const std::string& name) {
    return positive.contains(name) || name.starts_with("grid.") || name.starts_with("block.");
  };
  // With each positive atom written as one more than some count, no term may be negative.
  const auto not_negative = [&](Polynomial value) {
    for (const std::string& name : value.atoms()) {
      value = value.with(name, Polynomial::atom(name) + 1);
    }
    return value == 0 || (value.sign() > 0 && std::ranges::all_of(value.atoms(), is_positive));
  };
  for (std::size_t at = values.size(); at-- > 0;) {
    const auto beyond = [&](const Polynomial& other) {
      return &other != &values[at] && not_negative((other - values[at]) * side);
    };
    if (std::ranges::any_of(values, beyond)) {
      values.erase(values.begin() + static_cast<std::ptrdiff_t>(at));
    }
  }
  return values;
}

std::string extreme_text(const std::vector<Polynomial>& values, int side) {
  std::string text;
  for (const Polynomial& value : extremes(values, side)) {
    text = text.empty() ? value.text() : (side > 0 ? "max(" : "min(") + value.text() + ", " + text + ")";
  }
  return text;
}

void add_guards(Guards& guards, const Guards& more) {
  for (const std::string& guard : more) {
    if (std::ranges::count(guards, guard) == 0) {
      guards.push_back(guard);
    }
  }
}

}  // namespace kernhone::rewrites
