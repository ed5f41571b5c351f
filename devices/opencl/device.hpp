#pragma once

#include "devices/device.hpp"

namespace kernhone {

// The chosen_opencl_device().
std::unique_ptr<Device> open_opencl_device();

}  // namespace kernhone
