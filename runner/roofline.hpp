#pragma once

#include "devices/device.hpp"

namespace kernhone {

// What a device can give one Demand. A rate is 0 if the device does not say.
struct Roofline {
  // Bytes a second, from device memory or as far as the data stays there, from L2.
  double bandwidth = 0;
  bool fits_l2 = false;
  // Operations a second, without tensor cores.
  double single_rate = 0;
  double double_rate = 0;
  // The times that the Demand takes at those rates.
  double memory_seconds = 0;
  double arithmetic_seconds = 0;
};

Roofline roofline_of(const Demand& demand, const DeviceInfo& device);

struct FloorFacts {
  // What the original takes, and what a launch that does nothing takes.
  double original_seconds = 0;
  double idle_seconds = 0;
  // Without it, arithmetic in double precision may be an accident of a literal.
  bool has_double_data = true;
};

// A time that no variant is likely to beat, or 0 if it cannot be told. It errs low, as the search stops near
// it.
double floor_of(const Demand& demand, const DeviceInfo& device, const FloorFacts& facts);

}  // namespace kernhone
