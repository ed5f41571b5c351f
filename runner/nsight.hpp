#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "devices/device.hpp"
#include "support/files.hpp"

namespace kernhone {

// What Nsight Compute measured, over all of a plan's launches.
struct Counters {
  Counts counts;
  double memory_bytes = 0;
  Operations singles;
  Operations doubles;
  // Shares of the peak, weighted by each launch's time.
  double occupancy = 0;
  double l1_busy = 0;
  double l2_busy = 0;
  double sm_busy = 0;
};

// What an original with these counters has to do, where no emulator can count it. Traffic beyond the size of
// its buffers is a repeat, and what came from L2 is not seen, so it errs low.
Demand demand_of(const Counters& counters, double buffer_bytes);

// From the CSV form of its raw page. Nothing if that has no launch with its instructions counted.
std::optional<Counters> read_nsight_report(std::string_view report);

// Nsight Compute, for as long as it works.
class Nsight {
 public:
  // `run` starts the kernels behind the wrapper that it is given, and returns when that has ended.
  std::optional<Counters> watch(const fs::path& program,
                                const std::function<void(std::vector<std::string> wrapper)>& run);

 private:
  int chances_ = 2;
};

}  // namespace kernhone
