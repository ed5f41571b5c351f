#pragma once

#include <string>
#include <string_view>

#include "devices/device.hpp"
#include "kernel/program.hpp"

namespace kernhone::emulator {

// CUDA source, to follow the Program's own, that points to its entries and globals.
std::string roots_of(const Program& program);

// From the GPU code of a Program and its roots to host code with an Image, both as LLVM's text.
// The host code is the result's `image`. What no entry reaches is left out, and may need a GPU.
Binary translate(std::string_view gpu_code, const Program& program, int warp_size);

// The log of a Binary that is unsupported.
std::string needs_gpu(std::string_view place, std::string_view what);

}  // namespace kernhone::emulator
