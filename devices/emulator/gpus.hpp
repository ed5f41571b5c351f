#pragma once

#include <string_view>

#include "kernel/device_info.hpp"

namespace kernhone::emulator {

// The same on all of them: the seconds to start and drain a launch.
inline constexpr double launch_time = 1.2e-6;

// A GPU that an estimate can be for.
struct Gpu {
  std::string_view name;
  int arch = 0;
  int sms = 0;
  double gigahertz = 0;
  // For one SM: what can be resident, and the lanes that each unit serves in a cycle.
  int threads = 0;
  int blocks = 0;
  int single_lanes = 0;
  int double_lanes = 0;
  // In KiB: an SM's L1 with its shared memory, and the most shared memory of a block.
  int l1 = 0;
  int shared = 0;
  // In MiB and GiB.
  int l2 = 0;
  int memory = 0;
  // In GB/s.
  double l2_bandwidth = 0;
  double bandwidth = 0;
  // In cycles, from a load to its use.
  double l2_latency = 0;
  double memory_latency = 0;
  int warp = 32;
  // Of 32 bits, in one SM.
  int registers = 65536;
  std::string_view amd_target;
};

// "" is the default. Throws InputError, naming the ones that there are.
const Gpu& gpu_named(std::string_view name);

DeviceInfo info_of(const Gpu& gpu);
// The one that code for this device can be checked on: of its vendor, and with its warp width.
std::string_view gpu_like(const DeviceInfo& device);

}  // namespace kernhone::emulator
