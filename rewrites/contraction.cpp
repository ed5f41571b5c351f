#include "rewrites/contraction.hpp"

#include <algorithm>
#include <ranges>

namespace kernhone::rewrites {
namespace {

constexpr std::size_t operand_limit = 6;

class Matcher {
 public:
  Matcher(const Analysis& analysis, const Frame& frame) : analysis_(analysis), frame_(frame) {}

  std::optional<Contraction> match() {
    return find_loop() && domain_is_plain() && find_accumulators() && find_operands() && find_epilogue()
               ? std::optional(found_)
               : std::nullopt;
  }

 private:
  bool find_loop() {
    const auto is_loop = [](const Node* each) { return each->kind == Kind::loop; };
    const auto at = std::ranges::find_if(frame_.work, is_loop);
    if (at == frame_.work.end()) {
      return false;
    }
    found_.loop = analysis_.flow.loop_at(**at);
    found_.prologue = setup_statements(frame_);
    found_.prologue.insert(found_.prologue.end(), frame_.work.begin(), at);
    found_.epilogue.assign(at + 1, frame_.work.end());
    const Loop& loop = *found_.loop;
    before_ = found_.prologue;
    before_.insert(before_.end(), loop.body.begin(), loop.body.end());
    if (!loop.rises_by_one() || !loop.first.uniform() || !loop.end.uniform() ||
        jumps_out(loop.node->children[3]) || analysis_.tree.live_after(loop.counter, *loop.node) ||
        analysis_.trips(loop).value_or(8) < 8) {
      return false;
    }
    found_.guards = {fact_text(loop.entry())};
    return true;
  }

  // A tile loads whole rows of its operands, so each row must be one that some thread of the original read.
  bool domain_is_plain() {
    const auto ties_batch = [&](const Polynomial& fact) {
      return fact.mentions(frame_.indices[2].marker) && !fact.with(frame_.indices[2].marker, 0).uniform();
    };
    if (frame_.indices.size() > 2 && std::ranges::any_of(frame_.facts, ties_batch)) {
      return false;
    }
    for (const Step& step : frame_.setup) {
      if (step.test.node == nullptr) {
        continue;
      }
      if (!analysis_.flow.meanings.contains(step.test) || !analysis_.accesses_in(*step.test.node).empty()) {
        return false;
      }
      for (const Polynomial& fact : analysis_.flow.meanings.at(step.test)) {
        if (std::ranges::count(frame_.facts, fact) == 0) {
          return false;
        }
        add_guards(found_.guards, fact.uniform() ? Guards{fact_text(fact)} : Guards{});
      }
    }
    return true;
  }

  bool find_accumulators() {
    const Loop& loop = *found_.loop;
    const Node& body = loop.node->children[3];
    found_.accumulators = cells_of(analysis_, loop, found_.guards);
    for (const Access* access : analysis_.accesses_in(body)) {
      const auto holds = [&](const Accumulator& each) {
        return each.cell->same_place(*access) && analysis_.tree.always_runs(*each.cell->node, body);
      };
      if (analysis_.is_written(access->array) && std::ranges::none_of(found_.accumulators, holds)) {
        return false;
      }
    }
    for (const int variable : assigned_in(body)) {
      const Nodes uses = find_all(
          body, [&](const Node& node) { return node.kind == Kind::name && node.variable == variable; });
      if (!declared_in(body).contains(variable)) {
        found_.accumulators.push_back({uses, nullptr, operation_of(analysis_, uses)});
      }
      changing_.insert(variable);
    }
    const auto scalar = [](const Accumulator& each) { return is_arithmetic(each.target()); };
    return !found_.accumulators.empty() && found_.accumulators.size() <= 2 &&
           std::ranges::all_of(found_.accumulators, scalar);
  }

  // Statements that are run again, or early, must give the same values wherever they run.
  bool repeatable(const Nodes& statements) const {
    return std::ranges::none_of(accesses_of(analysis_, statements),
                                [&](const Access* each) { return analysis_.is_written(each->array); });
  }

  Nodes inputs_of(Variables& wanted) const {
    Nodes inputs;
    for (const Node* each : std::views::reverse(before_)) {
      const bool is_counter = each->kind == Kind::variable && each->variable == found_.loop->counter;
      if (!is_counter && !slice({&each, 1}, wanted).empty()) {
        inputs.insert(inputs.begin(), each);
      }
    }
    return inputs;
  }

