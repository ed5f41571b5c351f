#pragma once

#include <optional>
#include <string>

#include "replay/plan.hpp"
#include "runner/cases.hpp"

namespace kernhone {

// From what a device that observes saw of a variant's run: a finding that the original lacks, a store where
// the original makes none, or an access outside what a `disjoint` guard covers.
std::optional<std::string> uncleanness(const Case& each, const Variant& variant, const Plan& plan,
                                       const Execution& run, const std::vector<Finding>& allowed);

// A sentence for each output whose overlap with other buffers no guard rules out.
std::vector<std::string> overlap_assumptions(const Case& each, const Plan& plan);

}  // namespace kernhone
