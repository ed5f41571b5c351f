#pragma once

#include <optional>

#include "kernel/variant.hpp"
#include "rewrites/frame.hpp"

// The rewrites. Each has a file of its own, which starts with its preconditions, and a row in rewrites.cpp.
// They may throw Unprintable.
namespace kernhone::rewrites {

using Offer = std::optional<Proposal>;

Offer tile_contraction(const Analysis& analysis, const Frame& frame);
Offer tile_regrouped_contraction(const Analysis& analysis, const Frame& frame);
Offer share_loops(const Analysis& analysis, const Frame& frame);
Offer privatise_atomics(const Analysis& analysis, const Frame& frame);
Offer carry_recurrence(const Analysis& analysis, const Frame& frame);
Offer coarsen(const Analysis& analysis, const Frame& frame);
Offer vectorise(const Analysis& analysis, const Frame& frame);
Offer reshape(const Analysis& analysis, const Frame& frame);

// These two keep the launch, so they serve kernels that have no frame.
Offer polish(const Analysis& analysis);
Offer pad_shared_arrays(const Analysis& analysis);

// The edits of the body's text that add `extra` to the rows which `pad_shared_arrays` lengthens.
std::vector<Edit> padding_edits(const Analysis& analysis, const std::string& extra);

}  // namespace kernhone::rewrites
