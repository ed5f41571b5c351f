#pragma once

#include "devices/backends.hpp"

namespace kernhone {

// Neither needs a GPU. `target` is as in "gfx90a". Empty if that compiler is not installed.
std::optional<Binary> compile_with_hiprtc(const Program& program, const std::string& target);
std::optional<Binary> compile_with_hipcc(const Program& program, const std::string& target);

// The project's flags, as both take them.
std::vector<std::string> hip_options(const Flags& flags);

}  // namespace kernhone
