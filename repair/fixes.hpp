#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kernel/kernel.hpp"
#include "kernel/trial.hpp"

namespace kernhone {

// The variant with every slip mended that needs no model, or nothing if there is none. The result must be
// judged like any other. Each fix applies only once, so fixing again and again comes to an end.
std::optional<std::string> mechanical_fix(const Kernel& kernel, std::string_view variant, const Trial& trial);

}  // namespace kernhone
