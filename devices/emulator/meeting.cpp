#include "devices/emulator/meeting.hpp"

#include <algorithm>

namespace kernhone::emulator {
namespace {

// A lane that would read from beyond its segment reads its own value.
std::uint32_t source_of(const Meeting& shuffle, std::uint32_t lane, std::uint32_t warp_size) {
  const std::uint32_t inner = (shuffle.width - 1) & (warp_size - 1);
  const std::uint32_t first = lane & ~inner;
  const std::uint32_t given = shuffle.lane & (warp_size - 1);
  switch (shuffle.operation) {
    case Operation::shuffle_up:
      return lane >= first + given ? lane - given : lane;
    case Operation::shuffle_down:
      return lane + given <= first + inner ? lane + given : lane;
    case Operation::shuffle_xor:
      return (lane ^ given) <= first + inner ? lane ^ given : lane;
    default:
      return first | (given & inner);
  }
}

std::int64_t combine(Operation operation, std::int64_t a, std::int64_t b) {
  switch (operation) {
    case Operation::reduce_add:
      return a + b;
    case Operation::reduce_min:
      return std::min(a, b);
    case Operation::reduce_max:
      return std::max(a, b);
    case Operation::reduce_and:
      return a & b;
    case Operation::reduce_xor:
      return a ^ b;
    default:
      return a | b;
  }
}

}  // namespace

void exchange(const Meeting* meetings, Lanes group, std::uint32_t warp_size, std::int64_t* results) {
  const Operation operation = meetings[std::countr_zero(group)].operation;
  if (operation >= Operation::shuffle && operation <= Operation::shuffle_xor) {
    for_each_lane(group, [&](std::uint32_t lane) {
      // What comes from a lane that takes no part is undefined.
      const std::uint32_t source = source_of(meetings[lane], lane, warp_size);
      results[lane] = (group >> source & 1) != 0 ? meetings[source].value : 0;
    });
    return;
  }
  if (operation == Operation::match) {
    for_each_lane(group, [&](std::uint32_t lane) {
      results[lane] = 0;
      for_each_lane(group, [&](std::uint32_t other) {
        results[lane] |= static_cast<std::int64_t>(meetings[other].value == meetings[lane].value) << other;
      });
    });
    return;
  }
  const auto share = [&](std::uint32_t lane) {
    return operation == Operation::ballot ? meetings[lane].value << lane : meetings[lane].value;
  };
  std::int64_t result = share(std::countr_zero(group));
  for_each_lane(group & (group - 1),
                [&](std::uint32_t lane) { result = combine(operation, result, share(lane)); });
  for_each_lane(group, [&](std::uint32_t lane) {
    results[lane] = operation == Operation::active_mask ? static_cast<std::int64_t>(group) : result;
  });
}

}  // namespace kernhone::emulator
