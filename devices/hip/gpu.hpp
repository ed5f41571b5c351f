#pragma once

#include "devices/device.hpp"

namespace kernhone {

// The first AMD GPU that the process can see.
std::unique_ptr<Device> open_amd_gpu();

}  // namespace kernhone
