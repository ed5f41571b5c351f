#include "tuner/space.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace kernhone {
namespace {

constexpr std::size_t listing_limit = 20000;
constexpr std::size_t two_step_tries = 48;

}  // namespace

Space::Space(const Variant& variant, Admissible admissible, std::uint64_t seed)
    : tunables_(variant.tunables),
      defaults_(default_config(variant)),
      admissible_(std::move(admissible)),
      random_(seed) {
  std::size_t size = 1;
  for (Tunable& tunable : tunables_) {
    std::ranges::sort(tunable.values);
    size = std::min(size * tunable.values.size(), listing_limit + 1);
  }
  for (std::size_t number = 0; size <= listing_limit && number < size; ++number) {
    Point& point = listed_.emplace_back();
    std::size_t rest = number;
    for (const Tunable& tunable : tunables_) {
      point.push_back(rest % tunable.values.size());
      rest /= tunable.values.size();
    }
  }
}

Config Space::config_of(const Point& point) const {
  Config config;
  for (std::size_t i = 0; i < tunables_.size(); ++i) {
    config[tunables_[i].name] = tunables_[i].values[point[i]];
  }
  return config;
}

Point Space::nearest(const Config& config) const {
  Point point;
  for (const Tunable& tunable : tunables_) {
    const auto wanted =
        static_cast<double>((config.contains(tunable.name) ? config : defaults_).at(tunable.name));
    const auto best = std::ranges::min_element(tunable.values, {}, [&](std::int64_t value) {
      return std::abs(static_cast<double>(value) - wanted);
    });
    point.push_back(static_cast<std::size_t>(best - tunable.values.begin()));
  }
  return point;
}

bool Space::is_open(const Point& point) {
  const auto known = open_.find(point);
  return known != open_.end() ? known->second
                              : open_.emplace(point, admissible_(config_of(point))).first->second;
}

std::vector<Point> Space::sample(std::size_t count) {
  std::vector<Point> points;
  std::set<Point> drawn;
  const std::size_t tries = listed_.empty() ? listing_limit : listed_.size();
  for (std::size_t i = 0; i < tries && points.size() < count; ++i) {
    Point point;
    if (listed_.empty()) {
      std::ranges::transform(tunables_, std::back_inserter(point),
                             [&](const Tunable& tunable) { return random_below(tunable.values.size()); });
    } else {
      std::swap(listed_[i], listed_[i + random_below(listed_.size() - i)]);
      point = listed_[i];
    }
    if (is_open(point) && drawn.insert(point).second) {
      points.push_back(std::move(point));
    }
  }
  return points;
}

std::vector<Point> Space::around(const Point& point) {
  std::vector<Point> points;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    for (std::size_t index = 0; index < tunables_[axis].values.size(); ++index) {
      points.emplace_back(point)[axis] = index;
    }
  }
  // A `require` often ties two tunables, so that neither can move alone.
  for (std::size_t i = 0; i < two_step_tries && point.size() > 1; ++i) {
    Point& moved = points.emplace_back(point);
    for (int step = 0; step < 2; ++step) {
      const std::size_t axis = random_below(point.size());
      moved[axis] = random_below(tunables_[axis].values.size());
    }
  }
  std::erase_if(points, [&](const Point& each) { return !is_open(each); });
  return points;
}

}  // namespace kernhone
