#include "devices/emulator/sampler.hpp"

#include <cmath>

namespace kernhone::emulator {
namespace {

constexpr std::size_t unlimited = ~std::size_t{0};

// Each is tried when the one before has gone over its budget.
constexpr Effort efforts[] = {
    {.block_events = 100'000, .thread_events = unlimited},
    {.stretch = 1, .stretch_if_breaking = 32, .block_events = 600'000, .thread_events = unlimited},
    {.stretch = 1,
     .stretch_if_breaking = 32,
     .warps = 4,
     .block_events = 600'000,
     .thread_events = unlimited},
    {.stretch = 1, .stretch_if_breaking = 1, .warps = 2, .block_events = unlimited, .thread_events = 15'000},
};

constexpr std::size_t launch_events = 1'000'000;
constexpr std::size_t most_blocks = 96;
// The first, the last and one between run whatever they cost.
constexpr std::size_t least_blocks = 3;

// The corners decide the extents, so they come first.
std::vector<std::uint64_t> blocks_to_try(const Dim3& grid, bool all_corners) {
  const std::uint64_t count = grid.volume();
  std::vector<std::uint64_t> blocks;
  const auto add = [&](std::uint64_t x, std::uint64_t y, std::uint64_t z) {
    const std::uint64_t block = (z * grid.y + y) * grid.x + x;
    if (std::ranges::count(blocks, block) == 0) {
      blocks.push_back(block);
    }
  };
  add(0, 0, 0);
  add(grid.x - 1, grid.y - 1, grid.z - 1);
  for (unsigned corner = 1; all_corners && corner < 7; ++corner) {
    add((corner & 1) != 0 ? grid.x - 1 : 0, (corner & 2) != 0 ? grid.y - 1 : 0,
        (corner & 4) != 0 ? grid.z - 1 : 0);
  }
  // Irrational steps spread any number of blocks evenly, and never fall in with a period of the kernel's.
  for (std::size_t i = 0; i < most_blocks * 4 && blocks.size() < std::min(count, most_blocks); ++i) {
    const auto along = [&](std::uint32_t size, double step) {
      return static_cast<std::uint64_t>(std::fmod(0.5 + step * static_cast<double>(i), 1) * size);
    };
    add(along(grid.x, 0.6180339887), along(grid.y, 0.4142135624), along(grid.z, 0.7320508076));
  }
  return blocks;
}

double accesses_in(const Trace& trace) {
  double accesses = 0;
  for (const std::vector<Event>& events : trace.threads()) {
    for (const Event& event : events) {
      accesses += event.size > 0 ? event.weight : 0;
    }
  }
  return accesses;
}

// For each Area, the bytes that the block which was just sampled writes.
std::vector<double> traffic_of_block(Machine& machine, double scale, bool& erratic) {
  Areas& areas = machine.areas();
  std::vector<double> traffic(areas.all().size());
  for (const std::vector<Event>& events : machine.trace().threads()) {
    for (const Event& event : events) {
      const Point& point = machine.scene().point(event.point);
      const bool is_atomic = point.kind == Point::Kind::atomic;
      const Area* area =
          is_atomic || point.kind == Point::Kind::store ? areas.find(event.address, event.size) : nullptr;
      if (area != nullptr && area->space == Space::global) {
        traffic[areas.index_of(*area)] += scale * event.weight * event.size;
        erratic = erratic || point.gathers || (is_atomic && point.waits);
      }
    }
  }
  return traffic;
}

}  // namespace

Sample sample_launch(Machine& machine, Counter* counter, Census* census) {
  const Geometry& geometry = machine.scene().geometry;
  const double warps = std::ceil(static_cast<double>(geometry.block.volume()) / machine.scene().warp_size());
  const bool for_extents = counter == nullptr;
  const std::size_t least = for_extents ? 8 + least_blocks : least_blocks;
  const Effort* effort = std::begin(efforts);
  Sample sample{.traffic = std::vector<double>(machine.areas().all().size())};
  std::vector<double> accesses;
  std::vector<std::vector<double>> traffic;
  std::size_t events = 0;
  for (const std::uint64_t block : blocks_to_try(geometry.grid, for_extents)) {
    if (events > launch_events && accesses.size() >= least) {
      break;
    }
    while (!machine.sample(block, *effort) && machine.ok()) {
      ++effort;
    }
    if (!machine.ok()) {
      return {};
    }
    const double scale = std::max(warps / effort->warps, 1.0);
    events += machine.trace().events();
    accesses.push_back(accesses_in(machine.trace()) * scale);
    if (census != nullptr) {
      census->count(machine.trace().threads());
    }
    if (counter != nullptr) {
      sample.blocks.push_back({.cost = counter->count(machine.trace().threads()), .warps = scale});
    } else {
      traffic.push_back(traffic_of_block(machine, scale, sample.erratic));
    }
  }
  // The first and the last block are often unlike the rest, so they stand only for themselves.
  const auto others = static_cast<double>(geometry.grid.volume()) - 2;
  for (std::size_t i = 0; i < accesses.size(); ++i) {
    const double blocks = i < 2 ? 1 : others / static_cast<double>(accesses.size() - 2);
    sample.accesses += accesses[i] * blocks;
    if (counter != nullptr) {
      sample.blocks[i].blocks = blocks;
    }
    for (std::size_t area = 0; for_extents && area < sample.traffic.size(); ++area) {
      sample.traffic[area] += traffic[i][area] * blocks;
    }
  }
  sample.erratic = sample.erratic || machine.cut_off();
  return sample;
}

}  // namespace kernhone::emulator
