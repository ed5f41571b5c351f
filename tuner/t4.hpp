#pragma once

#include <span>
#include <string>

#include "kernel/trial.hpp"

namespace kernhone {

// The trials as JSON in T4, the format in which autotuners exchange results.
std::string t4_json(std::span<const Trial> trials, const DeviceInfo& device);

}  // namespace kernhone
