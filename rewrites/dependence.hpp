#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rewrites/analysis.hpp"

namespace kernhone::rewrites {

// The guards under which two accesses by one thread to one array never meet, in whichever iterations of
// `loop` they happen. With `same_iteration` false, they may meet within one iteration. Empty if they may meet
// anyway.
std::optional<Guards> never_meet(const Analysis& analysis, const Access& a, const Access& b, const Loop& loop,
                                 bool same_iteration);

// A variable or a place in memory that a loop keeps using.
struct Accumulator {
  // Every mention of it in the loop.
  Nodes uses;
  // Null for a variable.
  const Access* cell = nullptr;
  // "+", a function such as "fmaxf", or "<" or ">" for a least or greatest value that a comparison picks.
  // Empty if its updates cannot be regrouped.
  std::string operation;

  const Node& target() const { return *uses.front(); }
};

// An Accumulator's operation, from all its mentions in a loop.
std::string operation_of(const Analysis& analysis, const Nodes& uses);

// The places that the loop writes again and again and can keep in registers, if its arrays do not overlap.
// `guards` gains what keeps them apart from its other accesses to the same arrays.
std::vector<Accumulator> cells_of(const Analysis& analysis, const Loop& loop, Guards& guards);

// How a loop's iterations can run in any order.
struct Independence {
  std::vector<Accumulator> accumulators;
  // Whether it writes memory other than its accumulators.
  bool stores = false;
  // Whether it holds only if different arrays do not overlap.
  bool needs_separation = false;
  Guards guards;
};
std::optional<Independence> independence_of(const Analysis& analysis, const Loop& loop);

}  // namespace kernhone::rewrites
