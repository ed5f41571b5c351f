#include "replay/lanes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace kernhone {
namespace {

void add_lanes(const Types& types, const Region& region, std::vector<Lane>& lanes) {
  for (const Leaf& leaf : leaves_of(types, region.type)) {
    const Type& type = types.at(leaf.type);
    lanes.push_back({region.offset + leaf.offset, types.at(region.type).size, region.count, type.size,
                     type.kind, leaf.path});
  }
}

}  // namespace

std::vector<Lane> lanes_of(const Types& types, const Allocation& allocation) {
  std::vector<Lane> lanes;
  std::size_t done = 0;
  const auto untyped_until = [&](std::size_t end) {
    if (end > done) {
      lanes.push_back({.offset = done, .count = end - done});
    }
  };
  for (const Region& region : allocation.regions) {
    untyped_until(region.offset);
    add_lanes(types, region, lanes);
    done = region.offset + region.count * types.at(region.type).size;
  }
  untyped_until(allocation.size);
  return lanes;
}

std::vector<Lane> lanes_of(const Types& types, const Slot& slot) {
  std::vector<Lane> lanes;
  add_lanes(types, {slot.offset, 1, slot.type}, lanes);
  return lanes;
}

double epsilon_of(const Lane& lane) {
  if (lane.size == 2) {
    return lane.kind == TypeKind::bfloat ? 0x1p-7 : 0x1p-10;
  }
  return lane.size == 4 ? 0x1p-23 : 0x1p-52;
}

double load_short_real(std::uint16_t bits, TypeKind kind) {
  if (kind == TypeKind::bfloat) {
    return std::bit_cast<float>(std::uint32_t{bits} << 16);
  }
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) {
    size = fraction == 0 ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  }
  return (bits & 0x8000) != 0 ? -size : size;
}

// Rounds toward zero, which is enough for making up data.
std::uint16_t short_real_bits(double value, TypeKind kind) {
  if (kind == TypeKind::bfloat) {
    return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 16);
  }
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const double size = std::abs(value);
  if (!(size < 65536)) {
    return static_cast<std::uint16_t>(sign | (std::isnan(size) ? 0x7E00 : 0x7C00));
  }
  const int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
  return static_cast<std::uint16_t>(
      sign | (((exponent + 14) << 10) + static_cast<int>(std::ldexp(size, 10 - exponent))));
}

std::int64_t load_integer(const Bytes& bytes, const Lane& lane, std::size_t index) {
  const std::size_t size = std::clamp<std::size_t>(lane.size, 1, 8);
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data() + lane.at(index), size);
  const std::size_t unused = lane.kind == TypeKind::signed_integer ? 64 - 8 * size : 0;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

void store_integer(Bytes& bytes, const Lane& lane, std::size_t index, std::int64_t value) {
  value = lane.kind == TypeKind::boolean ? static_cast<std::int64_t>(value != 0) : value;
  std::memcpy(bytes.data() + lane.at(index), &value, std::min<std::size_t>(lane.size, 8));
}

}  // namespace kernhone
