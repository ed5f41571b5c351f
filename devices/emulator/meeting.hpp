#pragma once

#include <bit>
#include <cstdint>

#include "devices/emulator/image.hpp"

namespace kernhone::emulator {

// What one thread brings to a barrier or a warp operation.
struct Meeting {
  Operation operation = Operation::barrier;
  std::uint32_t point = 0;
  Lanes mask = 0;
  std::int64_t value = 0;
  std::int32_t lane = 0;
  std::int32_t width = 0;
};

inline bool is_barrier(Operation operation) {
  return operation >= Operation::barrier && operation <= Operation::barrier_or;
}

template <class Visit>
void for_each_lane(Lanes lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) {
    visit(static_cast<std::uint32_t>(std::countr_zero(lanes)));
  }
}

// Sets the result of each lane in `group`. Both arrays start at the warp's first lane.
void exchange(const Meeting* meetings, Lanes group, std::uint32_t warp_size, std::int64_t* results);

}  // namespace kernhone::emulator
