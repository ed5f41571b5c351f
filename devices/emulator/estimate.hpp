#pragma once

#include <vector>

#include "devices/emulator/counter.hpp"

namespace kernhone::emulator {

struct Occupancy {
  // Resident on one SM, for this grid.
  double blocks = 1;
  double warps = 1;
  // What their shared memory leaves of the L1 cache.
  std::size_t l1_bytes = 0;
};

Occupancy occupancy_of(const Gpu& gpu, const Geometry& geometry, std::size_t shared_bytes,
                       std::size_t registers);

struct SampledBlock {
  BlockCost cost;
  // The blocks of the grid that it stands for, and the warps of its own that each warp that ran stands for.
  double blocks = 1;
  double warps = 1;
};

// Adds up the launches of one run.
class Estimate {
 public:
  // `cold` is whether the L2 cache starts empty.
  Estimate(const Gpu& gpu, std::size_t areas, bool cold) : gpu_(gpu), cached_(areas, cold ? 0 : 1) {}

  // The areas' hulls must hold this launch's accesses alone.
  void add(std::span<const SampledBlock> sample, const Occupancy& occupancy, std::span<const Area> areas);

  double seconds() const { return seconds_; }
  Counts counts() const;

 private:
  // In bytes, for a whole launch.
  struct Bytes {
    double l2_read = 0;
    double l2_written = 0;
    double memory_read = 0;
    double memory_written = 0;
  };

  Bytes bytes_moved(std::span<const SampledBlock> sample, std::span<const Area> areas);
  double sm_cycles(std::span<const SampledBlock> sample, const Occupancy& occupancy,
                   double miss_latency) const;

  const Gpu& gpu_;
  // For each Area, the share of what is used of it that the L2 cache holds.
  std::vector<double> cached_;
  double seconds_ = 0;
  Counts counts_{.active_lanes = 0};
};

}  // namespace kernhone::emulator
