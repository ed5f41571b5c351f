#pragma once

#include "agent/run.hpp"

namespace kernhone {

// Takes a run from wherever it stands to its patches. Throws Waiting if it needs replies or a device first.
// If it `adds_device`, what the finished run found stays in the patches, for the device that it was found on.
void optimize(Run& run, bool adds_device = false);

}  // namespace kernhone
