#pragma once

#include <algorithm>
#include <array>

#include "runner/stopwatch.hpp"

namespace kernhone {

// What a worker process keeps from one question to the next.
struct Court {
  Supervised& device;
  const Job& job;
  Snapshots& snapshots;
  const Originals& originals;
  Cases& cases;
  Stopwatch& stopwatch;
};

// Steps 2, 3, 5 and 6 of the check, inside a worker process.
Trial judge(const Court& court, const Question& question);

// No true measurement of a launch that changes this many bytes is shorter. 0 if the device does not say.
inline double least_seconds(double bytes, const DeviceInfo& device) {
  // No cache of a GPU's is this many times quicker than its memory.
  constexpr double cache_advantage = 8;
  // For a memory clock above the one that the driver states.
  constexpr double headroom = 1.25;
  // A time has the events' own cost taken off, which is some 2 us and is itself a measurement.
  constexpr double timer_slack = 5e-6;
  // These share the host's memory, whose bandwidth the driver may understate several times over.
  constexpr std::array integrated = {53, 62, 72, 87, 101, 110, 121};
  if (device.bandwidth <= 0) {
    return 0;
  }
  // A launch may end with as much as L2 holds still on its way to memory.
  const bool is_known = device.l2 > 0 && std::ranges::count(integrated, device.arch) == 0;
  const double to_memory = is_known ? bytes - static_cast<double>(device.l2) : 0;
  return std::max(std::max(bytes / cache_advantage, to_memory / headroom) / device.bandwidth - timer_slack,
                  0.0);
}

// Only runs the code, on allocations with no red zones, for a sanitizer to watch. A Depth::quick question
// gets the smaller probes alone.
void exercise(Supervised& device, const Job& job, Snapshots& snapshots, Cases& cases,
              const Question& question);

}  // namespace kernhone
