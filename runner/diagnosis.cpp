#include "runner/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runner/occupancy.hpp"
#include "runner/roofline.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::size_t most_launches_told = 4;
// In a cycle, a multiprocessor issues this many warp instructions, and its L1 serves this many sectors.
constexpr double issue_width = 4;
constexpr double l1_sectors = 4;
// Fewer threads than this for each multiprocessor cannot hide a load's latency.
constexpr double few_threads = 192;

double threads_of(const ObservedLaunch& launch) {
  return static_cast<double>(launch.geometry.grid.volume()) *
         static_cast<double>(launch.geometry.block.volume());
}

bool is_starved(const ObservedLaunch& launch, const DeviceInfo& device) {
  return threads_of(launch) < few_threads * device.sms ||
         2 * static_cast<double>(launch.geometry.grid.volume()) <= device.sms;
}

// A waste is blamed only if the unit that it burdens is busy for a good part of the time.
std::string counted_limit(const Counts& counts, double cycles, bool spills, const DeviceInfo& device) {
  const double accesses = (counts.requests + counts.shared_requests) * device.warp * counts.active_lanes;
  const double shared_passes = counts.shared_requests + counts.bank_conflicts;
  const double issuing = counts.warp_instructions / issue_width;
  const double in_l1 = std::max(counts.requests, counts.sectors / l1_sectors) + shared_passes;
  const bool conflicts =
      counts.bank_conflicts > 0.5 * counts.shared_requests && shared_passes > 0.25 * cycles;
  const bool scatters = counts.sectors > 1.8 * counts.least_sectors && counts.sectors > 0.15 * cycles;
  if (counts.atomics > 0.15 * accesses) {
    return limit_name::atomics;
  }
  if (scatters && (!conflicts || counts.sectors > shared_passes)) {
    return limit_name::uncoalesced;
  }
  if (conflicts) {
    return limit_name::bank_conflicts;
  }
  if (spills) {
    return limit_name::spills;
  }
  if (counts.active_lanes < 0.5 && issuing > 0.25 * cycles) {
    return limit_name::divergence;
  }
  if (std::max(in_l1, issuing) > 0.5 * cycles) {
    return in_l1 > issuing ? limit_name::cache : limit_name::instructions;
  }
  return limit_name::latency;
}

std::string limit_of(const Reading& checkup, const std::optional<Demand>& demand,
                     const std::optional<Counts>& counts, const DeviceInfo& device) {
  const double overhead = checkup.idle_seconds * static_cast<double>(checkup.launches.size());
  const double working = checkup.seconds - overhead;
  if (working <= overhead) {
    return limit_name::launch;
  }
  if (demand && !demand->overstated) {
    const Roofline roofline = roofline_of(*demand, device);
    // L2's bandwidth is overstated, and arithmetic shares its issue slots with everything else.
    const double memory = roofline.memory_seconds / (roofline.fits_l2 ? 0.5 : 0.7);
    const double arithmetic = roofline.arithmetic_seconds / 0.55;
    if (std::max(memory, arithmetic) >= working) {
      return memory > arithmetic ? limit_name::memory : limit_name::arithmetic;
    }
  }
  // The small launch that finishes a reduction is not what takes the time.
  const ObservedLaunch& widest = *std::ranges::max_element(checkup.launches, {}, threads_of);
  if (is_starved(widest, device)) {
    return limit_name::threads;
  }
  const bool spills = widest.resources.spilled_bytes > 0;
  const double cycles = working * device.clock * device.sms;
  const std::string otherwise = spills ? limit_name::spills : "";
  const std::string limit = counts && cycles > 0 ? counted_limit(*counts, cycles, spills, device) : otherwise;
  const std::optional<Residency> residency = residency_of(widest, device);
  const bool waits = limit.empty() || limit == limit_name::latency;
  return waits && residency && residency->occupancy <= 0.25 ? limit_name::occupancy : limit;
}

// "16.8 M".
std::string amount_text(double amount) {
  for (const auto& [unit, letter] : {std::pair(1e12, 'T'), {1e9, 'G'}, {1e6, 'M'}, {1e3, 'k'}}) {
    if (amount >= 0.9995 * unit) {
      return fmt::format("{:.3g} {}", amount / unit, letter);
    }
  }
  return fmt::format("{:.0f}", amount);
}

