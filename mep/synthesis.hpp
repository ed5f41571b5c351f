#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernel/kernel.hpp"
#include "kernel/workload.hpp"
#include "mep/hints.hpp"
#include "support/files.hpp"

namespace kernhone {

// Runs the original under the emulator. An allocation may be far longer than its snapshot, or have none:
// the rest is zero.
using Surveyor = std::function<Survey(const Workload&)>;

struct Synthesis {
  std::vector<Workload> workloads;
  // With no workloads: what neither the source nor the hints tell, as the keys of Hints,
  std::vector<std::string> unknown;
  // a table for kernhone.toml to fill in and paste, if hints can help,
  std::string stanza;
  // and a sentence that says what is in the way.
  std::string obstacle;
};

// At most three workloads for each instance, the same ones every time. A snapshot is written as its raw
// bytes to snapshots/digest(bytes).
Synthesis synthesise(const Kernel& kernel, const Hints& hints, const fs::path& snapshots,
                     const Surveyor& survey);

}  // namespace kernhone
