#pragma once

#include <unordered_map>
#include <vector>

#include "devices/emulator/estimate.hpp"

namespace kernhone::emulator {

// Works out a launch's Demand from the blocks that are sampled.
class Census {
 public:
  Census(const Scene& scene, Areas& areas) : scene_(scene), areas_(areas) {}

  void count(std::span<const std::vector<Event>> threads);
  // `sample` has the blocks that were counted, in order. The areas' hulls must hold this launch's accesses
  // alone.
  void add_to(Demand& demand, std::span<const SampledBlock> sample) const;

 private:
  struct Sector {
    std::size_t area = 0;
    // Who came to it first, and whether any other did.
    std::uint32_t block = 0;
    std::uint32_t warp = 0;
    bool other_blocks = false;
    bool other_warps = false;
    // The least of its events'. An address that a loop keeps is also seen in the first iteration, which
    // stands only for itself.
    float weight = 1;
    bool read = false;
    bool written = false;
    bool gathered = false;
  };

  void touch(const Event& event, const Point& point, std::uint32_t warp);

  const Scene& scene_;
  Areas& areas_;
  std::unordered_map<Address, Sector> sectors_;
  // The arithmetic of each block.
  std::vector<Demand> blocks_;
};

}  // namespace kernhone::emulator
