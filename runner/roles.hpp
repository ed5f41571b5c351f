#pragma once

#include <vector>

#include "kernel/kernel.hpp"
#include "kernel/workload.hpp"

namespace kernhone {

// How an allocation's values steer the code.
enum class Steering {
  none,
  // They are indices, divisors or cases, but decide no loop's length.
  selects,
  // They bound a loop that counts, as a row's offsets or its length do.
  counts,
  // They end some other loop, or reach code that cannot be followed.
  unknown,
};

// What the original's code does with one allocation.
struct Role {
  // It is read, and its values are not seen to reach an address, a loop's bound, a divisor, a shift count or
  // code that cannot be followed. This is no proof, so only a device that checks accesses may rely on it.
  bool plain_data = false;
  Steering steering = Steering::none;
  // How its values grow on their way to a result.
  bool added = false;
  bool summed = false;
  bool multiplied = false;
  // The order in which atomics happen to run decides which value is stored where.
  bool ordered_by_atomics = false;
  // A store's index uses blockIdx, and not threadIdx.
  bool indexed_by_block = false;
};

// One for each allocation.
std::vector<Role> roles_of(const Kernel& kernel, const Workload& workload);

}  // namespace kernhone
