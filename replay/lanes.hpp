#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "kernel/workload.hpp"

namespace kernhone {

// The same leaf of each value in a Region: all the floats of an array, or every particle's `.mass`.
struct Lane {
  std::size_t offset = 0;
  std::size_t stride = 1;
  std::size_t count = 0;
  std::size_t size = 1;
  TypeKind kind = TypeKind::opaque;
  std::string path;

  std::size_t at(std::size_t index) const { return offset + index * stride; }
};

// Untyped bytes come as opaque lanes. Only the padding inside records is in none.
std::vector<Lane> lanes_of(const Types& types, const Allocation& allocation);

// One lane for each leaf of each parameter, with Lane::path from the parameter.
std::vector<Lane> lanes_of(const Types& types, const Slot& slot);

// The gap between 1 and the next value of a floating-point lane's type.
double epsilon_of(const Lane& lane);

double load_short_real(std::uint16_t bits, TypeKind kind);
std::uint16_t short_real_bits(double value, TypeKind kind);

template <class T>
T load(const std::uint8_t* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(std::uint8_t* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

inline double load_real(const Bytes& bytes, const Lane& lane, std::size_t index = 0) {
  const std::uint8_t* from = bytes.data() + lane.at(index);
  if (lane.size == 2) {
    return load_short_real(load<std::uint16_t>(from), lane.kind);
  }
  return lane.size == 4 ? load<float>(from) : load<double>(from);
}

inline void store_real(Bytes& bytes, const Lane& lane, std::size_t index, double value) {
  std::uint8_t* to = bytes.data() + lane.at(index);
  if (lane.size == 2) {
    store(to, short_real_bits(value, lane.kind));
  } else if (lane.size == 4) {
    store(to, static_cast<float>(value));
  } else {
    store(to, value);
  }
}

std::int64_t load_integer(const Bytes& bytes, const Lane& lane, std::size_t index = 0);
void store_integer(Bytes& bytes, const Lane& lane, std::size_t index, std::int64_t value);

inline bool same_bits(const Bytes& a, const Bytes& b, const Lane& lane, std::size_t index) {
  const std::uint8_t* first = a.data() + lane.at(index);
  const std::uint8_t* second = b.data() + lane.at(index);
  if (lane.size == 8) {
    return load<std::uint64_t>(first) == load<std::uint64_t>(second);
  }
  return lane.size == 4 ? load<std::uint32_t>(first) == load<std::uint32_t>(second)
                        : std::memcmp(first, second, lane.size) == 0;
}

// SplitMix64: the same numbers on every machine, and quick enough for gigabytes.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }
  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(next() >> 11) * 0x1p-53;
  }

 private:
  std::uint64_t state_;
};

}  // namespace kernhone
