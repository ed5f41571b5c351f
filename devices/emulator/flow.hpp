#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "devices/emulator/ir.hpp"

namespace kernhone::emulator {

struct Loop {
  // Labels, the header's among them.
  std::set<int> blocks;
  std::vector<int> latches;
  bool innermost = true;
  // The header's phis that grow by the same amount in each iteration.
  std::vector<const ir::Instruction*> counters;
  // The comparisons of a counter with a bound that can end it. With none, it cannot be fast-forwarded.
  std::vector<const ir::Instruction*> tests;
  bool tests_at_end = true;
  // Whether anything else can end it.
  bool may_break = false;
};

// How control and values move through one function, which must outlive it.
class Flow {
 public:
  explicit Flow(const ir::Function& function);

  const ir::Function& function() const { return function_; }
  // Each block after those that lead to it, back edges aside, and the blocks of a loop together.
  const std::vector<const ir::Block*>& order() const { return order_; }
  // By the header's label.
  const std::map<int, Loop>& loops() const { return loops_; }
  // Null for a parameter or a constant.
  const ir::Instruction* definition(const ir::Operand& operand) const;
  bool is_used(const ir::Instruction& instruction) const { return used_.contains(instruction.id); }

 private:
  void visit(int label, std::map<int, bool>& finished);
  void fill(int header, Loop& loop);
  void find_counters(int header, Loop& loop) const;
  void find_tests(const ir::Operand& condition, int label, Loop& loop) const;
  bool is_invariant(const ir::Operand& value, const Loop& loop) const;
  bool steps_from(const ir::Operand& value, const ir::Instruction& phi, const Loop& loop) const;
  bool is_linear(const ir::Operand& value, const Loop& loop) const;

  const ir::Function& function_;
  std::unordered_map<int, const ir::Block*> blocks_;
  std::unordered_map<int, std::vector<int>> predecessors_;
  std::unordered_map<int, std::pair<const ir::Instruction*, int>> definitions_;
  std::set<int> used_;
  std::vector<const ir::Block*> order_;
  std::map<int, Loop> loops_;
};

}  // namespace kernhone::emulator
