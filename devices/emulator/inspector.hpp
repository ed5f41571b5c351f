#pragma once

#include <array>
#include <vector>

#include "devices/emulator/areas.hpp"
#include "devices/emulator/findings.hpp"
#include "devices/emulator/mapping.hpp"

namespace kernhone::emulator {

// Finds races and uninitialised reads. Two accesses race if no barrier, warp operation or fence orders
// them, so what it finds does not depend on the order in which the emulator happened to run the threads.
class Inspector {
 public:
  Inspector(const Areas& areas, const Scene& scene, std::vector<Finding>& findings);

  void start_launch();
  // Blocks come in order.
  void start_block();
  void switched(std::uint32_t thread);
  void passed_barrier() { barrier_ = ++clock_; }
  void lanes_met(std::uint32_t warp, Lanes lanes);
  void fence();
  // Just before the access is made.
  void access(const Area& area, std::uint32_t point, Address address, std::size_t size);
  // Judges a racing write, once it has been made.
  void settle();

 private:
  // The clock moves at each synchronisation. Blocks run one after another, so a time also tells the block.
  using Time = std::uint32_t;

  struct Stamp {
    // 0 for no access.
    Time time;
    std::uint32_t thread : 10;
    std::uint32_t point : 22;
  };

  // Atomic updates count among the readers, so that they do not hide the last plain write.
  struct Cell {
    Stamp writer;
    std::array<Stamp, 2> readers;
  };

  // A write that leaves the bytes as they were is reported only until a worse race is seen.
  enum class Seen : std::uint8_t { nothing, same_value, harmful };

  struct Shadow {
    Mapping cells;
    // The bytes of a cell, as a power of two. It shrinks when a narrower access comes.
    unsigned shift = 2;
    // Whether there may be atomic updates among the readers.
    bool updated = false;
    bool read_uninitialised = false;
    // Within a block, and between blocks.
    std::array<Seen, 2> races{};
  };

  struct Race {
    const Area* area;
    Address address;
    std::size_t size;
    Stamp earlier;
    Stamp later;
  };

  // When the thread or block last ran a fence, and the last fence that it followed with a flag.
  struct Release {
    Time fenced = 0;
    Time published = 0;
    bool acquired = false;
  };

  void examine(const Area& area, Shadow& shadow, std::uint32_t point, Address address, std::size_t size);
  void refine(const Area& area, Shadow& shadow, unsigned shift);
  void note_reader(Cell& cell, Stamp now, Time since) const;
  bool is_ordered(Stamp earlier, Time since) const;
  void note_flag(const Point& point);
  void conflict(const Race& race);
  void report(const Race& race, Seen seen);
  Seen& seen_for(const Race& race);
  std::size_t block_at(Time time) const;

  const Areas& areas_;
  const Scene& scene_;
  std::vector<Finding>& findings_;
  std::vector<Shadow> shadows_;
  std::uint32_t thread_ = 0;
  Time clock_ = 0;
  Time launch_ = 0;
  Time barrier_ = 0;
  std::vector<Time> block_starts_;
  std::vector<Release> blocks_;
  std::array<Release, max_block_threads> threads_;
  // For each warp, when all its lanes last met. For each thread, up to when it knows of each lane's accesses.
  std::array<Time, max_block_warps> warps_{};
  std::vector<std::array<Time, widest_warp>> lanes_;
  std::vector<Race> unsettled_;
  Bytes overwritten_;
};

}  // namespace kernhone::emulator
