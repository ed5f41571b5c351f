#pragma once

#include <optional>
#include <string>

#include "kernel/mep.hpp"

namespace kernhone {

// Names the first index, offset or size that does not fit what it refers to. Those who use an Mep rely on
// there being none.
std::optional<std::string> flaw_of(const Mep& mep);

}  // namespace kernhone
