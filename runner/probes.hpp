#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernel/kernel.hpp"
#include "kernel/workload.hpp"
#include "runner/roles.hpp"

namespace kernhone {

// A Workload that is derived from a real one, to show the faults that its data or its sizes would hide.
struct Probe {
  enum class Data {
    real,
    both_signs,
    positive,
    // Their sums are exact, so that one missing term shows. Integer outputs start non-zero.
    whole_numbers,
    // The real values times a constant, for a kernel whose loops or addresses depend on their order.
    same_order,
    // Far from 1, where a threshold, a clamp or a fixed point shows.
    tiny,
    huge,
    // Most integer inputs take one value, so that updates at the places they index collide.
    crowded,
    // Far below 0, but far above it at each end of a buffer. `exp` needs the true maximum taken off.
    spiked,
    // In the integer inputs that are plain data: values near 0, and values of every length.
    small_integers,
    wide_integers,
    // In the integer inputs that steer: indices in another order, uneven rows, and lower counts.
    other_indices,
  };

  Workload workload;
  Data data = Data::real;
  std::uint64_t seed = 0;
  // Whether its sizes differ from those of the real workload.
  bool resized = false;
  // It is needed only if the probe before it does not count.
  bool stands_in = false;
  // Every variant is checked on it, and not only one that would take the lead.
  bool quick = false;
  // For each allocation, the most bits that its made-up integers have, or 0 if they stay. May be empty.
  std::vector<int> integer_bits;
  // For each allocation, with Data::other_indices. Otherwise empty.
  std::vector<Steering> steering;
};

struct ProbeOptions {
  // All kinds, or only fresh data.
  bool all = true;
  // The original takes so long that most probes must be small.
  bool slow = false;
  // It takes so little that a probe may be many times as large.
  bool brief = false;
  // The device checks each access before it is made, so data that leads the original astray does no harm.
  bool checked = false;
  // The application's own launch, which `base` may be a smaller form of.
  const Workload* real = nullptr;
};

std::vector<Probe> probes_of(const Kernel& kernel, const Workload& base, const ProbeOptions& options);

}  // namespace kernhone
