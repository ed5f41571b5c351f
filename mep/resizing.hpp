#pragma once

#include <optional>
#include <string>

#include "mep/launch_sketch.hpp"

namespace kernhone {

// A size is an integer argument that an axis of the grid follows, with a thread or a block for each element.
// The sketch is of a launch that lacks no number.
bool has_sizes(const Kernel& kernel, const LaunchSketch& sketch);

// With its sizes times `factor`, and the grid that follows them. Nothing if one would be out of its range.
std::optional<LaunchSketch> resized(const Kernel& kernel, const LaunchSketch& sketch, double factor);

// Why its sizes may not be made larger, or "".
std::string obstacle_to_growth(const Kernel& kernel, const LaunchSketch& sketch);

// With the numbers that it lacks worked out from those of another launch of the kernel, which lacks none.
LaunchSketch filled_from(const Kernel& kernel, const LaunchSketch& sketch, const LaunchSketch& donor);

// The same launch in blocks of another shape.
LaunchSketch with_block(const Kernel& kernel, const LaunchSketch& sketch, const Dim3& block);

// The numbers of `after` that `before` lacks or has otherwise: "n=256, grid=2x1x1".
std::string changed_numbers(const LaunchSketch& before, const LaunchSketch& after);

}  // namespace kernhone
