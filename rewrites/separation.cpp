#include <algorithm>

#include "rewrites/analysis.hpp"
#include "support/text.hpp"

namespace kernhone::rewrites {
namespace {

using Level = Separation::Level;

struct Array {
  std::string name;
  const Variable* variable = nullptr;
  Accesses accesses;
  bool written = false;
  // "a + k, n": the two arguments of `disjoint`, or "" if they cannot be written down.
  std::string extent;
  Guards guards;
};

void find_extent(const Analysis& analysis, Array& array) {
  std::vector<Polynomial> lows;
  std::vector<Polynomial> ends;
  std::set<std::string> positive;
  for (const Access* access : array.accesses) {
    const auto low = bound(analysis, access->element, access->facts, -1);
    const auto high = bound(analysis, access->element, access->facts, 1);
    if (!low || !high) {
      return;
    }
    lows.push_back(low->value);
    ends.push_back(high->value + 1);
    add_guards(array.guards, low->guards);
    add_guards(array.guards, high->guards);
    for (const std::string& name : access->element.atoms()) {
      if (analysis.is_positive_constant(name) || std::ranges::count(array.guards, name + " > 0") > 0) {
        positive.insert(name);
      }
    }
  }
  // Starting at the pointer itself reads best, and claims nothing in front of the array.
  lows = extremes(lows, -1, positive);
  std::vector<Polynomial> with_zero = lows;
  with_zero.insert(with_zero.begin(), 0);
  lows = extremes(with_zero, -1, positive) == std::vector<Polynomial>{0} ? std::vector<Polynomial>{0} : lows;
  ends = extremes(ends, 1, positive);
  if (lows.size() == 1) {
    std::ranges::for_each(ends, [&](Polynomial& each) { each = each - lows[0]; });
    array.extent =
        array.name + (lows[0] == 0 ? "" : " + " + lows[0].operand_text()) + ", " + extreme_text(ends, 1);
  } else {
    const std::string low = extreme_text(lows, -1);
    array.extent = array.name + " + " + low + ", " + extreme_text(ends, 1) + " - " + low;
  }
}

std::vector<Array> arrays_of(const Analysis& analysis) {
  std::vector<Array> arrays;
  for (const Access& access : analysis.flow.accesses) {
    const Variable& variable = analysis.variable(access.variable);
    if (variable.storage == Variable::Storage::shared || variable.storage == Variable::Storage::constant) {
      continue;
    }
    auto array = std::ranges::find(arrays, access.array, &Array::name);
    if (array == arrays.end()) {
      array = arrays.insert(array, {access.array, &variable});
    }
    array->accesses.push_back(&access);
    array->written |= access.writes;
  }
  std::ranges::stable_partition(arrays, &Array::written);
  for (Array& array : arrays) {
    if (array.variable->storage == Variable::Storage::parameter) {
      find_extent(analysis, array);
    }
  }
  return arrays;
}

}  // namespace

Separation separate(const Analysis& analysis) {
  if (analysis.flow.effect != Node::Effect::none ||
      std::ranges::count(analysis.flow.accesses, "", &Access::array) > 0) {
    return {};
  }
  const std::vector<Array> arrays = arrays_of(analysis);
  Separation separation{.level = Level::guarded};
  std::vector<std::string> assumed;
  for (auto a = arrays.begin(); a != arrays.end() && a->written; ++a) {
    std::vector<std::string> unguarded;
    for (auto b = a + 1; b != arrays.end(); ++b) {
      const auto globals = std::ranges::count(std::array{a->variable->storage, b->variable->storage},
                                              Variable::Storage::global);
      if (a->variable->restricted || b->variable->restricted || globals == 2) {
        continue;
      }
      if (!a->extent.empty() && !b->extent.empty()) {
        add_guards(separation.guards, a->guards);
        add_guards(separation.guards, b->guards);
        separation.guards.push_back("disjoint(" + a->extent + ", " + b->extent + ")");
        continue;
      }
      if (analysis.sample.same_allocation(a->name, b->name)) {
        return {};
      }
      unguarded.push_back("`" + b->name + "`");
      const Access& first = *a->accesses[0];
      const Access& second = *b->accesses[0];
      if (globals == 0 && first.field.empty() && second.field.empty() && is_arithmetic(*first.node) &&
          first.node->type == second.node->type) {
        separation.guards.push_back(a->name + " != " + b->name);
      }
    }
    if (!unguarded.empty()) {
      assumed.push_back("`" + a->name + "` does not overlap " + join(unguarded, " or "));
    }
  }
  if (!assumed.empty()) {
    separation.level = Level::assumed;
    separation.assumption =
        "Assumes that " + join(assumed, ", and that ") + ": the extents are not known at the launch.";
  }
  const bool holds = std::ranges::all_of(
      separation.guards, [&](const std::string& guard) { return analysis.sample.holds(guard); });
  return holds ? separation : Separation{};
}

}  // namespace kernhone::rewrites
