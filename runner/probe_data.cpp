#include "runner/probe_data.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace kernhone {
namespace {

using Data = Probe::Data;

// Made-up values repeat after this many. It is prime, so that no stride of a kernel's falls in step with it.
constexpr std::size_t period = 262147;
// A float holds its fifth power.
constexpr double far_scale = 0x1p24;
// So many rows of one entry are more than the widest warp.
constexpr std::size_t longest_run = 70;
// A larger count may really be an offset, and 0 in its place would make a very long loop.
constexpr std::int64_t longest_emptied = 4096;

bool ascends(const Bytes& bytes, const Lane& lane) {
  std::size_t sorted = 1;
  while (sorted < lane.count && load_integer(bytes, lane, sorted - 1) <= load_integer(bytes, lane, sorted)) {
    ++sorted;
  }
  return sorted >= lane.count;
}

bool rises(const Bytes& bytes, const Lane& lane) {
  return ascends(bytes, lane) && load_integer(bytes, lane, 0) != load_integer(bytes, lane, lane.count - 1);
}

// Every length up to `bits` is equally likely. Sorted keys stay sorted.
void make_up_integers(Bytes& bytes, const Lane& lane, int bits, Random& random) {
  const bool is_signed = lane.kind == TypeKind::signed_integer;
  bits = std::min(bits,
                  lane.kind == TypeKind::boolean ? 1 : static_cast<int>(8 * lane.size) - (is_signed ? 1 : 0));
  std::vector<std::int64_t> values(lane.count);
  for (std::int64_t& value : values) {
    const std::uint64_t length = 1 + random.next() % bits;
    value = static_cast<std::int64_t>(random.next() >> (64 - length));
    value = is_signed && random.next() % 2 == 0 ? -value : value;
  }
  if (rises(bytes, lane)) {
    std::ranges::sort(values);
  }
  for (std::size_t i = 0; i < lane.count; ++i) {
    store_integer(bytes, lane, i, values[i]);
  }
}

// Each lane is crowded at the same places, so that arrays which are read side by side still agree.
// One that ascends holds offsets or sorted keys, and is left alone.
void crowd(Bytes& bytes, const Lane& lane) {
  const bool sorted = ascends(bytes, lane);
  Random places(1);
  for (std::size_t i = 1; !sorted && i < lane.count; ++i) {
    if (places.next() % 4 != 0) {
      store_integer(bytes, lane, i, load_integer(bytes, lane, 0));
    }
  }
}

void spike(Bytes& bytes, const Lane& lane) {
  // Half of it is beyond the range of `exp`.
  const double height = lane.size == sizeof(double) ? 2048 : 256;
  for (std::size_t i = 0; i < lane.count; ++i) {
    const double level = i + 1 == lane.count ? 2 : i == 0 ? 1 : -1;
    store_real(bytes, lane, i, load_real(bytes, lane, i) + level * height);
  }
}

// Rows run together here and there, so that some are empty and some are long. Lanes do so at the same places.
void make_uneven(Bytes& bytes, const Lane& lane) {
  Random places(1);
  for (std::size_t first = 0, end = 0; first < lane.count; first = end) {
    const std::uint64_t draw = places.next();
    end = first + (draw % 32 == 0 ? longest_run : draw % 4 == 0 ? 2 + draw / 4 % 3 : 1);
    for (std::size_t i = first + 1; i < std::min(end, lane.count - 1); ++i) {
      store_integer(bytes, lane, i, load_integer(bytes, lane, first));
    }
  }
}

// A count that is lower still stays within its list.
void shorten(Bytes& bytes, const Lane& lane, Random& random) {
  for (std::size_t i = 0; i < lane.count; ++i) {
    const std::int64_t count = load_integer(bytes, lane, i);
    const auto draw = static_cast<std::int64_t>(random.next() % 8);
    if (count > 0) {
      store_integer(bytes, lane, i,
                    draw == 7 && count <= longest_emptied ? 0 : std::max<std::int64_t>(count - draw, 0));
    }
  }
}

// The same values are in range, and as distinct, in any order.
void shuffle(Bytes& bytes, const Lane& lane, Random& random) {
  for (std::size_t i = lane.count - 1; i > 0; --i) {
    const std::size_t other = random.next() % (i + 1);
    const std::int64_t value = load_integer(bytes, lane, i);
    store_integer(bytes, lane, i, load_integer(bytes, lane, other));
    store_integer(bytes, lane, other, value);
  }
}

void rearrange(Bytes& bytes, const Lane& lane, Steering steering, Random& random) {
  if (steering == Steering::selects) {
    shuffle(bytes, lane, random);
  } else if (rises(bytes, lane)) {
    make_uneven(bytes, lane);
  } else if (steering == Steering::counts) {
    shorten(bytes, lane, random);
  }
}

Steering steering_of(const Probe& probe, std::size_t allocation, bool is_output) {
  return probe.steering.empty() || is_output ? Steering::none : probe.steering[allocation];
}

}  // namespace

