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
  bool is_cooperative = false;
};

// Makes the recorder that uses this folder capture instead of profile, and fill up to `room` bytes. The first
// target is the last to go without.
void ask_for_launches(const fs::path& folder, std::span<const Target> targets, std::uint64_t room);

// Whether every pick has been captured, or has failed to be.
bool has_all_launches(const fs::path& folder, std::span<const Target> targets);

struct Captured {
  // Those that stand for the most time first. Their snapshots are in the folder.
  std::vector<Workload> workloads;
  // Why none can be searched on, or "".
  std::string failure;
  // The launches that could not be captured as they were, each with its reason.
  std::vector<std::string> gaps;
};

Captured read_launches(const fs::path& folder, std::span<const Target> targets, const Kernel& kernel);

}  // namespace kernhone
