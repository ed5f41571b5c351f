#include "replay/expectation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "replay/mismatches.hpp"

namespace kernhone {
namespace {

constexpr std::size_t window_size = 64;
// A variant may be this many times less accurate than the original.
constexpr double headroom = 8;
constexpr double infinity = std::numeric_limits<double>::infinity();

// The least relative tolerance. Without a run in higher precision, it has to stand in for the error that
// a long sum gathers.
double least_tolerance(const Lane& lane, bool widened) {
  if (lane.size == 2 || widened) {
    return 4 * epsilon_of(lane);
  }
  return (lane.size == 4 ? 0x1p8 : 0x1p16) * epsilon_of(lane);
}

double most_tolerance(const Lane& lane, bool from_floats) {
  if (lane.size == 2) {
    return 0.05;
  }
  return lane.size == 4 || from_floats ? 1e-2 : 1e-6;
}

// NaN and each infinity match only their own kind.
double distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) {
    return 0;
  }
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : infinity;
}

}  // namespace

void Comparison::add(const Comparison& other) {
  difference = agrees() ? other.difference : difference;
  bit_exact = bit_exact && other.bit_exact;
  largest_error = std::max(largest_error, other.largest_error);
  tolerance = std::max(tolerance, other.tolerance);
}

Expectation::Expectation(std::string name, const std::vector<Lane>& lanes, const Bytes& before,
                         const Bytes& expected, bool from_floats)
    : name_(std::move(name)) {
  for (const Lane& lane : lanes) {
    divide(tracks_.emplace_back(Track{.lane = lane,
                                      .cap = most_tolerance(lane, from_floats),
                                      .changed = std::vector<bool>(lane.count)}),
           before, expected);
  }
}

void Expectation::divide(Track& track, const Bytes& before, const Bytes& expected) {
  const Lane& lane = track.lane;
  track.windows.emplace_back();
  double lowest = infinity;
  double highest = -infinity;
  for (std::size_t i = 0; i < lane.count; ++i) {
    if (same_bits(before, expected, lane, i)) {
      continue;
    }
    track.changed[i] = true;
    ++changed_;
    changed_exact_ += is_floating(lane.kind) ? 0 : 1;
    const double value = is_floating(lane.kind) ? load_real(expected, lane, i) : infinity;
    if (!std::isfinite(value)) {
      continue;
    }
    if (track.windows.back().finite == window_size) {
      track.windows.back().end = i;
      track.windows.emplace_back();
    }
    Window& window = track.windows.back();
    ++window.finite;
    window.scale = std::max(window.scale, std::abs(value));
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  if (const Window last = track.windows.back(); track.windows.size() > 1 && last.finite < window_size / 2) {
    track.windows.pop_back();
    track.windows.back().finite += last.finite;
    track.windows.back().scale = std::max(track.windows.back().scale, last.scale);
  }
  track.windows.back().end = lane.count;
  track.scale = std::max({0.0, highest, -lowest});
  track.one_sign = track.windows.size() > 1 && (lowest > 0 || highest < 0);
}

void Expectation::absorb(Track& track, const Bytes& expected, const Bytes& other, const Lane& other_lane) {
  std::size_t i = 0;
  for (Window& window : track.windows) {
    for (; i < window.end; ++i) {
      const double value = track.changed[i] ? load_real(expected, track.lane, i) : infinity;
      if (std::isfinite(value)) {
        const double error = distance(value, load_real(other, other_lane, i));
        window.error = std::max(window.error, error);
        track.relative_error = track.one_sign ? std::max(track.relative_error, error / std::abs(value)) : 0;
      }
    }
  }
}

bool Expectation::learn(const Bytes& expected, const Bytes& other) {
  bool same = true;
  for (Track& track : tracks_) {
    if (is_floating(track.lane.kind)) {
      absorb(track, expected, other, track.lane);
    } else {
      same = same && compare(track, expected, other).agrees();
    }
  }
  return same;
}

void Expectation::learn_from_wider(const Bytes& expected, const Bytes& wider) {
  for (Track& track : tracks_) {
    if (const Lane& lane = track.lane;
        lane.kind == TypeKind::floating && wider.size() == 2 * expected.size()) {
      absorb(track, expected, wider,
             {2 * lane.offset, 2 * lane.stride, lane.count, 2 * lane.size, lane.kind});
      track.widened = true;
    }
  }
}

bool Expectation::is_stable(const Track& track, const Window& window) {
  return headroom * window.error <= track.cap * window.scale;
}

std::size_t Expectation::telling() const {
  std::size_t count = changed_exact_;
  for (const Track& track : tracks_) {
    for (const Window& window : track.windows) {
      count += is_stable(track, window) ? window.finite : 0;
    }
  }
  return count;
}

bool Expectation::has_reals() const { return changed_ > changed_exact_; }

double Expectation::allowance(const Track& track, const Window& window, double expected) const {
  if (chosen_) {
    return chosen_->absolute + chosen_->relative * std::abs(expected);
  }
  const bool as_float = doubles_as_floats_ && track.lane.size == sizeof(double);
  const double least = least_tolerance(as_float ? Lane{.size = sizeof(float)} : track.lane, track.widened);
  // What cancellation leaves far below the lane's last place is noise in the original too.
  const double most = track.cap * std::max(window.scale, epsilon_of(track.lane) * track.scale);
  const double absolute = std::min(headroom * window.error + least * window.scale, most);
  const double relative = 4 * (headroom * track.relative_error + least);
  return track.one_sign && expected != 0 ? std::min(absolute, relative * std::abs(expected)) : absolute;
}

Comparison Expectation::compare(const Track& track, const Bytes& expected, const Bytes& actual) const {
  const Lane& lane = track.lane;
  Comparison result;
  Mismatches wrong(lane, expected, actual);
  std::size_t i = 0;
  for (const Window& window : track.windows) {
    for (; i < window.end; ++i) {
      if (same_bits(expected, actual, lane, i)) {
        continue;
      }
      if (!is_floating(lane.kind)) {
        wrong.add(i, track.changed[i], 0);
        continue;
      }
      const double value = load_real(expected, lane, i);
      const double error = distance(value, load_real(actual, lane, i));
      if (std::isnan(value) && error == 0) {
        continue;
      }
      result.bit_exact = false;
      if (!exact_ && excused_ && track.changed[i] && !is_stable(track, window)) {
        continue;
      }
      const double allowed = exact_ || !std::isfinite(value) ? 0 : allowance(track, window, value);
      if (exact_ || error > allowed) {
        wrong.add(i, track.changed[i], allowed);
      } else if (window.scale > 0) {
        result.largest_error = std::max(result.largest_error, error / window.scale);
        result.tolerance = std::max(result.tolerance, allowed / window.scale);
      }
    }
  }
  if (!wrong.empty()) {
    result.bit_exact = false;
    result.difference = wrong.describe(name_);
  }
  return result;
}

Comparison Expectation::compare(const Bytes& expected, const Bytes& actual) const {
  Comparison result;
  for (std::size_t i = 0; i < tracks_.size() && result.agrees(); ++i) {
    result.add(compare(tracks_[i], expected, actual));
  }
  return result;
}

}  // namespace kernhone
