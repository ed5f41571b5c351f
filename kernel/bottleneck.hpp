#pragma once

#include <string>
#include <vector>

namespace kernhone {

// What holds the original or a variant back on one device.
struct Bottleneck {
  // "memory bandwidth", "too few threads", or "" if it cannot be told. Pattern stores hold these words, so
  // none is renamed.
  std::string limit;
  // The roofline: the least time that the kernel's own bytes and arithmetic need, as a mean over its
  // launches. 0 if it cannot be told.
  double floor_seconds = 0;
  // Short sentences for a prompt or a report, each saying whether it was measured, counted or computed.
  std::vector<std::string> facts;
  // For the original, where they are known: the bytes and the floating-point operations that a mean launch
  // needs, and how many of each the device can do in a second.
  double bytes = 0;
  double operations = 0;
  double bandwidth = 0;
  double operation_rate = 0;
};

}  // namespace kernhone
