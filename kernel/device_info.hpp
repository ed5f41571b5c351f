#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

namespace kernhone {

struct DeviceInfo {
  // "cuda", "hip", "opencl", "emulator".
  std::string backend;
  // "NVIDIA H100 80GB HBM3", "emulator, estimating for h100".
  std::string name;
  // False if its times are estimates.
  bool measured = true;
  // 90 for compute capability 9.0. On AMD, 906 for gfx906 and 910 for gfx90a. 0 under OpenCL.
  int arch = 0;
  int sms = 0;
  int warp = 32;
  int max_threads = 1024;
  // The most shared memory that a block can opt into.
  std::size_t shared = 0;
  std::size_t l2 = 0;
  std::size_t memory = 0;
  // Peak bytes a second to device memory.
  double bandwidth = 0;
  // From here on, 0 means that the device does not say. The highest clock, in cycles a second.
  double clock = 0;
  // What one multiprocessor can hold at once.
  int sm_threads = 0;
  int sm_blocks = 0;
  int sm_registers = 0;
  std::size_t sm_shared = 0;
  // The multiply-adds that it can start in a cycle, without tensor cores.
  int single_lanes = 0;
  int double_lanes = 0;

  // "gfx90a", or "" unless HIP compiles for it as an AMD GPU.
  std::string amd_target;
  // Whether it is an OpenCL device that runs kernels on the host's processor.
  bool is_cpu = false;

  // What a patch can tell it from other devices by: "sm_90", "gfx90a", or under OpenCL its name.
  std::string architecture() const {
    return !amd_target.empty() ? amd_target : arch > 0 ? "sm_" + std::to_string(arch) : name;
  }

  // What a variant's expressions may ask of it.
  std::map<std::string, std::int64_t> names() const {
    return {{"device.arch", arch},
            {"device.sms", sms},
            {"device.warp", warp},
            {"device.shared", static_cast<std::int64_t>(shared)}};
  }
};

// DeviceInfo::arch for an AMD target.
inline int amd_arch(const std::string& target) {
  const std::size_t last = target.size() - 1;
  return 10 * std::stoi(target.substr(3, last - 3)) + std::stoi(target.substr(last), nullptr, 16);
}

// What a launch costs, as the emulator counts it, scaled up from the blocks that it sampled.
struct Counts {
  double warps = 0;
  double warp_instructions = 0;
  // Warp-wide accesses to global memory, and the 32-byte sectors that they touch.
  double requests = 0;
  double sectors = 0;
  // Warp-wide accesses to shared memory, and the extra passes that bank conflicts add.
  double shared_requests = 0;
  double bank_conflicts = 0;
  double atomics = 0;
  // The mean share of a warp's lanes that are active.
  double active_lanes = 1;
  // The sectors that the requests would touch if each one's bytes lay side by side.
  double least_sectors = 0;
};

// Something wrong that a device saw while it ran a kernel.
struct Finding {
  // Stored by number: add at the end.
  enum class Kind {
    out_of_bounds,
    uninitialised_read,
    divergent_barrier,
    race_in_block,
    race_between_blocks
  };

  Kind kind = Kind::out_of_bounds;
  // A whole sentence with the place: "variant.cu:7: thread (3,0,0) of block (1,0,0) writes 8 bytes past
  // `out`".
  std::string message;
  // The allocation or shared variable concerned, or "".
  std::string memory;
  // For a race: no racing write changed the bytes that it wrote.
  bool same_value = false;
};

}  // namespace kernhone
