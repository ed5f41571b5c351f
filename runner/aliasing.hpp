#pragma once

#include <optional>
#include <string>

#include "replay/plan.hpp"
#include "runner/cases.hpp"

namespace kernhone {

// A `__restrict__` that the original lacks, and that the case's arguments make untrue. It may run the
// launches again, on the case's arena.
std::optional<std::string> false_restriction(Device& device, const Case& each, const Kernel& kernel,
                                             const Variant& variant, const Plan::Ready& ready,
                                             const Restrictions& restrictions);

}  // namespace kernhone
