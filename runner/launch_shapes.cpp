#include "runner/launch_shapes.hpp"

#include <algorithm>
#include <bit>

#include "kernel/tokens.hpp"
#include "runner/sizes.hpp"

namespace kernhone {
namespace {

constexpr std::array axes = {&Dim3::x, &Dim3::y, &Dim3::z};
// A boundary layer on each side.
constexpr std::int64_t largest_distance = 2;
constexpr std::uint64_t widest_warp = 64;

// A kernel that never asks for the size of its block, or that spells it out, may well need just that size.
// A constant at the launch site settles nothing: an option may replace it, and a maintainer may edit it.
bool block_may_vary(const Kernel& kernel, const Workload& workload, std::uint32_t extent) {
  const std::vector<Token> tokens = tokenize(kernel.source);
  const auto has = [&](std::string_view word) { return std::ranges::count(tokens, word, &Token::text) > 0; };
  const bool is_spelt_out =
      has(std::to_string(extent)) ||
      std::ranges::any_of(kernel.instances.at(workload.instance).constants,
                          [&](const auto& constant) { return constant.second == extent; });
  return (has("blockDim") || has("hipBlockDim_x") || has("get_local_size") || has("get_global_id")) &&
         !is_spelt_out && !workload.geometry.cooperative;
}

}  // namespace

Workload with_fitted_launch(const Kernel& kernel, const Workload& real, Workload resized) {
  const std::vector<Lane> sizes = sizes_of(kernel, real);
  const auto follow = [&](std::uint32_t extent) -> std::optional<std::uint32_t> {
    const auto distance = [&](const Lane& size) { return extent - load_integer(real.arguments, size); };
    const auto nearest =
        std::ranges::min_element(sizes, {}, [&](const Lane& size) { return std::abs(distance(size)); });
    if (nearest == sizes.end() || std::abs(distance(*nearest)) > largest_distance) {
      return std::nullopt;
    }
    return std::max<std::int64_t>(load_integer(resized.arguments, *nearest) + distance(*nearest), 1);
  };
  for (const auto axis : axes) {
    auto& [grid, block, shared, cooperative] = resized.geometry;
    grid.*axis = follow(real.geometry.grid.*axis).value_or(grid.*axis);
    // A tree of sums may need a power of two.
    if (const auto extent = follow(block.*axis);
        extent && *extent < block.*axis &&
        (std::has_single_bit(*extent) || !std::has_single_bit(block.*axis)) &&
        block_may_vary(kernel, real, block.*axis)) {
      block.*axis = *extent;
    }
  }
  return resized;
}

Workload with_no_spare_blocks(const Kernel& kernel, const Workload& before, Workload changed) {
  for (const Lane& lane : scalars_of(kernel, before)) {
    const std::int64_t value = is_integer(lane.kind) ? load_integer(before.arguments, lane) : 0;
    for (const auto axis : axes) {
      if (value > 1 && before.geometry.grid.*axis == value) {
        changed.geometry.grid.*axis =
            std::clamp<std::int64_t>(load_integer(changed.arguments, lane), 1, changed.geometry.grid.*axis);
      }
    }
  }
  return changed;
}

std::optional<Workload> with_half_a_block(const Kernel& kernel, Workload workload) {
  Dim3& block = workload.geometry.block;
  // Threads that share a tile may need it to be square.
  if (block.volume() % (2 * widest_warp) != 0 || (block.volume() != block.x && kernel.features.barriers)) {
    return std::nullopt;
  }
  std::uint32_t& extent = block.z > 1 ? block.z : block.y > 1 ? block.y : block.x;
  if (extent % 2 != 0 || !block_may_vary(kernel, workload, extent)) {
    return std::nullopt;
  }
  extent /= 2;
  return workload;
}

}  // namespace kernhone
