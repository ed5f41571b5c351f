#pragma once

#include <optional>
#include <string_view>

#include "runner/protocol.hpp"

namespace kernhone {

// How a launch fills a GPU.
struct Residency {
  // The blocks that fit on one multiprocessor, and the share of its threads that they are.
  int blocks = 0;
  double occupancy = 0;
  // What keeps that below the whole: "registers", "shared memory", "the block size". "" if nothing does.
  std::string_view limiter;
  // The grid's blocks over all that the device holds at once.
  double waves = 0;
  int idle_sms = 0;
};

// Nothing if the device does not give its limits, or no block fits.
std::optional<Residency> residency_of(const ObservedLaunch& launch, const DeviceInfo& device);

}  // namespace kernhone
