#pragma once

#include "runner/cases.hpp"

namespace kernhone {

// Replays the original on every real workload, and finds out whether a wrong variant could be told from it.
// Leaves Baseline's time, registers and counts to the caller.
Baseline study_original(Supervised& device, const Job& job, Snapshots& snapshots, Cases& cases);

}  // namespace kernhone