  // Empty if the value needs both indices, or changes with an accumulator.
  std::optional<Contraction::Operand> one_sided(const Node& node) const {
    Variables wanted = used_in(node);
    Contraction::Operand operand{.uses = {&node}, .inputs = inputs_of(wanted)};
    const bool first = wanted.contains(frame_.indices[0].variable);
    if ((first && wanted.contains(frame_.indices[1].variable)) || intersect(wanted, changing_) ||
        !repeatable(operand.inputs) || !repeatable({&node})) {
      return std::nullopt;
    }
    operand.side = first ? 0 : 1;
    return operand;
  }

  bool add_operands(const Node& node) {
    auto operand = node.kind > Kind::jump && is_arithmetic(node) ? one_sided(node) : std::nullopt;
    if (!operand) {
      const bool accumulates = std::ranges::any_of(found_.accumulators, [&](const Accumulator& each) {
        return std::ranges::count(each.uses, &node) > 0;
      });
      if (node.kind == Kind::name && !accumulates) {
        found_.combination_uses.insert(node.variable);
      }
      const bool loads = node.kind != Kind::parentheses && analysis_.flow.access_at(node) != nullptr;
      return accumulates || (!loads && std::ranges::all_of(node.children, [&](const Node& child) {
               return add_operands(child);
             }));
    }
    Accesses loads = accesses_of(analysis_, operand->inputs);
    const Accesses own = analysis_.accesses_in(node);
    loads.insert(loads.end(), own.begin(), own.end());
    if (loads.empty()) {
      found_.combination_uses.merge(used_in(node));
      return true;
    }
    for (Contraction::Operand& other : found_.operands) {
      if (same_expression(*other.uses[0], node)) {
        other.uses.push_back(&node);
        return true;
      }
    }
    const auto is_parameter = [&](const Node* use) {
      return analysis_.variable(use->variable).storage == Variable::Storage::parameter ||
             analysis_.tree.within(*use, *own[0]->node);
    };
    if (own.size() == 1 && analysis_.tree.always_runs(*own[0]->node, node) && is_arithmetic(*own[0]->node) &&
        std::ranges::all_of(find_all(node, Kind::name), is_parameter)) {
      operand->load = own[0]->node;
    }
    operand->contiguous_in_loop = std::ranges::any_of(loads, [&](const Access* each) {
      return is_contiguous(*each, found_.loop->marker) &&
             each->index.mentions(frame_.indices[operand->side].marker);
    });
    found_.operands.push_back(*operand);
    return analysis_.tree.always_runs(node, found_.loop->node->children[3]) || own.empty();
  }

  bool find_operands() {
    for (const Node* statement : found_.loop->body) {
      // A declaration that serves one side is computed with that side's operands.
      if (statement->kind == Kind::declaration && !intersect(declared_in(*statement), changing_) &&
          one_sided(*statement)) {
        continue;
      }
      found_.combination.push_back(statement);
      if (!add_operands(*statement)) {
        return false;
      }
    }
    Variables wanted = found_.combination_uses;
    std::ranges::for_each(found_.combination, [&](const Node* each) {
      std::ranges::for_each(declared_in(*each), [&](int variable) { wanted.erase(variable); });
    });
    const Nodes inputs = inputs_of(wanted);
    found_.combination_uses.merge(wanted);
    found_.combination.insert(found_.combination.begin(), inputs.begin(), inputs.end());
    const auto sides = std::ranges::count(found_.operands, 0, &Contraction::Operand::side);
    return accesses_of(analysis_, inputs).empty() && sides > 0 && sides < std::ssize(found_.operands) &&
           found_.operands.size() <= operand_limit;
  }

  bool find_epilogue() {
    Variables wanted;
    for (const Node* statement : found_.epilogue) {
      wanted.merge(used_in(*statement));
    }
    for (const Accumulator& accumulator : found_.accumulators) {
      accumulator.cell != nullptr ? wanted.merge(used_in(accumulator.target()))
                                  : void(wanted.erase(accumulator.target().variable));
    }
    const Nodes inputs = slice(found_.prologue, wanted);
    found_.epilogue.insert(found_.epilogue.begin(), inputs.begin(), inputs.end());
    return repeatable(inputs) && std::ranges::none_of(found_.accumulators, [&](const Accumulator& each) {
             return each.cell == nullptr && wanted.contains(each.target().variable);
           });
  }

  const Analysis& analysis_;
  const Frame& frame_;
  Contraction found_;
  // The prologue and the loop's body.
  Nodes before_;
  // The variables that the loop assigns to.
  Variables changing_;
};

}  // namespace

std::optional<Contraction> contraction_of(const Analysis& analysis, const Frame& frame) {
  const bool plain = frame.indices.size() >= 2 && !has_returns(frame) &&
                     analysis.separation.level != Separation::Level::none;
  return plain ? Matcher(analysis, frame).match() : std::nullopt;
}

}  // namespace kernhone::rewrites
