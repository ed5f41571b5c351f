#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <vector>

#include "tuner/tuner.hpp"

namespace kernhone {

// For each tunable, an index into its values in ascending order.
using Point = std::vector<std::size_t>;

// A variant's configurations, which may be far too many to list.
class Space {
 public:
  Space(const Variant& variant, Admissible admissible, std::uint64_t seed);

  const std::vector<Tunable>& tunables() const { return tunables_; }
  Config config_of(const Point& point) const;
  Point nearest(const Config& config) const;

  // Whether it is admissible, and has not been taken.
  bool is_open(const Point& point);
  void take(const Point& point) { open_[point] = false; }

  // Up to `count` open points at random. In a space that is small enough to list, it misses none.
  std::vector<Point> sample(std::size_t count);
  // Open points that differ from `point` in one tunable, and some that differ in two.
  std::vector<Point> around(const Point& point);

 private:
  // The standard distributions differ between libraries, and a run must repeat anywhere.
  std::size_t random_below(std::size_t bound) { return random_() % bound; }

  std::vector<Tunable> tunables_;
  Config defaults_;
  Admissible admissible_;
  std::mt19937_64 random_;
  std::map<Point, bool> open_;
  // Every point, if there are few enough.
  std::vector<Point> listed_;
};

}  // namespace kernhone
