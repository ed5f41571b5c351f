#pragma once

#include <vector>

#include "devices/emulator/census.hpp"
#include "devices/emulator/estimate.hpp"
#include "devices/emulator/machine.hpp"

namespace kernhone::emulator {

struct Sample {
  // Empty without a Counter.
  std::vector<SampledBlock> blocks;
  // What running every thread would take.
  double accesses = 0;
  // Without a Counter: Touched::traffic for each Area, and Execution::erratic.
  std::vector<double> traffic;
  bool erratic = false;
};

// Runs as much of the launch that the machine has started as a fixed budget allows. With a Counter it is
// for an estimate; without, for the extents.
Sample sample_launch(Machine& machine, Counter* counter, Census* census = nullptr);

}  // namespace kernhone::emulator
