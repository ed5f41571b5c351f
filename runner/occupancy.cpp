#include "runner/occupancy.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace kernhone {
namespace {

// Each scheduler has its own part of the registers, and hands them to a warp in whole units.
constexpr double schedulers = 4;
constexpr double register_unit = 256;
// From this architecture on, the driver keeps some shared memory for each block.
constexpr int reserving_arch = 80;
constexpr std::size_t reserved_shared = 1024;

}  // namespace

std::optional<Residency> residency_of(const ObservedLaunch& launch, const DeviceInfo& device) {
  const auto& [geometry, resources] = launch;
  if (device.sms <= 0 || device.sm_threads <= 0 || device.sm_blocks <= 0 || geometry.block.volume() == 0) {
    return std::nullopt;
  }
  const double warps = std::ceil(static_cast<double>(geometry.block.volume()) / device.warp);
  const double registers = std::ceil(resources.registers * device.warp / register_unit) * register_unit;
  const auto shared =
      static_cast<double>(resources.static_shared + geometry.shared +
                          (device.arch >= reserving_arch && device.amd_target.empty() ? reserved_shared : 0));
  const double by_size =
      std::min<double>(std::floor(device.sm_threads / (warps * device.warp)), device.sm_blocks);
  const double by_registers =
      registers > 0 && device.sm_registers > 0
          ? std::floor(std::floor(device.sm_registers / schedulers / registers) * schedulers / warps)
          : by_size;
  const double by_shared = shared > 0 && device.sm_shared > 0
                               ? std::floor(static_cast<double>(device.sm_shared) / shared)
                               : by_size;
  using Bound = std::pair<double, std::string_view>;
  const std::array<Bound, 3> bounds = {
      {{by_size, "the block size"}, {by_registers, "registers"}, {by_shared, "shared memory"}}};
  const auto [blocks, limiter] = *std::ranges::min_element(bounds, {}, &Bound::first);
  if (blocks < 1) {
    return std::nullopt;
  }
  const auto grid = static_cast<double>(geometry.grid.volume());
  const double occupancy = blocks * warps * device.warp / device.sm_threads;
  return Residency{.blocks = static_cast<int>(blocks),
                   .occupancy = occupancy,
                   .limiter = occupancy < 1 ? limiter : "",
                   .waves = grid / (blocks * device.sms),
                   .idle_sms = static_cast<int>(std::max(device.sms - grid, 0.0))};
}

}  // namespace kernhone
