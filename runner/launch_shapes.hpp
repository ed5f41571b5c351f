#pragma once

#include <optional>

#include "kernel/kernel.hpp"
#include "kernel/workload.hpp"

namespace kernhone {

// An axis of the real launch that is within 2 of a size, as with a block for each row, keeps that distance
// from the new size.
Workload with_fitted_launch(const Kernel& kernel, const Workload& real, Workload resized);

// An axis of the grid that equalled an integer which has been lowered is lowered with it. A kernel may have
// no test for the blocks beyond, which would then race with the others.
Workload with_no_spare_blocks(const Kernel& kernel, const Workload& before, Workload changed);

// Empty unless the kernel is written for blocks of any size.
std::optional<Workload> with_half_a_block(const Kernel& kernel, Workload workload);

}  // namespace kernhone
