#pragma once

#include <optional>

#include "kernel/program.hpp"
#include "replay/arena.hpp"

namespace kernhone {

// The original with every float made a double, which shows how large its own rounding error is. Nothing if
// it has no floats, or they are packed among other things or taken apart as bits.
std::optional<Program> widened_program(const Kernel& kernel, const Instance& instance);

// The same launch for that program, where an allocation of floats has twice the size.
Workload widened(const Instance& instance, Workload workload);
Bytes widened(const Types& types, const Allocation& allocation, Bytes bytes);
Launch widened_launch(const Instance& instance, const Module& module, const Arena& arena, Geometry geometry);

}  // namespace kernhone
