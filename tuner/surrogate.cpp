#include "tuner/surrogate.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace kernhone {
namespace {

using Vector = std::vector<double>;

// As a share of the scores' variance: timing noise, and what is too rugged to model.
constexpr double noise = 0.01;

double dot(const Vector& one, const Vector& other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
}

// How alike the scores of two points should be. Each tunable has a weight: how much it matters.
class Covariance {
 public:
  explicit Covariance(const std::vector<Tunable>& tunables)
      : weights(tunables.size(), usual_weight(tunables.size())) {
    for (const Tunable& tunable : tunables) {
      steps_.push_back(1 / std::max(1.0, static_cast<double>(tunable.values.size()) - 1));
    }
  }

  static double usual_weight(std::size_t tunables) { return 2.5 / static_cast<double>(tunables); }

  double operator()(const Point& one, const Point& other) const {
    double distance = 0;
    for (std::size_t i = 0; i < one.size(); ++i) {
      // Mostly smooth in the values' order, but any change can cross a cliff, such as a register spill.
      const double apart = std::abs(static_cast<double>(one[i]) - static_cast<double>(other[i])) * steps_[i];
      distance += weights[i] * (apart * apart + 0.3 * apart + (apart > 0 ? 0.05 : 0));
    }
    return std::exp(-distance);
  }

  Vector weights;

 private:
  Vector steps_;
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
  Fit result;
  for (const Observation& observation : seen) {
    Vector row = project(covariance, seen, result.factor, observation.point);
    const double spread = std::sqrt(std::max(1 + noise - dot(row, row), noise));
    result.scores.push_back((observation.score - dot(row, result.scores)) / spread);
    result.evidence -= std::log(spread) + result.scores.back() * result.scores.back() / 2;
    row.push_back(spread);
    result.factor.push_back(std::move(row));
  }
  for (const double weight : covariance.weights) {
    result.evidence -=
        std::pow(std::log(weight / Covariance::usual_weight(covariance.weights.size())), 2) / 2;
  }
  return result;
}

Fit fit_weights(Covariance& covariance, const std::vector<Observation>& seen) {
  Fit best = fit(covariance, seen);
  for (const double step : {3.0, 2.0}) {
    for (double& weight : covariance.weights) {
      for (const double change : {step, 1 / step}) {
        weight *= change;
        Fit changed = fit(covariance, seen);
        if (changed.evidence > best.evidence) {
          best = std::move(changed);
          break;
        }
        weight /= change;
      }
    }
  }
  return best;
}

// With mean 0 and variance 1. How bad the worst are would only drown the differences among the good.
std::vector<Observation> standardised(std::vector<Observation> seen) {
  std::ranges::stable_sort(seen, {}, &Observation::score);
  const double floor = seen[seen.size() / 5].score;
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
    observation.score = (observation.score - mean) / std::sqrt(variance);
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
