#pragma once

#include <string>
#include <vector>

#include "kernel/kernel.hpp"
#include "kernel/workload.hpp"
#include "mep/hints.hpp"

namespace kernhone {

// One launch as far as facts and hints settle it: a Workload with no data yet.
struct LaunchSketch {
  // The size of an allocation is 0 where neither tells.
  Workload workload;
  // For each allocation, the type of its elements under any arrays, or no_type for bytes.
  std::vector<TypeId> elements;
  // Facts and hints together.
  Hints known;
  LaunchFacts facts;
  // The integer arguments, each with a value up to which it cannot overflow.
  std::map<std::string, std::int64_t> integers;
  // The least integer argument above 1, or 0.
  std::uint64_t smallest_size = 0;
  // What must be known before it can run at all, as the keys of Hints.
  std::vector<std::string> unknown;
  // What no hint can mend.
  std::string obstacle;
};

LaunchSketch sketch_launch(const Kernel& kernel, std::size_t instance, const LaunchFacts& facts,
                           const Hints& hints);

// The same launch with other numbers, and so with buffers whose sizes the source no longer tells.
LaunchSketch sketch_again(const Kernel& kernel, const LaunchSketch& sketch, const Hints& known);

// A table for kernhone.toml with what is known, and a `?` for each of `unknown`.
std::string stanza_of(const Kernel& kernel, const LaunchSketch& sketch,
                      const std::vector<std::string>& unknown);

}  // namespace kernhone
