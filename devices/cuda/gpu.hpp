#pragma once

#include "devices/device.hpp"

namespace kernhone {

// The first visible NVIDIA GPU. Throws Error if there is none.
std::unique_ptr<Device> open_gpu();

}  // namespace kernhone
