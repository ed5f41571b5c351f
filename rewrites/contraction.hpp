#pragma once

#include <array>
#include <optional>
#include <vector>

#include "rewrites/dependence.hpp"
#include "rewrites/frame.hpp"

namespace kernhone::rewrites {

// Work of the form `for k: result(i, j) = f(result(i, j), a(i, k), b(j, k))`, for any f, with any code before
// and after. A third index counts batches.
struct Contraction {
  // A value that the loop reads and that does not depend on the other side's index.
  struct Operand {
    // Its mentions, which are all alike.
    Nodes uses;
    // An index into Frame::indices: 0 or 1.
    std::size_t side = 0;
    // What it needs computed first.
    Nodes inputs;
    // Its only load, if the rest of it is the same in all threads: the `a[i][k]` of `alpha * a[i][k]`.
    const Node* load = nullptr;
    bool contiguous_in_loop = false;
  };

  const Loop* loop = nullptr;
  std::vector<Accumulator> accumulators;
  std::vector<Operand> operands;
  // The setup's statements, then the work's up to the loop.
  Nodes prologue;
  // The loop's statements that combine both sides, and what they need computed that is not an operand.
  Nodes combination;
  Variables combination_uses;
  // The statements after the loop, led by those of the prologue that they need again.
  Nodes epilogue;
  Guards guards;
};

std::optional<Contraction> contraction_of(const Analysis& analysis, const Frame& frame);

}  // namespace kernhone::rewrites
