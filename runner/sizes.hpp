#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernel/kernel.hpp"
#include "replay/lanes.hpp"

namespace kernhone {

// A number among a launch's arguments; Lane::path is its whole name.
std::vector<Lane> scalars_of(const Kernel& kernel, const Workload& workload);

// Nothing says which integers are sizes, so every one from 8 up is taken for one. A wrong guess costs
// little: the original is run on the result, and it alone says what is right.
std::vector<Lane> sizes_of(const Kernel& kernel, const Workload& workload);

// `just_over` is one more than a power of two, so that the last tile of any loop holds one element.
enum class Rounding { round, odd, just_over };

// Sizes and grid times `factor`. Sizes that were equal stay equal, and the others keep their order.
Workload scaled(const Kernel& kernel, Workload workload, double factor, Rounding rounding);

// Each size becomes a small odd multiple of `unit`, a power of two, or of its own power of two if that is
// less. The grid shrinks with them.
Workload odd_multiples(const Kernel& kernel, Workload workload, std::int64_t unit);

// The same for each size on its own, with the others and the grid as they are.
std::vector<Workload> each_an_odd_multiple(const Kernel& kernel, const Workload& workload, std::int64_t unit);

// Makes equal sizes differ, by `step` for each one: a positive step leaves the first of them the largest.
Workload made_unequal(const Kernel& kernel, Workload workload, std::int64_t step);

// Gives each allocation whose count was a product of sizes in `base` the same product in `resized`.
// Returns which allocations that was true of.
std::vector<bool> refit(const Kernel& kernel, const Workload& base, Workload& resized);

void set_size(const Types& types, Allocation& allocation, std::size_t size);

// Whether the source has a constant that equals a size, and so may lay out its arrays for no more than that.
bool has_fixed_capacity(const Kernel& kernel, const Workload& workload);

// The numbers in which the two differ: "rows=311, cols=197, grid=2x1x1".
std::string changes_text(const Kernel& kernel, const Workload& base, const Workload& changed);

}  // namespace kernhone
