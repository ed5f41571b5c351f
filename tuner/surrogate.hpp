#pragma once

#include <cstddef>
#include <vector>

#include "tuner/space.hpp"

namespace kernhone {

struct Observation {
  Point point;
  // The logarithm of its speedup.
  double score = 0;
};

// The `count` candidates with the greatest expected improvement under a Gaussian process, each chosen as if
// those before it had been evaluated, so that a batch spreads out. The candidates must differ.
std::vector<Point> most_promising(const std::vector<Tunable>& tunables, const std::vector<Observation>& seen,
                                  const std::vector<Point>& candidates, std::size_t count);

}  // namespace kernhone