double made_up(Data data, double real, Random& random) {
  switch (data) {
    case Data::both_signs:
      return random.between(-1, 1);
    case Data::positive:
    case Data::crowded:
    case Data::spiked:
    case Data::small_integers:
    case Data::wide_integers:
    case Data::other_indices:
      return random.between(0.5, 1.5);
    case Data::whole_numbers:
      return std::array{-2.0, -1.0, 0.0, 1.0, 1.0, 2.0, 3.0}[random.next() % 7];
    case Data::tiny:
      return random.between(0.5, 1.5) / far_scale;
    case Data::huge:
      return random.between(0.5, 1.5) * far_scale;
    default:
      return real * 1.0625;
  }
}

bool keeps_contents(const Types& types, const Probe& probe, std::size_t allocation, bool is_output) {
  const bool changes_integers = probe.data == (is_output ? Data::whole_numbers : Data::crowded) ||
                                (!probe.integer_bits.empty() && probe.integer_bits[allocation] > 0) ||
                                steering_of(probe, allocation, is_output) != Steering::none;
  return !changes_integers && std::ranges::none_of(lanes_of(types, probe.workload.allocations[allocation]),
                                                   is_floating, &Lane::kind);
}

Bytes probe_contents(const Types& types, const Probe& probe, std::size_t allocation, Bytes real,
                     bool is_output) {
  const Allocation& place = probe.workload.allocations[allocation];
  if (probe.data == Data::real) {
    return real;
  }
  const std::size_t known = real.size();
  real.resize(place.size);
  for (std::size_t at = known; known > 0 && at < real.size(); at += known) {
    std::memcpy(real.data() + at, real.data(), std::min(known, real.size() - at));
  }
  Random random(probe.seed + allocation + 1);
  for (const Lane& lane : lanes_of(types, place)) {
    if (is_floating(lane.kind)) {
      const bool repeats = lane.stride == lane.size && probe.data != Data::same_order;
      const std::size_t fresh = repeats ? std::min(lane.count, period) : lane.count;
      for (std::size_t i = 0; i < fresh; ++i) {
        store_real(real, lane, i, made_up(probe.data, load_real(real, lane, i), random));
      }
      for (std::size_t i = fresh; i < lane.count; i += fresh) {
        std::memcpy(&real[lane.at(i)], &real[lane.offset], std::min(fresh, lane.count - i) * lane.size);
      }
      if (probe.data == Data::spiked) {
        spike(real, lane);
      }
    } else if (const int bits = probe.integer_bits.empty() ? 0 : probe.integer_bits[allocation];
               bits > 0 && is_integer_array(lane)) {
      make_up_integers(real, lane, bits, random);
    } else if (const Steering steering = steering_of(probe, allocation, is_output);
               steering != Steering::none && is_integer_array(lane)) {
      rearrange(real, lane, steering, random);
    } else if (is_integer(lane.kind) && !is_output && probe.data == Data::crowded) {
      crowd(real, lane);
    } else if (is_integer(lane.kind) && is_output && probe.data == Data::whole_numbers) {
      for (std::size_t i = 0; i < lane.count; ++i) {
        store_integer(real, lane, i,
                      std::max(load_integer(real, lane, i), static_cast<std::int64_t>(random.next() % 3)));
      }
    }
  }
  return real;
}

}  // namespace kernhone
