#include "rewrites/dependence.hpp"

#include <algorithm>

namespace kernhone::rewrites {
namespace {

// The uniform factors of a difference of indices, each of which may be the length of a row.
std::vector<Polynomial> strides_in(const Polynomial& difference) {
  std::vector<Polynomial> strides;
  for (const auto& [monomial, factor] : difference.terms()) {
    for (const std::string& name : monomial) {
      const Polynomial stride = Polynomial::atom(name).uniform() ? Polynomial::atom(name) : std::abs(factor);
      if (stride != 1 && std::ranges::count(strides, stride) == 0) {
        strides.push_back(stride);
      }
    }
  }
  return strides;
}

// The guards under which |value| < stride.
std::optional<Guards> within_stride(const Analysis& analysis, const Polynomial& value,
                                    const Polynomial& stride, const Facts& facts) {
  Guards guards;
  Facts known = facts;
  if (analysis.is_positive_constant(stride.text())) {
    known.push_back(stride - 1);
  }
  for (const int side : {1, -1}) {
    const auto limit = bound(analysis, value, facts, side);
    if (!limit) {
      return std::nullopt;
    }
    if (const Polynomial fact = stride - 1 - limit->value * side; !implies(known, fact)) {
      known.push_back(fact);
      add_guards(guards, limit->guards);
      add_guards(guards, {fact_text(fact)});
    }
  }
  const bool holds =
      std::ranges::all_of(guards, [&](const std::string& guard) { return analysis.sample.holds(guard); });
  return holds ? std::optional(guards) : std::nullopt;
}

// The guards under which the differences are not all zero in any of the cases. If one of them is
// `rows * stride + columns`, where the columns differ by less than the stride, then both parts must be zero.
std::optional<Guards> never_zero(const Analysis& analysis, const std::vector<Polynomial>& differences,
                                 const Facts& facts, const std::vector<Facts>& cases) {
  const auto impossible = [&](Facts all) {
    all.insert(all.begin(), facts.begin(), facts.end());
    for (const Polynomial& difference : differences) {
      all.insert(all.end(), {difference, 0 - difference});
    }
    return contradictory(all);
  };
  if (std::ranges::all_of(cases, impossible)) {
    return Guards{};
  }
  for (std::size_t at = 0; at < differences.size() && differences.size() < 4; ++at) {
    for (const Polynomial& stride : strides_in(differences[at])) {
      const auto [rows, columns] = differences[at].divided(stride);
      auto guards = within_stride(analysis, columns, stride, facts);
      std::vector<Polynomial> parts = differences;
      parts[at] = rows;
      parts.push_back(columns);
      if (const auto more = guards ? never_zero(analysis, parts, facts, cases) : std::nullopt) {
        add_guards(*guards, *more);
        return guards;
      }
    }
  }
  return std::nullopt;
}

// Whether the assignment's value is its target plus or minus other terms, with no conversion that truncates.
bool adds_to(const Node& value, const Node& use, const Node& target) {
  const Node& node = unwrapped(value);
  if (&node == &use) {
    return true;
  }
  if (is_floating(node.type.kind) != is_floating(target.type.kind)) {
    return false;
  }
  const auto through = [&](std::size_t at) { return adds_to(node.children[at], use, target); };
  if (node.kind == Kind::call) {
    return (node.text == "fma" || node.text == "fmaf") && node.children.size() == 3 && through(2);
  }
  if (node.kind == Kind::cast) {
    return node.type.size >= target.type.size && through(0);
  }
  return node.kind == Kind::binary &&
         ((node.text == "+" && (through(0) || through(1))) || (node.text == "-" && through(0)));
}

// `if (x > best) best = x` and `best = x > best ? x : best` keep the greatest.
std::string picked_by(const Node& choice, const Node& candidate, const Node& use) {
  const Node& test = unwrapped(choice.children[0]);
  if (test.kind != Kind::binary || (test.text != "<" && test.text != ">")) {
    return "";
  }
  const bool on_right = &unwrapped(test.children[1]) == &use;
  const bool compared = (on_right || &unwrapped(test.children[0]) == &use) &&
                        same_expression(test.children[on_right ? 0 : 1], candidate);
  return !compared ? "" : (test.text == ">") == on_right ? ">" : "<";
}

// The operation of one update, and the statement that holds all the mentions which it accounts for.
std::pair<std::string, const Node*> update_of(const Analysis& analysis, const Node& update,
                                              const Nodes& uses) {
  const Node& target = unwrapped(update.children[0]);
  const Node* statement = analysis.tree.parent(update);
  const Node* above = analysis.tree.parent(*statement);
  above = above->kind == Kind::block && above->children.size() == 1 ? analysis.tree.parent(*above) : above;
  const auto others_in = [&](const Node& scope) {
    Nodes others;
    std::ranges::copy_if(uses, std::back_inserter(others), [&](const Node* use) {
      return use != &target && analysis.tree.within(*use, scope);
    });
    return others;
  };
  const Nodes others = others_in(update);
  const Node& value = unwrapped(update.children.back());
  if (statement->kind != Kind::statement ||
      (is_floating(value.type.kind) && !is_floating(target.type.kind))) {
    return {};
  }
  if (update.text != "=") {
    return {others.empty() && (update.text[0] == '+' || update.text[0] == '-') ? "+" : "", statement};
  }
  if (others.empty()) {
    const bool alone = above->kind == Kind::branch && above->children[2].kind == Kind::nothing &&
                       others_in(*above).size() == 1;
    return {alone ? picked_by(*above, value, *others_in(*above)[0]) : "", above};
  }
  if (value.kind == Kind::conditional && others.size() == 2 && &unwrapped(value.children[2]) == others[1]) {
    return {picked_by(value, value.children[1], *others[0]), statement};
  }
  static const std::set<std::string> pickers = {"min", "max", "fmin", "fmax", "fminf", "fmaxf"};
  if (others.size() == 1 && value.kind == Kind::call && pickers.contains(value.text) &&
      analysis.tree.parent(*others[0]) == &value) {
    return {value.text, statement};
  }
  return {others.size() == 1 && adds_to(value, *others[0], target) ? "+" : "", statement};
}

bool add_variables(const Analysis& analysis, const Loop& loop, std::vector<Accumulator>& accumulators) {
  const Node& body = loop.node->children[3];
  for (const int variable : assigned_in(body)) {
    const auto storage = analysis.variable(variable).storage;
    const bool own = storage == Variable::Storage::local || storage == Variable::Storage::parameter;
    if (!own || declared_in(body).contains(variable) ||
        (!reads_first(variable, loop.body) && !analysis.tree.live_after(variable, *loop.node))) {
      continue;
    }
    const Nodes uses = find_all(
        body, [&](const Node& node) { return node.kind == Kind::name && node.variable == variable; });
    accumulators.push_back({uses, nullptr, operation_of(analysis, uses)});
  }
  return std::ranges::none_of(accumulators, [](const Accumulator& each) { return each.operation.empty(); });
}

}  // namespace

std::string operation_of(const Analysis& analysis, const Nodes& uses) {
  std::set<std::string> operations;
  Nodes unexplained = uses;
  for (const Node* use : uses) {
    const Node* user = analysis.tree.user(*use);
    if (user->kind == Kind::assignment && &unwrapped(user->children[0]) == use) {
      const auto update = update_of(analysis, *user, uses);
      operations.insert(update.first);
      std::erase_if(unexplained, [&](const Node* each) {
        return update.second != nullptr && analysis.tree.within(*each, *update.second);
      });
    }
  }
  const bool wide = is_arithmetic(*uses[0]) && uses[0]->type.size >= 4;
  return wide && unexplained.empty() && operations.size() == 1 ? *operations.begin() : "";
}

std::optional<Guards> never_meet(const Analysis& analysis, const Access& a, const Access& b, const Loop& loop,
                                 bool same_iteration) {
  if (!a.field.starts_with(b.field) && !b.field.starts_with(a.field) && a.index == a.element &&
      b.index == b.element) {
    return Guards{};
  }
  if (a.field != b.field || (a.node->type.size != b.node->type.size && !a.atomic && !b.atomic)) {
    return std::nullopt;
  }
  const auto primed = [](const std::string& marker) { return marker.substr(0, marker.size() - 1) + "';"; };
  const auto later = [&](Polynomial value) {
    for (const Loop& inner : analysis.flow.loops) {
      value = analysis.tree.within(*inner.node, *loop.node)
                  ? value.renamed(inner.marker, primed(inner.marker))
                  : value;
    }
    return value;
  };
  Facts facts = a.facts;
  for (const Polynomial& fact : b.facts) {
    if (std::ranges::count(facts, later(fact)) == 0) {
      facts.push_back(later(fact));
    }
  }
  const Polynomial distance = Polynomial::atom(loop.marker) - Polynomial::atom(primed(loop.marker));
  const std::vector<Facts> cases =
      same_iteration ? std::vector<Facts>(1) : std::vector<Facts>{{distance - 1}, {-1 - distance}};
  return never_zero(analysis, {a.index - later(b.index)}, facts, cases);
}

std::vector<Accumulator> cells_of(const Analysis& analysis, const Loop& loop, Guards& guards) {
  std::vector<Accumulator> cells;
  const Accesses accesses = analysis.accesses_in(*loop.node);
  Variables changing = assigned_in(*loop.node);
  changing.merge(declared_in(*loop.node));
  const auto fixed = [&](const Access& access) {
    const auto moves = [&](const Loop& inner) {
      return analysis.tree.within(*inner.node, *loop.node) && access.index.mentions(inner.marker);
    };
    return std::ranges::none_of(analysis.flow.loops, moves) && !intersect(used_in(*access.node), changing);
  };
  for (const Access* cell : accesses) {
    const auto seen = [&](const Accumulator& each) { return each.cell->same_place(*cell); };
    if (!cell->writes || !is_arithmetic(*cell->node) || !fixed(*cell) || std::ranges::any_of(cells, seen)) {
      continue;
    }
    Accumulator found{{cell->node}, cell};
    Guards needed;
    bool alone = true;
    for (const Access* other : accesses) {
      if (other->same_place(*cell)) {
        alone &= !other->atomic && analysis.tree.within(*other->node, loop.node->children[3]);
        found.uses.insert(found.uses.end(), other != cell ? 1 : 0, other->node);
      } else if (other->array == cell->array) {
        const auto apart = never_meet(analysis, *cell, *other, loop, true);
        alone &= apart.has_value();
        add_guards(needed, apart.value_or(Guards{}));
      }
    }
    if (alone) {
      found.operation = operation_of(analysis, found.uses);
      cells.push_back(found);
      add_guards(guards, needed);
    }
  }
  return cells;
}

std::optional<Independence> independence_of(const Analysis& analysis, const Loop& loop) {
  if (!loop.rises_by_one() || loop.node->text != "for" || analysis.flow.effect != Node::Effect::none ||
      jumps_out(loop.node->children[3], false) || analysis.tree.live_after(loop.counter, *loop.node) ||
      loop.advance != &loop.node->children[2]) {
    return std::nullopt;
  }
  Independence result;
  result.accumulators = cells_of(analysis, loop, result.guards);
  if (!add_variables(analysis, loop, result.accumulators)) {
    return std::nullopt;
  }
  const Accesses accesses = analysis.accesses_in(*loop.node);
  for (const Access* store : accesses) {
    const bool accumulates = std::ranges::any_of(result.accumulators, [&](const Accumulator& each) {
      return each.cell != nullptr && each.cell->same_place(*store);
    });
    result.stores |= store->writes && !accumulates;
    for (const Access* other : store->writes ? accesses : Accesses{}) {
      result.needs_separation |= other->array != store->array && !store->atomic;
      const bool commute = store->atomic && other->atomic && store->node->text == other->node->text &&
                           store->node->text != "atomicExch" &&
                           analysis.tree.parent(*store->node)->kind == Kind::statement;
      if (accumulates || commute || other->array != store->array) {
        continue;
      }
      const auto apart = never_meet(analysis, *store, *other, loop, false);
      if (!apart) {
        return std::nullopt;
      }
      add_guards(result.guards, *apart);
    }
  }
  return result.needs_separation && analysis.separation.level == Separation::Level::none
             ? std::nullopt
             : std::optional(result);
}

}  // namespace kernhone::rewrites
