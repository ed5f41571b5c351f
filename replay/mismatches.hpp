#pragma once

#include <cstddef>
#include <string>

#include "replay/lanes.hpp"

namespace kernhone {

// The values of one lane that differ from the original's, and the pattern that they make.
class Mismatches {
 public:
  Mismatches(const Lane& lane, const Bytes& expected, const Bytes& actual)
      : lane_(lane), expected_(expected), actual_(actual) {}

  // In rising order. `changed` is whether the original writes it.
  void add(std::size_t index, bool changed, double allowance);
  bool empty() const { return count_ == 0; }
  std::string describe(const std::string& name) const;

 private:
  double value(const Bytes& bytes, std::size_t index) const;
  void add_place(std::size_t index);
  std::string places_text() const;
  std::string values_text() const;

  const Lane& lane_;
  const Bytes& expected_;
  const Bytes& actual_;
  std::size_t count_ = 0;
  std::size_t first_ = 0;
  std::size_t last_ = 0;
  std::size_t left_alone_ = 0;
  double allowed_ = 0;
  // Of neighbours that differ: how many runs, the first one's length, and the distance to the second.
  std::size_t runs_ = 0;
  std::size_t length_ = 0;
  std::size_t period_ = 0;
  // How many lie where that period puts them.
  std::size_t periodic_ = 0;
  // How many are not finite, zero, barely out of tolerance, and off by the first one's factor or amount.
  std::size_t not_finite_ = 0;
  std::size_t zero_ = 0;
  std::size_t close_ = 0;
  std::size_t scaled_ = 0;
  std::size_t shifted_ = 0;
};

}  // namespace kernhone
