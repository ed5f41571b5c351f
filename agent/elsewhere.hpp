#pragma once

#include "agent/run.hpp"
#include "patch/message.hpp"

namespace kernhone {

// Keeps what a finished run found, so that the search on its next device adds to it. That device must be
// chosen already. Throws InputError unless a patch can tell the two apart.
void keep_results(Run& run, const RunState& finished);

// What won on the devices that the run has left, as far as a patch can be kept to each.
std::vector<Winner> winners_elsewhere(const Run& run, const KernelState& kernel);

}  // namespace kernhone
