#pragma once

#include <optional>

#include "runner/judge.hpp"

namespace kernhone {

// The original's accesses, over all workloads, that the emulator can run whole in a few seconds.
constexpr double full_size_accesses = 7e7;

// Checks a variant on the whole of a workload that the emulator's cases cut down, and its estimate does not.
// Nothing if the results cannot be compared within `budget`, which is in accesses and is drawn on.
// `small` is the variant's run on the case that was cut down. Throws Rejection.
std::optional<Comparison> check_full_size(const Court& court, std::size_t workload, const Plan& plan,
                                          const Module& module, const Execution& small, double& budget);

}  // namespace kernhone
