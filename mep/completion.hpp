#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "mep/launch_sketch.hpp"
#include "support/files.hpp"

namespace kernhone {

// Runs the original under the emulator. An allocation may be far longer than its snapshot, or have none:
// the rest is zero.
using Surveyor = std::function<Survey(const Workload&)>;

// For one launch.
struct Limits {
  std::size_t data = std::size_t{1} << 30;
  double seconds = 20;
};

struct Completion {
  std::optional<Workload> workload;
  std::vector<Survey::Touched> touched;
  // With no workload: what is in the way,
  std::string obstacle;
  // whether that is one of the Limits,
  bool too_large = false;
  // and the keys of Hints that may mend it.
  std::vector<std::string> unknown;
};

// Gives a sketch that lacks no number its extents and its data.
Completion complete(const Kernel& kernel, const LaunchSketch& sketch, const fs::path& snapshots,
                    const Surveyor& survey, const Limits& limits = {});

}  // namespace kernhone
