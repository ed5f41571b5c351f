#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernel/kernel.hpp"
#include "rewrites/polynomial.hpp"
#include "rewrites/syntax.hpp"

namespace kernhone::rewrites {

// A variable that numbers the threads along one axis: `blockIdx.x * blockDim.x + threadIdx.x + first`,
// or one of the two indices alone.
struct ThreadIndex {
  const Node* definition = nullptr;
  int variable = -1;
  std::string marker;
  char axis = 'x';
  bool uses_thread = false;
  bool uses_block = false;
  Polynomial first;
  // What blockIdx is multiplied by, and how many values the index takes.
  Polynomial block_size;
  Polynomial count;
};

struct Loop {
  const Node* node = nullptr;
  // The counter's value, or else a name for the iteration.
  std::string marker;
  // Without the statement that steps a `while` loop.
  Nodes body;
  // What holds where the loop starts.
  Facts facts;

  // The rest is set only if a counter moves by a fixed step towards a fixed bound.
  int counter = -1;
  Polynomial first;
  Polynomial step;
  // The nearest value that the condition refuses.
  Polynomial end;
  // `start` is null if the loop's own header does not set the counter.
  const Node* start = nullptr;
  const Node* limit = nullptr;
  const Node* advance = nullptr;

  bool counted() const { return counter >= 0; }
  bool rises_by_one() const { return counted() && step == 1 && start != nullptr; }
  // It runs at least once if this is not negative.
  Polynomial entry() const { return (end - first) * step.sign() - 1; }
};

// A place where memory other than the thread's own variables is read or written.
struct Access {
  const Node* node = nullptr;
  // "a", "mesh.cells", or "" if the pointer is not known.
  std::string array;
  int variable = -1;
  // In scalars where arrays are nested, and in units of what the pointer points to.
  Polynomial index;
  Polynomial element;
  std::string field;
  bool reads = false;
  bool writes = false;
  bool atomic = false;
  Facts facts;

  bool same_place(const Access& other) const {
    return array == other.array && index == other.index && field == other.field;
  }
};
using Accesses = std::vector<const Access*>;

// What a kernel computes, as far as integers and addresses go.
struct Flow {
  std::vector<ThreadIndex> indices;
  // Outer ones first.
  std::vector<Loop> loops;
  // In the order in which they happen.
  std::vector<Access> accesses;
  // Of integer expressions, and of the variables that declarations define.
  std::map<const Node*, Polynomial> values;
  // For the tests that say neither more nor less than some facts.
  std::map<Test, Facts> meanings;
  // What an atom such as "(i / n)" or "min(i, n)" was made of.
  struct Operation {
    Polynomial left;
    Polynomial right;
    // "/", "%", "min" or "max".
    std::string op;
  };
  std::map<std::string, Operation> operations;
  // The most that calls and unknown code do. Beyond `none`, `accesses` is not the whole story.
  Node::Effect effect = Node::Effect::none;
  // Whether it has barriers or shuffles, which `effect` leaves out as they touch no memory.
  bool cooperates = false;

  const Loop* loop_at(const Node& node) const;
  const Access* access_at(const Node& node) const;
};

// The marker of threadIdx or blockIdx along an axis.
std::string position_marker(bool block, char axis);

Flow trace(const Kernel& kernel);

}  // namespace kernhone::rewrites
