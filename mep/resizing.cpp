#include "mep/resizing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::array axes = {&Dim3::x, &Dim3::y, &Dim3::z};

struct Size {
  std::uint32_t Dim3::* axis = nullptr;
  std::int64_t value = 0;
  bool per_thread = false;
  // Every argument with this value: a matrix that was square stays so.
  std::vector<std::string> paths;

  std::int64_t per_block(const Dim3& block) const { return per_thread ? block.*axis : 1; }
};

std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }

std::optional<std::int64_t> integer_at(const Hints& known, const std::string& path) {
  const auto found = known.arguments.find(path);
  return found != known.arguments.end() ? found->second.integer : std::nullopt;
}

std::vector<Size> sizes_of(const Kernel& kernel, const LaunchSketch& sketch) {
  std::map<std::int64_t, std::vector<std::string>, std::greater<>> by_value;
  for (const auto& [path, most] : sketch.integers) {
    if (const std::int64_t value = integer_at(sketch.known, path).value_or(0); value > 1) {
      by_value[value].push_back(path);
    }
  }
  std::vector<Size> sizes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t blocks = sketch.workload.geometry.grid.*axes[i];
    const std::int64_t threads = sketch.workload.geometry.block.*axes[i];
    for (const auto& [value, paths] : by_value) {
      const bool per_thread = kernel.features.thread_axes[i] &&
                              (ceil_div(value, threads) == blocks || value / threads + 1 == blocks);
      if (kernel.features.block_axes[i] && (per_thread || value == blocks)) {
        sizes.push_back({axes[i], value, per_thread, paths});
        break;
      }
    }
  }
  return sizes;
}

std::int64_t most_blocks(std::uint32_t Dim3::* axis) {
  return axis == &Dim3::x ? std::numeric_limits<int>::max() : 65535;
}

std::uint32_t blocks_for(std::int64_t elements, std::int64_t per_block, std::uint32_t Dim3::* axis) {
  return static_cast<std::uint32_t>(
      std::clamp<std::int64_t>(ceil_div(elements, per_block), 1, most_blocks(axis)));
}

// An axis that follows no size keeps its number of threads.
Dim3 grid_like(const Kernel& kernel, const LaunchSketch& donor, const Hints& known) {
  const Geometry& model = donor.workload.geometry;
  Dim3 grid;
  for (const auto axis : axes) {
    grid.*axis = blocks_for(std::int64_t{model.grid.*axis} * model.block.*axis, *known.block.*axis, axis);
  }
  for (const Size& size : sizes_of(kernel, donor)) {
    grid.*size.axis = blocks_for(integer_at(known, size.paths.front()).value_or(size.value),
                                 size.per_block(*known.block), size.axis);
  }
  return grid;
}

std::uint32_t shared_like(const LaunchSketch& donor, const Dim3& block) {
  const Geometry& model = donor.workload.geometry;
  return static_cast<std::uint32_t>(
      std::max<std::uint64_t>(model.shared, model.shared * block.volume() / model.block.volume()));
}

}  // namespace

bool has_sizes(const Kernel& kernel, const LaunchSketch& sketch) { return !sizes_of(kernel, sketch).empty(); }

std::optional<LaunchSketch> resized(const Kernel& kernel, const LaunchSketch& sketch, double factor) {
  Hints known = sketch.known;
  const std::vector<Size> sizes = sizes_of(kernel, sketch);
  for (const Size& size : sizes) {
    auto value = static_cast<std::int64_t>(static_cast<double>(size.value) * factor);
    // A kernel may count on whole blocks.
    for (const Size& same : sizes) {
      const std::int64_t step = same.per_block(*known.block);
      value -= same.value == size.value && size.value % step == 0 ? value % step : 0;
    }
    if (value < 2 || ceil_div(value, size.per_block(*known.block)) > most_blocks(size.axis)) {
      return std::nullopt;
    }
    *known.grid.*size.axis = blocks_for(value, size.per_block(*known.block), size.axis);
    for (const std::string& path : size.paths) {
      if (factor > 1 && value > sketch.integers.at(path)) {
        return std::nullopt;
      }
      known.arguments[path].integer = value;
    }
  }
  return sketch_again(kernel, sketch, known);
}

std::string obstacle_to_growth(const Kernel& kernel, const LaunchSketch& sketch) {
  const std::vector<Size> sizes = sizes_of(kernel, sketch);
  for (const auto& [path, most] : sketch.integers) {
    // It may be a stride, which longer rows would overrun.
    if (const std::int64_t value = integer_at(sketch.known, path).value_or(0);
        value > 1 && std::ranges::count(sizes, value, &Size::value) == 0) {
      return fmt::format("its grid does not follow `{}`, which may have to grow too", path);
    }
  }
  for (const auto& [name, value] : kernel.instances.at(sketch.workload.instance).constants) {
    if (std::ranges::count(sizes, value, &Size::value) > 0) {
      return fmt::format("its size is also compiled in, as `{}`", name);
    }
  }
  return "";
}

LaunchSketch filled_from(const Kernel& kernel, const LaunchSketch& sketch, const LaunchSketch& donor) {
  Hints known = sketch.known;
  known.block = known.block ? known.block : donor.known.block;
  known.shared = known.shared.value_or(shared_like(donor, *known.block));
  for (const Size& size : known.grid ? sizes_of(kernel, donor) : std::vector<Size>()) {
    for (const std::string& path : size.paths) {
      if (sketch.integers.contains(path) && !integer_at(known, path)) {
        known.arguments[path].integer =
            std::min(*known.grid.*size.axis * size.per_block(*known.block), sketch.integers.at(path));
      }
    }
  }
  for (const auto& [path, most] : sketch.integers) {
    known.arguments[path].integer =
        integer_at(known, path) ? integer_at(known, path) : integer_at(donor.known, path);
  }
  known.grid = known.grid.value_or(grid_like(kernel, donor, known));
  return sketch_again(kernel, sketch, known);
}

LaunchSketch with_block(const Kernel& kernel, const LaunchSketch& sketch, const Dim3& block) {
  Hints known = sketch.known;
  known.block = block;
  known.grid = grid_like(kernel, sketch, known);
  known.shared = sketch.facts.shared.value_or(shared_like(sketch, block));
  return sketch_again(kernel, sketch, known);
}

std::string changed_numbers(const LaunchSketch& before, const LaunchSketch& after) {
  std::vector<std::string> parts;
  for (const auto& [path, most] : after.integers) {
    if (const auto value = integer_at(after.known, path); value && value != integer_at(before.known, path)) {
      parts.push_back(fmt::format("{}={}", path, *value));
    }
  }
  for (const auto& [key, extent] : {std::pair("grid", &Hints::grid), {"block", &Hints::block}}) {
    if (const std::optional<Dim3>& now = after.known.*extent; now && now != before.known.*extent) {
      parts.push_back(fmt::format("{}={}x{}x{}", key, now->x, now->y, now->z));
    }
  }
  if (const std::uint32_t shared = after.workload.geometry.shared;
      shared != before.workload.geometry.shared) {
    parts.push_back(fmt::format("shared={}", shared));
  }
  return join(parts, ", ");
}

}  // namespace kernhone
