#include "runner/roofline.hpp"

#include <algorithm>

namespace kernhone {
namespace {

// The share of the peak that the best streaming kernels reach.
constexpr double memory_efficiency = 0.92;
// A little more than L2 gives each multiprocessor in a cycle. No attribute has its bandwidth.
constexpr double l2_bytes_a_cycle = 32;
// Data that is this much larger than L2 has left it before the next launch comes back to it.
constexpr double l2_overflow = 0.25;
// An original that is this much quicker than its floor shows that the Demand or the device's figures are
// wrong.
constexpr double disproof = 1.1;

double over(double amount, double rate) { return rate > 0 ? amount / rate : 0; }

// A multiplication beyond one for each addition is often by a factor that can be taken out of a sum.
Operations needed(const Operations& operations) {
  return {operations.additions, std::min(operations.multiplications, operations.additions)};
}

}  // namespace

Roofline roofline_of(const Demand& demand, const DeviceInfo& device) {
  const double cycles = device.sms * device.clock;
  const auto l2 = static_cast<double>(device.l2);
  Roofline roofline{.fits_l2 = l2 > 0 && demand.footprint <= l2,
                    .single_rate = 2 * device.single_lanes * cycles,
                    .double_rate = 2 * device.double_lanes * cycles};
  if (device.bandwidth > 0) {
    const double kept = l2 > 0 ? std::clamp(1 - (demand.footprint / l2 - 1) / l2_overflow, 0.0, 1.0) : 0;
    const double from_l2 = std::max(l2_bytes_a_cycle * cycles, 2 * device.bandwidth);
    roofline.bandwidth = 1 / (kept / from_l2 + (1 - kept) / (memory_efficiency * device.bandwidth));
  }
  roofline.memory_seconds = over(demand.read + demand.written, roofline.bandwidth);
  roofline.arithmetic_seconds = std::max(over(demand.singles.all(), roofline.single_rate),
                                         over(demand.doubles.all(), roofline.double_rate));
  return roofline;
}

double floor_of(const Demand& demand, const DeviceInfo& device, const FloorFacts& facts) {
  Demand least = demand;
  least.singles = needed(demand.singles);
  least.doubles = needed(demand.doubles);
  if (!facts.has_double_data) {
    least.singles.additions += least.doubles.additions;
    least.singles.multiplications += least.doubles.multiplications;
    least.doubles = {};
  }
  const Roofline roofline = roofline_of(least, device);
  const double work = std::max(roofline.memory_seconds, roofline.arithmetic_seconds);
  if (demand.overstated || work > disproof * facts.original_seconds) {
    return 0;
  }
  return std::min(std::max(work, facts.idle_seconds), facts.original_seconds);
}

}  // namespace kernhone