std::string bytes_text(double bytes) { return size_text(static_cast<std::uintmax_t>(bytes)); }

std::string percent_text(double share) {
  return share > 0 && share < 0.01 ? "under 1%" : fmt::format("{:.0f}%", 100 * share);
}

std::string extent_text(const Dim3& size) {
  return size.z > 1   ? fmt::format("{}x{}x{}", size.x, size.y, size.z)
         : size.y > 1 ? fmt::format("{}x{}", size.x, size.y)
                      : std::to_string(size.x);
}

std::string resources_text(const ObservedLaunch& launch, const DeviceInfo& device) {
  const auto& [geometry, resources] = launch;
  std::string text =
      fmt::format("grid {}, block {}; ", extent_text(geometry.grid), extent_text(geometry.block));
  if (resources.registers > 0 && device.measured) {
    text += fmt::format("{} registers a thread, {} bytes spilled; ", resources.registers,
                        resources.spilled_bytes);
  } else if (resources.registers > 0) {
    text += fmt::format("about {} registers a thread (a guess); ", resources.registers);
  }
  return text + (resources.static_shared + geometry.shared == 0
                     ? "no shared memory"
                     : fmt::format("shared memory {} static, {} dynamic", size_text(resources.static_shared),
                                   size_text(geometry.shared)));
}

std::string residency_text(const Residency& residency, const DeviceInfo& device) {
  const std::string fill =
      residency.idle_sms > 0
          ? fmt::format("leaves {} of {} multiprocessors idle", residency.idle_sms, device.sms)
      : residency.waves < 1 ? fmt::format("fills only {} of one wave", percent_text(residency.waves))
                            : fmt::format("makes {:.1f} waves", residency.waves);
  return fmt::format("up to {} ({} a multiprocessor{}{}); the grid {}", percent_text(residency.occupancy),
                     count_text(residency.blocks, "block"), residency.limiter.empty() ? "" : ", limited by ",
                     residency.limiter, fill);
}

void tell_launches(const Reading& checkup, const DeviceInfo& device, std::vector<std::string>& facts) {
  const std::size_t count = checkup.launches.size();
  for (std::size_t i = 0; i < std::min(count, most_launches_told); ++i) {
    const std::optional<Residency> residency = residency_of(checkup.launches[i], device);
    const std::string fill = residency ? residency_text(*residency, device) : "";
    const std::string resources = resources_text(checkup.launches[i], device);
    if (count > 1) {
      facts.push_back(fmt::format("Launch {} of {}: {}{}{}.", i + 1, count, resources,
                                  residency ? "; computed occupancy " : "", fill));
      continue;
    }
    facts.push_back(fmt::format("Launch: {}.", resources));
    if (residency) {
      facts.push_back(fmt::format("Occupancy, computed: {}.", fill));
    }
  }
}

std::string operations_text(const Operations& operations, const char* precision, double rate,
                            double seconds) {
  const double achieved = operations.all() / seconds;
  return fmt::format("{} {}-precision operations, {:.0f} GFLOP/s", amount_text(operations.all()), precision,
                     achieved / 1e9) +
         (rate > 0 ? fmt::format(" of {:.0f} ({})", rate / 1e9, percent_text(achieved / rate)) : "");
}

std::string bandwidth_text(const Demand& demand, double seconds, const DeviceInfo& device) {
  const double attainable = roofline_of(demand, device).bandwidth;
  const double achieved = (demand.read + demand.written) / seconds;
  return fmt::format("{:.0f} GB/s", achieved / 1e9) +
         (attainable > 0 ? fmt::format(" of an attainable {:.0f} ({})", attainable / 1e9,
                                       percent_text(achieved / attainable))
                         : "");
}

std::string arithmetic_text(const Demand& demand, double seconds, const DeviceInfo& device) {
  const Roofline roofline = roofline_of(demand, device);
  std::vector<std::string> parts;
  if (demand.singles.all() > 0) {
    parts.push_back(operations_text(demand.singles, "single", roofline.single_rate, seconds));
  }
  if (demand.doubles.all() > 0) {
    parts.push_back(operations_text(demand.doubles, "double", roofline.double_rate, seconds));
  }
  return parts.empty() ? "no floating-point operations" : join(parts, "; ") + ", without tensor cores";
}

