#pragma once

#include "rewrites/flow.hpp"

namespace kernhone::rewrites {

// The thread indices, from a Flow in which none has a marker yet. No two share a threadIdx or a blockIdx.
std::vector<ThreadIndex> find_indices(const Body& body, const Flow& flow);

// `k++`, `k += s`, `k = k - s`: the variable, the amount (null for 1), and its sign.
struct Advance {
  int variable = -1;
  const Node* amount = nullptr;
  int sign = 1;
};
std::optional<Advance> advance_of(const Node& expression);

// What comparing two integers says, given what is known already. Empty if that is not a set of facts.
Facts comparison_facts(const std::string& op, const Polynomial& left, const Polynomial& right,
                       bool is_unsigned, const Facts& known);

}  // namespace kernhone::rewrites
