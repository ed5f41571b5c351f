#pragma once

#include <vector>

#include "kernel/program.hpp"

namespace kernhone {

// The original twice over. With the original's launch, each runs a scattered half of the blocks, so running
// one after the other sets an order that a device would hardly choose. None if a macro hides the kernel's
// body.
std::vector<Program> halves_of(const Kernel& kernel, const Instance& instance);

}  // namespace kernhone
