#include "replay/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace kernhone {
namespace {

// Student's t for a two-sided 99%.
double quantile(std::size_t freedom) {
  constexpr std::array few = {63.66, 9.92, 5.84, 4.60, 4.03, 3.71, 3.50, 3.36, 3.25, 3.17};
  return freedom <= few.size() ? few.at(std::max<std::size_t>(freedom, 1) - 1)
                               : 2.576 + 6.0 / static_cast<double>(freedom);
}

std::size_t kept_of(std::size_t samples) { return samples - 2 * (samples / 5); }

}  // namespace

// The error is Yuen's, from the variance of the samples with their tails clamped.
std::optional<Estimate> trimmed_mean(std::vector<double> samples) {
  if (samples.size() < 3) {
    return std::nullopt;
  }
  std::ranges::sort(samples);
  const std::size_t count = samples.size();
  const std::span<const double> middle = std::span(samples).subspan(count / 5, kept_of(count));
  const auto kept = static_cast<double>(middle.size());
  const double mean = std::accumulate(middle.begin(), middle.end(), 0.0) / kept;
  const double lowest = middle.front();
  const double highest = middle.back();
  for (double& sample : samples) {
    sample = std::clamp(sample, lowest, highest);
  }
  const double centre = std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(count);
  double squares = 0;
  for (const double sample : samples) {
    squares += (sample - centre) * (sample - centre);
  }
  return Estimate{mean, std::sqrt(squares / (kept * (kept - 1))), count};
}

Estimate weighted_mean(std::span<const Weighted> parts) {
  double total = 0;
  Estimate sum{.samples = parts.empty() ? 0 : parts[0].estimate.samples};
  for (const auto& [weight, estimate] : parts) {
    total += weight;
    sum = {sum.mean + weight * estimate.mean, std::hypot(sum.error, weight * estimate.error),
           std::min(sum.samples, estimate.samples)};
  }
  return total > 0 ? Estimate{sum.mean / total, sum.error / total, sum.samples} : Estimate{};
}

Interval ratio_interval(const Estimate& before, const Estimate& after) {
  if (before.mean <= 0 || after.mean <= 0) {
    return {};
  }
  const auto margin = [](const Estimate& side) {
    return quantile(kept_of(side.samples) - 1) * side.error / side.mean;
  };
  const double spread = std::exp(std::hypot(margin(before), margin(after)));
  return {before.mean / after.mean / spread, before.mean / after.mean * spread};
}

}  // namespace kernhone
