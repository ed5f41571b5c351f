#pragma once

#include "runner/stopwatch.hpp"

namespace kernhone {

// Steps 2, 3, 5 and 6 of the check, inside a worker process.
Trial judge(Supervised& device, const Job& job, Cases& cases, Stopwatch& stopwatch, const Question& question);

// Only runs the code, on allocations with no red zones, for a sanitizer to watch. A Depth::quick question
// gets the smaller probes alone.
void exercise(Supervised& device, const Job& job, Snapshots& snapshots, Cases& cases,
              const Question& question);

}  // namespace kernhone