void tell_roofline(const Demand& demand, double seconds, const DeviceInfo& device,
                   std::vector<std::string>& facts) {
  facts.push_back(fmt::format("Memory, counted: it must read {} and write {}, which {} in L2; that is {}.",
                              bytes_text(demand.read), bytes_text(demand.written),
                              roofline_of(demand, device).fits_l2 ? "fits" : "does not fit",
                              bandwidth_text(demand, seconds, device)));
  facts.push_back(
      fmt::format("Arithmetic, counted in the original: {}.", arithmetic_text(demand, seconds, device)));
}

void tell_rates(const std::optional<Counters>& counters, double buffer_bytes, double seconds,
                const DeviceInfo& device, std::vector<std::string>& facts) {
  if (buffer_bytes > 0) {
    facts.push_back(
        fmt::format("Memory, not counted: its buffers hold {}. If it moves all of that once, that is {}.",
                    bytes_text(buffer_bytes),
                    bandwidth_text({.read = buffer_bytes, .footprint = buffer_bytes}, seconds, device)));
  }
  if (counters) {
    facts.push_back(fmt::format("Arithmetic, measured by Nsight Compute: {}.",
                                arithmetic_text(demand_of(*counters, buffer_bytes), seconds, device)));
  }
}

void tell_counts(const Counts& counts, const char* source, std::vector<std::string>& facts) {
  std::vector<std::string> parts;
  if (counts.requests > 0) {
    parts.push_back(fmt::format("{} global requests of {:.1f} sectors each ({:.1f} if coalesced)",
                                amount_text(counts.requests), counts.sectors / counts.requests,
                                counts.least_sectors / counts.requests));
  }
  if (counts.shared_requests > 0) {
    parts.push_back(fmt::format("{} shared requests with {:.1f} bank conflicts each",
                                amount_text(counts.shared_requests),
                                counts.bank_conflicts / counts.shared_requests));
  }
  if (counts.atomics > 0) {
    parts.push_back(amount_text(counts.atomics) + " atomics");
  }
  if (!parts.empty()) {
    facts.push_back(fmt::format("Accesses, {}: {}.", source, join(parts, "; ")));
  }
  facts.push_back(fmt::format("Instructions, {}: {} warp instructions, with {} of the lanes active.", source,
                              amount_text(counts.warp_instructions), percent_text(counts.active_lanes)));
}

}  // namespace

Bottleneck diagnosis_of(const std::string& workload, const Reading& checkup,
                        const std::optional<Counters>& counters, const DeviceInfo& device,
                        double buffer_bytes) {
  if (checkup.launches.empty() || checkup.seconds <= 0) {
    return {};
  }
  const std::optional<Counts> counts = counters ? counters->counts : checkup.counts;
  const std::optional<Demand> demand =
      !checkup.demand && counters ? demand_of(*counters, buffer_bytes) : checkup.demand;
  Bottleneck bottleneck{.limit = limit_of(checkup, demand, counts, device)};
  std::vector<std::string>& facts = bottleneck.facts;
  facts.push_back(fmt::format(
      "Time, {}: {} on {}{}.", device.measured ? "measured" : "estimated", duration_text(checkup.seconds),
      workload,
      checkup.idle_seconds > 0 ? "; an empty launch takes " + duration_text(checkup.idle_seconds) : ""));
  tell_launches(checkup, device, facts);
  if (checkup.demand && !checkup.demand->overstated) {
    tell_roofline(*checkup.demand, checkup.seconds, device, facts);
  } else {
    tell_rates(counters, buffer_bytes, checkup.seconds, device, facts);
  }
  if (counts) {
    tell_counts(*counts, counters ? "measured by Nsight Compute" : "counted by the emulator", facts);
  }
  if (counters) {
    facts.push_back(fmt::format(
        "Use of the peaks, measured by Nsight Compute: multiprocessors {}, L1 {}, L2 {}, occupancy {}; {} of "
        "device memory traffic.",
        percent_text(counters->sm_busy), percent_text(counters->l1_busy), percent_text(counters->l2_busy),
        percent_text(counters->occupancy), bytes_text(counters->memory_bytes)));
  }
  return bottleneck;
}

}  // namespace kernhone
