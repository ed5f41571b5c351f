#pragma once

#include "runner/judge.hpp"

namespace kernhone {

// Answers Question::Kind::observe, inside a worker process. On a GPU, a question that is not timed launches
// the code once and no other kernel, for a profiler to watch.
Reading observe(const Court& court, const Question& question);

}  // namespace kernhone
