#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace kernhone {

struct Estimate {
  double mean = 0;
  // The standard error of that mean.
  double error = 0;
  std::size_t samples = 0;
};

// The mean without the highest and the lowest fifth. Fewer than three samples cannot tell their error.
std::optional<Estimate> trimmed_mean(std::vector<double> samples);

struct Weighted {
  double weight = 0;
  Estimate estimate;
};

Estimate weighted_mean(std::span<const Weighted> parts);

struct Interval {
  double low = 0;
  double high = 0;
};

// Where `before.mean / after.mean` lies, with 99% confidence.
Interval ratio_interval(const Estimate& before, const Estimate& after);

}  // namespace kernhone
