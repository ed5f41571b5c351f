#pragma once

#include <span>
#include <string>
#include <vector>

#include "capture/profile.hpp"
#include "kernel/kernel.hpp"
#include "kernel/workload.hpp"

namespace kernhone {

// An entry of a profile, found in the source.
struct Target {
  const Kernel* kernel = nullptr;
  std::size_t instance = 0;
  std::string symbol;
  std::vector<Pick> picks;
};

// Makes the recorder that uses this folder capture instead of profile.
void ask_for_launches(const fs::path& folder, std::span<const Target> targets);

struct Captured {
  // Those that stand for the most time first. Their snapshots are in the folder.
  std::vector<Workload> workloads;
  // Why none can be searched on, or "".
  std::string failure;
};

Captured read_launches(const fs::path& folder, std::span<const Target> targets, const Kernel& kernel);

}  // namespace kernhone
