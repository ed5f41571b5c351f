#pragma once

#include <string>

#include "mep/completion.hpp"

namespace kernhone {

// A launch, at a size that can be run and timed if there is one.
struct Fitted {
  Completion completion;
  // The numbers that were changed, or "",
  std::string changes;
  // and why: the limit that the launch broke, or what keeps it from growing.
  std::string reason;
  // An estimate for the launch at its own size.
  double seconds = 0;
};

// Completes sketches within the limits.
struct Fitter {
  const Kernel& kernel;
  // Sizes that these give are kept.
  const Hints& hints;
  const fs::path& snapshots;
  const Surveyor& survey;

  // At its own size, or a smaller one if that is too large.
  Fitted fit(const LaunchSketch& sketch) const;
  // A launch that is_too_short(), made long enough.
  Fitted enlarge(const LaunchSketch& sketch, const Completion& own) const;
};

// Whether it has so few threads and so little work that its time is that of starting it.
bool is_too_short(const Workload& workload);

}  // namespace kernhone
