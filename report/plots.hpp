#pragma once

#include <string>

#include "record/state.hpp"

// Each is a <figure> with an SVG, or "" if there is nothing to draw.
namespace kernhone {

// The speedup of every trial, in the order of their attempts, and the best so far among those that held up.
std::string search_plot(const std::vector<Attempt>& attempts);

// The original and the winner under the device's roofs. Both are credited with the original's work.
// `patched_seconds` is 0 if there is no winner.
std::string roofline_plot(const Bottleneck& original, double original_seconds, double patched_seconds);

}  // namespace kernhone
