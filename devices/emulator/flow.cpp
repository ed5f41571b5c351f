#include "devices/emulator/flow.hpp"

#include <algorithm>

namespace kernhone::emulator {
namespace {

constexpr std::size_t max_tests = 32;

bool adds(const ir::Instruction& instruction) {
  return instruction.opcode == "add" || instruction.opcode == "getelementptr" ||
         (instruction.opcode == "or" && instruction.has("disjoint"));
}

bool is_scalar(const std::string& type) {
  return type == "ptr" || type == "i64" || type == "i32" || type == "i16" || type == "i8";
}

}  // namespace

Flow::Flow(const ir::Function& function) : function_(function) {
  for (const ir::Block& block : function.blocks) {
    blocks_[block.label] = &block;
    for (const ir::Instruction& instruction : block.instructions) {
      definitions_[instruction.id] = {&instruction, block.label};
      for (const ir::Operand& operand : instruction.operands) {
        used_.insert(operand.id);
      }
    }
  }
  definitions_.erase(-1);
  std::map<int, bool> finished;
  visit(function.blocks[0].label, finished);
  std::ranges::reverse(order_);
  for (auto& [header, loop] : loops_) {
    fill(header, loop);
  }

  // A block sorts by the positions of the headers around it, the outermost first, and then by its own.
  std::unordered_map<int, std::vector<std::size_t>> keys;
  for (std::size_t i = 0; i < order_.size(); ++i) {
    const auto loop = loops_.find(order_[i]->label);
    for (const int label : loop == loops_.end() ? std::set<int>{order_[i]->label} : loop->second.blocks) {
      keys[label].push_back(i);
    }
  }
  std::ranges::sort(order_,
                    [&](const ir::Block* a, const ir::Block* b) { return keys[a->label] < keys[b->label]; });
}

const ir::Instruction* Flow::definition(const ir::Operand& operand) const {
  const auto found = definitions_.find(operand.id);
  return found == definitions_.end() ? nullptr : found->second.first;
}

void Flow::visit(int label, std::map<int, bool>& finished) {
  finished[label] = false;
  for (const int next : blocks_[label]->instructions.back().labels) {
    predecessors_[next].push_back(label);
    if (!finished.contains(next)) {
      visit(next, finished);
    } else if (!finished[next]) {
      loops_[next].latches.push_back(label);
    }
  }
  finished[label] = true;
  order_.push_back(blocks_[label]);
}

void Flow::fill(int header, Loop& loop) {
  loop.blocks = {header};
  for (std::vector<int> open = loop.latches; !open.empty();) {
    const int label = open.back();
    open.pop_back();
    if (loop.blocks.insert(label).second) {
      loop.innermost = loop.innermost && !loops_.contains(label);
      open.insert(open.end(), predecessors_[label].begin(), predecessors_[label].end());
    }
  }
  // A jump into the middle of the loop leads the search back to the function's start.
  if (loop.blocks.contains(function_.blocks[0].label)) {
    loop.blocks = {header};
    return;
  }
  find_counters(header, loop);
  for (const int label : loop.blocks) {
    const ir::Instruction& branch = blocks_[label]->instructions.back();
    const bool leaves = std::ranges::any_of(branch.labels, [&](int next) {
      return !loop.blocks.contains(next) && blocks_[next]->instructions.back().opcode != "unreachable";
    });
    if (leaves) {
      find_tests(branch.operands[0], label, loop);
    }
  }
  if (loop.counters.empty() || loop.tests.size() > max_tests) {
    loop.tests.clear();
  }
}

void Flow::find_counters(int header, Loop& loop) const {
  for (const ir::Instruction& phi : blocks_.at(header)->instructions) {
    if (phi.opcode != "phi" || !is_scalar(phi.operands[0].type)) {
      continue;
    }
    bool counts = true;
    for (std::size_t i = 0; i < phi.labels.size(); ++i) {
      counts = counts && (!loop.blocks.contains(phi.labels[i]) || steps_from(phi.operands[i], phi, loop));
    }
    if (counts) {
      loop.counters.push_back(&phi);
    }
  }
}

void Flow::find_tests(const ir::Operand& condition, int label, Loop& loop) const {
  if (is_invariant(condition, loop)) {
    return;
  }
  const ir::Instruction& test = *definition(condition);
  if (test.opcode == "icmp" && is_scalar(test.operands[0].type) && is_linear(test.operands[0], loop) &&
      is_linear(test.operands[1], loop)) {
    loop.tests.push_back(&test);
    loop.tests_at_end = loop.tests_at_end && std::ranges::count(loop.latches, label) > 0;
  } else if ((test.opcode == "and" || test.opcode == "or" || test.opcode == "select") &&
             condition.type == "i1") {
    for (const ir::Operand& part : test.operands) {
      find_tests(part, label, loop);
    }
  } else {
    loop.may_break = true;
  }
}

bool Flow::is_invariant(const ir::Operand& value, const Loop& loop) const {
  const auto found = definitions_.find(value.id);
  if (found == definitions_.end() || !loop.blocks.contains(found->second.second)) {
    return true;
  }
  // A bound in memory is loaded again in each iteration if a store might change it. None ever does.
  const ir::Instruction& made = *found->second.first;
  const bool reloads = made.opcode == "load" && !made.has("volatile") && !made.has("atomic");
  return (reloads || adds(made) || made.opcode == "sext" || made.opcode == "zext" || made.opcode == "mul") &&
         std::ranges::all_of(made.operands,
                             [&](const ir::Operand& part) { return is_invariant(part, loop); });
}

bool Flow::steps_from(const ir::Operand& value, const ir::Instruction& phi, const Loop& loop) const {
  const ir::Instruction* step = definition(value);
  if (step == nullptr || step == &phi || !(adds(*step) || step->opcode == "sub")) {
    return step == &phi;
  }
  const auto varies = [&](const ir::Operand& part) { return !is_invariant(part, loop); };
  const auto varying = std::ranges::find_if(step->operands, varies);
  const bool subtracted = step->opcode == "sub" && varying != step->operands.begin();
  return std::ranges::count_if(step->operands, varies) == 1 && !subtracted && steps_from(*varying, phi, loop);
}

bool Flow::is_linear(const ir::Operand& value, const Loop& loop) const {
  const ir::Instruction* made = definition(value);
  if (is_invariant(value, loop) || std::ranges::count(loop.counters, made) > 0) {
    return true;
  }
  const bool scales = (made->opcode == "mul" || made->opcode == "shl") &&
                      (is_invariant(made->operands[1], loop) ||
                       (made->opcode == "mul" && is_invariant(made->operands[0], loop)));
  const bool resizes = made->opcode == "sext" || made->opcode == "zext" || made->opcode == "trunc";
  return (adds(*made) || made->opcode == "sub" || scales || resizes) &&
         std::ranges::all_of(made->operands, [&](const ir::Operand& part) { return is_linear(part, loop); });
}

}  // namespace kernhone::emulator
