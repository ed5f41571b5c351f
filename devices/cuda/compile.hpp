#pragma once

#include "devices/backends.hpp"
#include "kernel/toolkit.hpp"

namespace kernhone {

// Among a Program's options, it allows instructions that later GPUs lack, as sm_90a does.
inline constexpr std::string_view this_gpu_only = "--this-gpu-only";

// Empty if the toolkit has no NVRTC.
std::optional<Binary> compile_with_nvrtc(const Toolkit& toolkit, const Program& program, int arch);

Binary compile_with_nvcc(const Toolkit& toolkit, const Program& program, int arch);

// What NVRTC and nvcc both take.
std::vector<std::string> compiler_options(const Flags& flags, int arch);

}  // namespace kernhone
