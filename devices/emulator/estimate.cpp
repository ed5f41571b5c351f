#include "devices/emulator/estimate.hpp"

#include <cmath>
#include <initializer_list>

namespace kernhone::emulator {
namespace {

constexpr double schedulers = 4;
constexpr double special_lanes = 16;
// What the driver keeps of shared memory for each block.
constexpr std::size_t reserved_shared = 1024;

// In seconds: the gap before each further launch, and to hand out one block.
constexpr double launch_gap = 1.2e-6;
constexpr double dispatch_time = 0.6e-9;
// In cycles: from one block's end to the next one's first instruction, and one atomic's turn at a sector.
constexpr double block_turnover = 400;
constexpr double atomic_turn = 3;

// Shares of the peaks that can be had.
constexpr double memory_efficiency = 0.88;
constexpr double l2_write_efficiency = 0.66;
constexpr double l2_usable = 0.6;
// Of the regular accesses that come back to data too large for the L2 cache, those that come back too late.
constexpr double late_reuse = 0.1;

// A maximum that grows when several terms are close, as they never overlap perfectly. A higher power is
// sharper.
double blend(double power, std::initializer_list<double> terms) {
  double sum = 0;
  for (const double term : terms) {
    sum += std::pow(term, power);
  }
  return std::pow(sum, 1 / power);
}

// The cycles for which a block keeps an SM's busiest unit busy.
double busy_cycles(const Gpu& gpu, const SampledBlock& block) {
  const BlockCost& cost = block.cost;
  const double issue_width = std::min(schedulers, 1.5 * gpu.single_lanes / gpu.warp);
  return block.warps *
         blend(4, {cost.counts.warp_instructions / issue_width, cost.passes,
                   cost.doubles * gpu.warp / gpu.double_lanes, cost.specials * gpu.warp / special_lanes});
}

// The turns at the sector that is fought over most. One that several sampled blocks update is taken to be
// common to all.
double hottest_sector(std::span<const SampledBlock> sample) {
  struct Turns {
    double seen = 0;
    double scaled = 0;
    std::size_t blocks = 0;
  };
  std::unordered_map<Address, Turns> sectors;
  double most = 0;
  for (const SampledBlock& block : sample) {
    for (const auto& [sector, turns] : block.cost.atomic_turns) {
      Turns& all = sectors[sector];
      all = {all.seen + turns * block.warps, all.scaled + turns * block.warps * block.blocks, all.blocks + 1};
      most = std::max(most, all.blocks > 1 && all.blocks * 4 > sample.size() ? all.scaled : all.seen);
    }
  }
  return most;
}

}  // namespace

Occupancy occupancy_of(const Gpu& gpu, const Geometry& geometry, std::size_t shared_bytes,
                       std::size_t registers) {
  const double warps = std::ceil(static_cast<double>(geometry.block.volume()) / gpu.warp);
  const auto shared = static_cast<double>(shared_bytes + reserved_shared);
  const double allocated = std::ceil(static_cast<double>(registers) / 8) * 8;
  const double fit =
      std::min({static_cast<double>(gpu.blocks), gpu.threads / (warps * gpu.warp),
                (gpu.shared + 1) * 1024.0 / shared, gpu.registers / (allocated * warps * gpu.warp)});
  const double blocks =
      std::clamp(std::floor(fit), 1.0, std::ceil(static_cast<double>(geometry.grid.volume()) / gpu.sms));
  return {blocks, blocks * warps,
          static_cast<std::size_t>(std::max(gpu.l1 * 1024.0 - blocks * shared, 16384.0))};
}

void Estimate::add(std::span<const SampledBlock> sample, const Occupancy& occupancy,
                   std::span<const Area> areas) {
  double blocks = 0;
  for (const SampledBlock& block : sample) {
    blocks += block.blocks;
    for (double Counts::* count : {&Counts::warps, &Counts::warp_instructions, &Counts::requests,
                                   &Counts::sectors, &Counts::shared_requests, &Counts::bank_conflicts,
                                   &Counts::atomics, &Counts::active_lanes, &Counts::least_sectors}) {
      counts_.*count += block.cost.counts.*count * block.blocks * block.warps;
    }
  }
  const Bytes bytes = bytes_moved(sample, areas);
  const double far = bytes.l2_read > 0 ? std::min(bytes.memory_read / bytes.l2_read, 1.0) : 0;
  const double cycle = 1e-9 / gpu_.gigahertz;
  const double in_sms =
      sm_cycles(sample, occupancy, std::lerp(gpu_.l2_latency, gpu_.memory_latency, far)) * cycle;
  const double in_l2 = (bytes.l2_read + bytes.l2_written / l2_write_efficiency) / (gpu_.l2_bandwidth * 1e9);
  const double in_memory =
      (bytes.memory_read + bytes.memory_written) / (gpu_.bandwidth * 1e9 * memory_efficiency);
  seconds_ += (seconds_ > 0 ? launch_gap : 0) + launch_time +
              blend(4, {in_sms, in_l2, in_memory, hottest_sector(sample) * atomic_turn * cycle,
                        blocks * dispatch_time});
}

Counts Estimate::counts() const {
  Counts counts = counts_;
  counts.active_lanes =
      counts.warp_instructions > 0 ? counts.active_lanes / counts.warp_instructions / gpu_.warp : 1;
  return counts;
}

// What is used of an Area comes from device memory once, and again if the L2 cache cannot hold all that is in
// use.
Estimate::Bytes Estimate::bytes_moved(std::span<const SampledBlock> sample, std::span<const Area> areas) {
  std::vector<Traffic> traffic(areas.size());
  std::vector<Traffic> used(areas.size());
  double footprint = 0;
  for (std::size_t i = 0; i < areas.size(); ++i) {
    for (const SampledBlock& block : sample) {
      for (double Traffic::* kind : {&Traffic::read, &Traffic::written, &Traffic::gathered}) {
        traffic[i].*kind += block.cost.traffic[i].*kind * block.blocks * block.warps * sector_size;
      }
    }
    used[i] = {std::min(traffic[i].read, static_cast<double>(areas[i].read.span().size)),
               std::min(traffic[i].written, static_cast<double>(areas[i].written.span().size))};
    footprint += std::max(used[i].read, used[i].written);
  }
  const double l2 = gpu_.l2 * 1048576.0;
  const double kept = std::clamp(2 - footprint / (l2 * l2_usable), 0.0, 1.0);
  Bytes bytes;
  for (std::size_t i = 0; i < areas.size(); ++i) {
    const double size = std::max(used[i].read, used[i].written);
    const double all = traffic[i].read + traffic[i].written;
    if (all == 0) {
      cached_[i] *= kept;
      continue;
    }
    const double overflow =
        std::max(1 - l2 * l2_usable / size, 0.0) * std::lerp(late_reuse, 1.0, traffic[i].gathered / all);
    // An SM keeps a small table from one block to the next.
    const bool stays = used[i].read < gpu_.l1 * 1024.0 / 4;
    bytes.l2_read +=
        stays ? std::min(traffic[i].read, (used[i].read + sector_size) * gpu_.sms) : traffic[i].read;
    bytes.l2_written += traffic[i].written;
    bytes.memory_read += used[i].read * (1 - cached_[i] * kept) + (traffic[i].read - used[i].read) * overflow;
    bytes.memory_written += used[i].written * (1 - kept) + (traffic[i].written - used[i].written) * overflow;
    cached_[i] = kept;
  }
  return bytes;
}

// Blocks run in waves. A wave lasts as long as one block's latency, or as the work of all its blocks.
double Estimate::sm_cycles(std::span<const SampledBlock> sample, const Occupancy& occupancy,
                           double miss_latency) const {
  double blocks = 0;
  double latency = 0;
  double busy = 0;
  double longest = 0;
  for (const SampledBlock& block : sample) {
    const double own = block_turnover + block.cost.latency.cycles + block.cost.latency.misses * miss_latency;
    blocks += block.blocks;
    latency += own * block.blocks;
    busy += busy_cycles(gpu_, block) * block.blocks;
    longest = std::max(longest, blend(2, {own, busy_cycles(gpu_, block)}));
  }
  const auto wave = [&](double resident) { return blend(2, {latency / blocks, resident * busy / blocks}); };
  const double for_each_sm = std::ceil(std::round(blocks) / gpu_.sms);
  const double rest = std::fmod(for_each_sm, occupancy.blocks);
  return std::max(longest, std::floor(for_each_sm / occupancy.blocks) * wave(occupancy.blocks) +
                               (rest > 0 ? wave(rest) : 0));
}

}  // namespace kernhone::emulator
