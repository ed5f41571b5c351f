#pragma once

#include <deque>

#include "agent/search.hpp"

namespace kernhone {

// Asks the model for candidates for all these kernels at once, judges them, and sends those that failed back
// with a diagnosis. Throws Waiting if replies are not there yet.
void model_round(Run& run, std::deque<Search>& searches, int round);

}  // namespace kernhone
