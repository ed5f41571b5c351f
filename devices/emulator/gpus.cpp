#include "devices/emulator/gpus.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone::emulator {
namespace {

// The makers' figures at boost clock, for NVIDIA's SXM parts, but for L2 bandwidth and the latencies, which
// are round guesses. The first is the default.
// clang-format off
constexpr Gpu gpus[] = {
    // name     arch  SMs  GHz   threads blocks fp32 fp64  L1  shared L2  memory L2 GB/s GB/s  L2  memory
    {"h100",    90,   132, 1.98, 2048,   32,    128, 64,   256, 227,  50, 80,    5500,   3350, 280, 700},
    {"h200",    90,   132, 1.98, 2048,   32,    128, 64,   256, 227,  60, 141,   5500,   4800, 280, 700},
    {"a100",    80,   108, 1.41, 2048,   32,    64,  32,   192, 163,  40, 80,    4000,   2039, 230, 560},
    {"v100",    70,   80,  1.53, 2048,   32,    64,  32,   128, 96,   6,  32,    2200,   900,  200, 450},
    {"l40s",    89,   142, 2.52, 1536,   24,    128, 2,    128, 99,   96, 48,    4500,   864,  280, 620},
    {"rtx4090", 89,   128, 2.52, 1536,   24,    128, 2,    128, 99,   72, 24,    4500,   1008, 280, 600},
    {"t4",      75,   40,  1.59, 1024,   16,    64,  2,    96,  64,   4,  16,    1200,   320,  200, 450},
    // Then the warp's width, the registers and the target. An SM is a compute unit here.
    {"mi210",   910,  104, 1.70, 2048,   32,    64,  64,   80,  64,   8,  64,    3500,   1638, 300, 750, 64, 131072, "gfx90a"},
    {"mi300x",  942,  304, 2.10, 2048,   32,    128, 64,   96,  64,   256, 192,  11000,  5300, 300, 800, 64, 131072, "gfx942"},
    {"mi50",    906,  60,  1.72, 2560,   40,    64,  32,   80,  64,   4,  32,    1750,   1024, 300, 700, 64, 65536,  "gfx906"},
    {"w7900",   1100, 96,  2.50, 1024,   32,    128, 2,    96,  64,   96, 48,    3500,   864,  350, 700, 32, 98304,  "gfx1100"},
};
// clang-format on

}  // namespace

const Gpu& gpu_named(std::string_view name) {
  const std::string lower = lower_case(name);
  std::vector<std::string> names;
  for (const Gpu& gpu : gpus) {
    if (name.empty() || gpu.name == lower) {
      return gpu;
    }
    names.emplace_back(gpu.name);
  }
  throw InputError(fmt::format(
      "the emulator has no figures for a GPU named '{}'\n  the closest is `{}`; choose one of: {}", name,
      closest(lower, names), join(names, ", ")));
}

DeviceInfo info_of(const Gpu& gpu) {
  return {.backend = "emulator",
          .name = fmt::format("emulator, estimating for {}", gpu.name),
          .measured = false,
          .arch = gpu.arch,
          .sms = gpu.sms,
          .warp = gpu.warp,
          .shared = static_cast<std::size_t>(gpu.shared) << 10,
          .l2 = static_cast<std::size_t>(gpu.l2) << 20,
          .memory = static_cast<std::size_t>(gpu.memory) << 30,
          .bandwidth = gpu.bandwidth * 1e9,
          .clock = gpu.gigahertz * 1e9,
          .sm_threads = gpu.threads,
          .sm_blocks = gpu.blocks,
          .sm_registers = gpu.registers,
          .sm_shared =
              static_cast<std::size_t>(gpu.shared + (gpu.arch >= 80 && gpu.amd_target.empty() ? 1 : 0)) << 10,
          .single_lanes = gpu.single_lanes,
          .double_lanes = gpu.double_lanes,
          .amd_target = std::string(gpu.amd_target)};
}

std::string_view gpu_like(const DeviceInfo& device) {
  const auto* same = std::ranges::find(gpus, device.amd_target, &Gpu::amd_target);
  return same != std::end(gpus) ? same->name : device.warp == 32 ? "w7900" : "mi210";
}

}  // namespace kernhone::emulator
