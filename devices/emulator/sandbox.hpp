#pragma once

#include <string>
#include <vector>

#include "devices/backends.hpp"

namespace kernhone::emulator {

// Backend::confine. The process must have one thread; those that it starts later are confined too.
std::vector<std::string> confine(const DeviceOptions& options);

// Ends the process once it has more than this in use. `confine` calls it.
void cap_memory(std::size_t bytes);

}  // namespace kernhone::emulator
