#include "tuner/surrogate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

namespace kernhone {
namespace {

using Vector = std::vector<double>;

// As a share of the scores' variance: timing noise, and what is too rugged to model.
constexpr double noise = 0.01;
// In standard deviations: the points that were tried were chosen for their promise, and beat the usual one.
constexpr double chosen_advantage = 0.4;

double dot(const Vector& one, const Vector& other) {
  return std::transform_reduce(one.begin(), one.end(), other.begin(), 0.0);
}

// Mostly smooth in the values' order, but any change can cross a cliff, such as a register spill. Powers of
// two divide warps and cache lines, and so are more like each other than like the values between them.
double distance(const std::vector<std::int64_t>& values, std::size_t one, std::size_t other) {
  const auto is_round = [&](std::size_t i) {
    return std::popcount(static_cast<std::uint64_t>(values[i])) <= 1;
  };
  const double apart = std::abs(static_cast<double>(one) - static_cast<double>(other)) /
                       static_cast<double>(values.size() - 1);
  return apart * apart + 0.3 * apart + (one != other ? 0.12 : 0) +
         (is_round(one) != is_round(other) ? 0.3 : 0);
}

// How alike the scores of two points should be. Each tunable that has a choice is an axis with a weight: how
// much it matters.
class Covariance {
 public:
  explicit Covariance(const std::vector<Tunable>& tunables) {
    for (std::size_t i = 0; i < tunables.size(); ++i) {
      if (tunables[i].values.size() > 1) {
        axes_.push_back({i, tunables[i].values});
      }
    }
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      reweigh(axis, 1);
    }
  }

  std::size_t axes() const { return axes_.size(); }

  void reweigh(std::size_t index, double factor) {
    Axis& axis = axes_[index];
    axis.weight *= factor;
    const double rate = 1.5 * axis.weight / static_cast<double>(axes_.size());
    const std::size_t count = axis.values.size();
    axis.likeness.resize(count * count);
    for (std::size_t i = 0; i < count * count; ++i) {
      axis.likeness[i] = std::exp(-rate * distance(axis.values, i / count, i % count));
    }
  }

  // The logarithm of the weights' probability before any observation, up to a constant.
  double prior() const {
    double sum = 0;
    for (const Axis& axis : axes_) {
      sum -= 0.3 * std::pow(std::log(axis.weight), 2);
    }
    return sum;
  }

  double operator()(const Point& one, const Point& other) const {
    double product = 1;
    for (const Axis& axis : axes_) {
      product *= axis.likeness[one[axis.tunable] * axis.values.size() + other[axis.tunable]];
    }
    return product;
  }

 private:
  struct Axis {
    std::size_t tunable = 0;
    std::vector<std::int64_t> values;
    double weight = 1;
    // Of each pair of values. A fit asks for each many times.
    Vector likeness;
  };

  std::vector<Axis> axes_;
};

// The covariances of `point` with the observations, through the inverse of their Cholesky factor so far.
Vector project(const Covariance& covariance, const std::vector<Observation>& seen,
               const std::vector<Vector>& factor, const Point& point) {
  Vector projection;
  projection.reserve(factor.size() + 1);
  for (std::size_t i = 0; i < factor.size(); ++i) {
    projection.push_back((covariance(point, seen[i].point) - dot(projection, factor[i])) / factor[i][i]);
  }
  return projection;
}

struct Fit {
  std::vector<Vector> factor;
  // The scores, through the inverse of the factor.
  Vector scores;
  // The logarithm of the weights' probability, up to a constant.
  double evidence = 0;
};

Fit fit(const Covariance& covariance, const std::vector<Observation>& seen) {
  Fit result{.evidence = covariance.prior()};
  for (const Observation& observation : seen) {
    Vector row = project(covariance, seen, result.factor, observation.point);
    const double spread = std::sqrt(std::max(1 + noise - dot(row, row), noise));
    result.scores.push_back((observation.score - dot(row, result.scores)) / spread);
    result.evidence -= std::log(spread) + result.scores.back() * result.scores.back() / 2;
    row.push_back(spread);
    result.factor.push_back(std::move(row));
  }
  return result;
}

Fit fit_weights(Covariance& covariance, const std::vector<Observation>& seen) {
  Fit best = fit(covariance, seen);
  for (const double step : {3.0, 2.0}) {
    for (std::size_t axis = 0; axis < covariance.axes(); ++axis) {
      for (const double change : {step, 1 / step}) {
        covariance.reweigh(axis, change);
        Fit changed = fit(covariance, seen);
        if (changed.evidence > best.evidence) {
          best = std::move(changed);
          break;
        }
        covariance.reweigh(axis, 1 / change);
      }
    }
  }
  return best;
}

// With variance 1, and 0 for what to expect of an unknown point. How bad the worst are would only drown the
// differences among the good.
std::vector<Observation> standardised(std::vector<Observation> seen) {
  std::ranges::stable_sort(seen, {}, &Observation::score);
  const double floor = seen[seen.size() * 35 / 100].score;
  const auto count = static_cast<double>(seen.size());
  double mean = 0;
  double variance = 1e-12;
  for (Observation& observation : seen) {
    observation.score = std::max(observation.score, floor);
    mean += observation.score / count;
  }
  for (const Observation& observation : seen) {
    variance += std::pow(observation.score - mean, 2) / count;
  }
  for (Observation& observation : seen) {
    observation.score = (observation.score - mean) / std::sqrt(variance) + chosen_advantage;
  }
  return seen;
}

struct Forecast {
  const Point* point;
  Vector projection;
  double mean;
  double variance;

  double improvement(double best) const {
    const double spread = std::sqrt(std::max(variance, 1e-9));
    const double z = (mean - best) / spread;
    return spread * (z * std::erfc(-z / std::numbers::sqrt2) / 2 +
                     std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi));
  }
};

}  // namespace

std::vector<Point> most_promising(const std::vector<Tunable>& tunables, const std::vector<Observation>& seen,
                                  const std::vector<Point>& candidates, std::size_t count) {
  const std::vector<Observation> data = standardised(seen);
  Covariance covariance(tunables);
  const Fit model = fit_weights(covariance, data);
  std::vector<Forecast> forecasts;
  for (const Point& point : candidates) {
    const Vector projection = project(covariance, data, model.factor, point);
    forecasts.push_back({&point, projection, dot(projection, model.scores), 1 - dot(projection, projection)});
  }

  std::vector<Point> chosen;
  double best = data.back().score;
  while (chosen.size() < count && !forecasts.empty()) {
    const auto top =
        std::ranges::max_element(forecasts, {}, [&](const Forecast& each) { return each.improvement(best); });
    const Forecast picked = std::move(*top);
    forecasts.erase(top);
    chosen.push_back(*picked.point);
    best = std::max(best, picked.mean);
    for (Forecast& other : forecasts) {
      const double shared =
          (covariance(*other.point, *picked.point) - dot(other.projection, picked.projection)) /
          std::sqrt(std::max(picked.variance, 0.0) + noise);
      other.projection.push_back(shared);
      other.variance -= shared * shared;
    }
  }
  return chosen;
}

}  // namespace kernhone
