#pragma once

#include <map>
#include <string_view>

#include "devices/device.hpp"

namespace kernhone {

// By symbol, from the compiler's own report in an AMD code object, or in a bundle that holds one. Registers
// are vector registers, and shared memory is LDS.
std::map<std::string, Resources> kernels_in_code_object(std::string_view image);

}  // namespace kernhone
