#pragma once

#include <optional>
#include <string>

#include "devices/backends.hpp"

namespace kernhone::emulator {

// Why there is no clang++ that will do, or nothing.
std::optional<std::string> compiler_obstacle();

// The Binary's image is a shared object for this machine.
Binary compile(const Program& program, const DeviceInfo& device, Compiler compiler);

}  // namespace kernhone::emulator
