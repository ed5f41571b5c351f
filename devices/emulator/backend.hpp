#pragma once

#include "devices/backends.hpp"

namespace kernhone {

// Runs CUDA source on the CPU, sees every access, and estimates what a GPU would take.
Backend emulator_backend();

}  // namespace kernhone
