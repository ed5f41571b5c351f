#pragma once

#include "agent/run.hpp"

namespace kernhone {

// Takes a run from wherever it stands to its patches. Throws Waiting if it needs replies or a device first.
void optimize(Run& run);

}  // namespace kernhone
