#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "devices/emulator/areas.hpp"
#include "devices/emulator/findings.hpp"
#include "devices/emulator/gpus.hpp"
#include "devices/emulator/trace.hpp"

namespace kernhone::emulator {

inline constexpr std::size_t sector_size = 32;

// Sectors between an SM and the L2 cache, for one Area.
struct Traffic {
  double read = 0;
  double written = 0;
  // Those whose addresses came from memory.
  double gathered = 0;
};

// How long a warp takes with an SM to itself.
struct Latency {
  double cycles = 0;
  // The times that it waits for a load that missed the L1 cache, which `cycles` leaves out.
  double misses = 0;
};

// What one block asks of a GPU.
struct BlockCost {
  // Active lanes are summed over the warp instructions here, and not yet a share.
  Counts counts{.active_lanes = 0};
  double doubles = 0;
  double specials = 0;
  // Cycles of the unit that serves the L1 cache and shared memory.
  double passes = 0;
  // Of its slowest warp.
  Latency latency;
  // By the index of the Area.
  std::vector<Traffic> traffic;
  // For each sector of global memory, the atomics that take turns at it.
  std::unordered_map<Address, double> atomic_turns;
};

// Puts the lanes of each warp back in lock step, and counts what their instructions cost.
class Counter {
 public:
  Counter(const Scene& scene, Areas& areas, const Gpu& gpu, double resident_warps, std::size_t l1_bytes);

  BlockCost count(std::span<const std::vector<Event>> threads);

 private:
  // One instruction of a warp.
  struct Request {
    const Point* point = nullptr;
    double weight = 0;
    std::size_t size = 0;
    std::size_t lanes = 0;
    std::array<Address, widest_warp> addresses;
  };

  // A warp's progress, in the sectors that it has brought into the L1 cache: those seen, and all that they
  // stand for.
  struct Progress {
    std::uint32_t leaps = 0;
    float seen = 0;
    double all = 0;
  };

  struct Line {
    Address sector = 0;
    std::uint32_t block = 0;
    std::uint32_t warp = 0;
    Progress when;
  };

  struct Stage {
    double weight = 0;
    double cycles = 0;
    bool misses = false;
  };

  void count_warp(std::span<const std::vector<Event>> lanes);
  void enter_block(const Request& request);
  void finish_stages();
  void access(Request& request, const Event* lead, const Event* end);
  std::size_t width_of(const Request& request, const Area& area, const Event* lead, const Event* end);
  void access_shared(const Request& request);
  void access_global(const Request& request, const Area& area);
  bool is_cached(Address sector, double weight);
  void issue(const Request& request, double instructions);
  void wait(const Request& request, double cycles, bool misses);

  const Scene& scene_;
  Areas& areas_;
  const Gpu& gpu_;
  // The sectors that one warp can bring in before the first is evicted.
  double l1_share_;
  std::vector<Line> l1_;
  // For each Point: the bytes of the vector access that it starts, 0 if it is part of another's, or -1.
  std::vector<int> widths_;
  std::uint32_t blocks_ = 0;
  BlockCost cost_;
  Latency latency_;
  Progress progress_;
  const Point* block_ = nullptr;
  std::vector<Stage> stages_;
};

}  // namespace kernhone::emulator
