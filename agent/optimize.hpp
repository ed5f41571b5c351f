#pragma once

#include "agent/run.hpp"

namespace kernhone {

struct Intent {
  // What the finished run found stays in the patches, for the device that it was found on.
  bool adds_device = false;
  // It stops once there is a plan, and asks no model.
  bool is_dry = false;
};

// Takes a run from wherever it stands to its patches. Throws Waiting if it needs replies, a device or more
// time first.
void optimize(Run& run, const Intent& intent = {});

}  // namespace kernhone
