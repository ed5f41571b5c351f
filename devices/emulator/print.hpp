#pragma once

#include <string>

namespace kernhone::emulator {

// What a kernel's printf prints. The arguments lie one after another, each aligned to its size.
std::string device_format(const char* format, const char* arguments);

}  // namespace kernhone::emulator
