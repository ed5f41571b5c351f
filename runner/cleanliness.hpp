#pragma once

#include <optional>
#include <string>

#include "replay/plan.hpp"
#include "runner/cases.hpp"

namespace kernhone {

// The message of the first of a variant's findings that none of the original's excuses.
std::optional<std::string> new_finding(std::span<const Finding> found, std::span<const Finding> originals);

// Says what the emulator's search showed, and where a finding that was excused could hide a new fault.
void tell_findings(std::span<const Finding> excused, Evidence& evidence);

// From an inspected run: a plain store where the original writes nothing, or an access outside what a
// `disjoint` guard covers.
std::optional<std::string> stray_access(const Case& each, const Kernel& kernel, const Plan& plan,
                                        const Execution& run);

// A sentence for each output whose overlap with other buffers no guard rules out.
std::vector<std::string> overlap_assumptions(const Case& each, const Plan& plan);

}  // namespace kernhone
