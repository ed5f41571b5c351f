#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replay/lanes.hpp"

namespace kernhone {

// A tolerance that the user chose: |a - b| <= absolute + relative * |a|.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

struct Comparison {
  // Where the values differ, by how much and in what pattern; "" if they agree.
  std::string difference;
  bool bit_exact = true;
  // Both relative to the size of the values around.
  double largest_error = 0;
  double tolerance = 0;

  bool agrees() const { return difference.empty(); }
  void add(const Comparison& other);
};

// How far one allocation may stray from what the original left in it.
//
// One value's own rounding error may be small by luck, so errors are pooled over windows of neighbouring
// values that the kernel changed.
class Expectation {
 public:
  // With `from_floats`, doubles may have been worked out in floats.
  Expectation(std::string name, const std::vector<Lane>& lanes, const Bytes& before, const Bytes& expected,
              bool from_floats = false);

  // Learns from another result that is as right as the expected one: a second run, or one on nudged inputs.
  // Returns whether all that is not floating point is the same.
  bool learn(const Bytes& expected, const Bytes& other);
  // Learns from a run in which every float was a double.
  void learn_from_wider(const Bytes& expected, const Bytes& wider);

  void set_tolerance(const Tolerance& tolerance) { chosen_ = tolerance; }
  void round_doubles_as_floats() { doubles_as_floats_ = true; }
  void demand_same_bits() { exact_ = true; }
  // On made-up data, values that the original cannot get right itself are no evidence either way.
  void excuse_unstable_values() { excused_ = true; }

  // How many values the kernel changed; how many of those are finite and stable enough to judge by.
  std::size_t changed() const { return changed_; }
  std::size_t telling() const;
  bool has_reals() const;

  Comparison compare(const Bytes& expected, const Bytes& actual) const;

 private:
  struct Window {
    std::size_t end = 0;
    std::size_t finite = 0;
    double scale = 0;
    double error = 0;
  };
  struct Track {
    Lane lane;
    // The most relative tolerance.
    double cap = 0;
    // Of its largest changed value.
    double scale = 0;
    std::vector<bool> changed;
    std::vector<Window> windows;
    // If the changed values all have one sign, nothing cancels, and each is held to a relative error too.
    bool one_sign = true;
    double relative_error = 0;
    bool widened = false;
  };

  void divide(Track& track, const Bytes& before, const Bytes& expected);
  static void absorb(Track& track, const Bytes& expected, const Bytes& other, const Lane& other_lane);
  static bool is_stable(const Track& track, const Window& window);
  double allowance(const Track& track, const Window& window, double expected) const;
  Comparison compare(const Track& track, const Bytes& expected, const Bytes& actual) const;

  std::string name_;
  std::vector<Track> tracks_;
  std::size_t changed_ = 0;
  std::size_t changed_exact_ = 0;
  std::optional<Tolerance> chosen_;
  bool doubles_as_floats_ = false;
  bool exact_ = false;
  bool excused_ = false;
};

}  // namespace kernhone
