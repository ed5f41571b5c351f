#include "runner/sizes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <optional>

#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::int64_t smallest_size = 8;
// A size above it has a whole turn of a warp's loop before its tail.
constexpr std::int64_t warp = 32;

// As many factors of two as the size had, if it is large enough to keep them, so that guards still hold.
std::int64_t rounded(std::int64_t size, double wanted, Rounding rounding) {
  const auto near = std::max<std::int64_t>(std::llround(wanted), 2);
  if (rounding == Rounding::odd) {
    return near | 1;
  }
  const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(near)));
  if (rounding == Rounding::just_over) {
    return power + 1;
  }
  const auto step = std::min(size & -size, power);
  return near / step * step;
}

// The least odd multiple above `above`, or else the greatest that is no more than the size.
std::int64_t odd_multiple(std::int64_t size, std::int64_t unit, std::int64_t above) {
  unit = std::min(unit, size & -size);
  return unit * std::min((above / unit + 1) | 1, (size / unit - 1) | 1);
}

void scale_grid(Dim3& grid, double growth) {
  for (std::uint32_t* axis : {&grid.x, &grid.y, &grid.z}) {
    if (*axis > 1 || axis == &grid.x) {
      *axis = static_cast<std::uint32_t>(std::ceil(*axis * growth));
    }
  }
}

bool is_stride(const Lane& lane) {
  const std::string name = lane.path.substr(lane.path.find_last_of('.') + 1);
  return name.starts_with("ld") || contains(name, "stride") || contains(name, "pitch");
}

