#pragma once

#include <deque>

#include "agent/search.hpp"

namespace kernhone {

// Takes each kernel through the model's rounds, at its own pace: the device works on whatever has been
// answered while other requests are under way. Throws Waiting if replies have yet to be written.
// `gained` is the share of the kernel time that patches of the run's other kernels save.
void model_rounds(Run& run, std::deque<Search>& searches, double gained = 0);

}  // namespace kernhone
