#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/device_info.hpp"
#include "support/files.hpp"

namespace kernhone {

// What Nsight Compute measured, over all of a plan's launches.
struct Counters {
  Counts counts;
  double memory_bytes = 0;
  // Shares of the peak, weighted by each launch's time.
  double occupancy = 0;
  double l1_busy = 0;
  double l2_busy = 0;
  double sm_busy = 0;
};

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