// `count` as a product of up to `depth` of the old sizes, worked out again with the new ones.
std::optional<std::size_t> same_product(std::size_t count, const std::map<std::size_t, std::size_t>& sizes,
                                        int depth) {
  if (sizes.contains(count)) {
    return sizes.at(count);
  }
  for (const auto& [before, after] : sizes) {
    if (const auto rest = depth > 1 && count % before == 0 ? same_product(count / before, sizes, depth - 1)
                                                           : std::nullopt) {
      return *rest * after;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Lane> scalars_of(const Kernel& kernel, const Workload& workload) {
  const Instance& instance = kernel.instances.at(workload.instance);
  std::vector<Lane> scalars;
  for (std::size_t i = 0; i < instance.slots.size(); ++i) {
    for (Lane& lane : lanes_of(instance.types, instance.slots[i])) {
      if (is_integer(lane.kind) || is_floating(lane.kind)) {
        lane.path.insert(0, kernel.parameters.at(i).name);
        scalars.push_back(std::move(lane));
      }
    }
  }
  return scalars;
}

std::vector<Lane> sizes_of(const Kernel& kernel, const Workload& workload) {
  std::vector<Lane> sizes = scalars_of(kernel, workload);
  std::erase_if(sizes, [&](const Lane& lane) {
    const std::int64_t value = is_integer(lane.kind) ? load_integer(workload.arguments, lane) : 0;
    return value < smallest_size || value >= (std::int64_t{1} << 40);
  });
  return sizes;
}

Workload scaled(const Kernel& kernel, Workload workload, double factor, Rounding rounding) {
  const std::vector<Lane> sizes = sizes_of(kernel, workload);
  std::map<std::int64_t, std::int64_t> mapping;
  for (const Lane& lane : sizes) {
    mapping[load_integer(workload.arguments, lane)] = 0;
  }
  std::int64_t previous = 0;
  double growth = factor;
  double most_growth = 0;
  for (auto& [before, after] : mapping) {
    after = std::max(rounded(before, static_cast<double>(before) * factor, rounding), previous + 1);
    after = factor <= 1 ? std::min(after, before) : after;
    previous = after;
    growth = static_cast<double>(after) / static_cast<double>(before);
    most_growth = std::max(most_growth, growth);
  }
  // These sizes change by quite different factors, and the grid has to cover each.
  growth = rounding == Rounding::just_over ? most_growth : growth;
  for (const Lane& lane : sizes) {
    store_integer(workload.arguments, lane, 0, mapping.at(load_integer(workload.arguments, lane)));
  }
  scale_grid(workload.geometry.grid, growth);
  return workload;
}

Workload odd_multiples(const Kernel& kernel, Workload workload, std::int64_t unit) {
  std::map<std::int64_t, std::vector<Lane>> by_value;
  for (const Lane& lane : sizes_of(kernel, workload)) {
    by_value[load_integer(workload.arguments, lane)].push_back(lane);
  }
  std::int64_t previous = 0;
  double growth = 0;
  for (const auto& [before, lanes] : by_value) {
    // A stride must not fall below the length of its rows.
    previous = std::max(previous, odd_multiple(before, unit, std::max(previous, warp)));
    growth = std::max(growth, static_cast<double>(previous) / static_cast<double>(before));
    for (const Lane& lane : lanes) {
      store_integer(workload.arguments, lane, 0, previous);
    }
  }
  scale_grid(workload.geometry.grid, by_value.empty() ? 1 : growth);
  return workload;
}

std::vector<Workload> each_an_odd_multiple(const Kernel& kernel, const Workload& workload,
                                           std::int64_t unit) {
  std::vector<Workload> all;
  for (const Lane& lane : sizes_of(kernel, workload)) {
    if (const std::int64_t size = load_integer(workload.arguments, lane);
        !is_stride(lane) && size % (2 * unit) == 0) {
      store_integer(all.emplace_back(workload).arguments, lane, 0, odd_multiple(size, unit, warp));
    }
  }
  return all;
}

Workload made_unequal(const Kernel& kernel, Workload workload, std::int64_t step) {
  std::vector<Lane> sizes = sizes_of(kernel, workload);
  // Rows that are longer than their stride would overlap.
  std::erase_if(sizes, is_stride);
  if (step < 0) {
    std::ranges::reverse(sizes);
  }
  std::map<std::int64_t, std::int64_t> seen;
  for (const Lane& lane : sizes) {
    const std::int64_t value = load_integer(workload.arguments, lane);
    if (const std::int64_t lower = value - std::abs(step) * seen[value]++; lower > 0) {
      store_integer(workload.arguments, lane, 0, lower);
    }
  }
  return workload;
}

void set_size(const Types& types, Allocation& allocation, std::size_t size) {
  std::erase_if(allocation.regions, [&](const Region& region) { return region.offset >= size; });
  if (!allocation.regions.empty()) {
    Region& last = allocation.regions.back();
    last.count = (size - last.offset) / types.at(last.type).size;
  }
  allocation.size = size;
  allocation.after.clear();
}

std::vector<bool> refit(const Kernel& kernel, const Workload& base, Workload& resized) {
  const Types& types = kernel.instances.at(base.instance).types;
  std::map<std::size_t, std::size_t> sizes;
  for (const Lane& lane : sizes_of(kernel, base)) {
    std::size_t& after = sizes[load_integer(base.arguments, lane)];
    after = std::max<std::size_t>(after, load_integer(resized.arguments, lane));
  }
  std::vector<bool> fitted(base.allocations.size());
  for (std::size_t i = 0; i < fitted.size() && !base.needs_addresses; ++i) {
    const Allocation& allocation = base.allocations[i];
    const bool is_interior = std::ranges::any_of(
        base.pointers, [&](const Pointer& p) { return p.allocation == i && p.offset > 0; });
    if (allocation.global >= 0 || allocation.regions.size() != 1 || is_interior) {
      continue;
    }
    if (const auto count = same_product(allocation.regions[0].count, sizes, 3)) {
      set_size(types, resized.allocations[i], *count * types.at(allocation.regions[0].type).size);
      fitted[i] = true;
    }
  }
  return fitted;
}

bool has_fixed_capacity(const Kernel& kernel, const Workload& workload) {
  const auto& constants = kernel.instances.at(workload.instance).constants;
  return std::ranges::any_of(sizes_of(kernel, workload), [&](const Lane& lane) {
    return std::ranges::any_of(constants, [&](const auto& constant) {
      return constant.second == load_integer(workload.arguments, lane);
    });
  });
}

std::string changes_text(const Kernel& kernel, const Workload& base, const Workload& changed) {
  std::vector<std::string> parts;
  for (const Lane& lane : scalars_of(kernel, base)) {
    if (is_integer(lane.kind) && !same_bits(base.arguments, changed.arguments, lane, 0)) {
      parts.push_back(fmt::format("{}={}", lane.path, load_integer(changed.arguments, lane)));
    }
  }
  for (const auto& [name, part] : {std::pair("grid", &Geometry::grid), {"block", &Geometry::block}}) {
    if (const Dim3& extent = changed.geometry.*part; extent != base.geometry.*part) {
      parts.push_back(fmt::format("{}={}x{}x{}", name, extent.x, extent.y, extent.z));
    }
  }
  return join(parts, ", ");
}

}  // namespace kernhone
