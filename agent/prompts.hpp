#pragma once

#include <deque>
#include <string>
#include <vector>

#include "agent/templates.hpp"
#include "kernel/mep.hpp"
#include "llm/model.hpp"
#include "patterns/store.hpp"
#include "record/state.hpp"
#include "replay/reference.hpp"

namespace kernhone {

// What every prompt about one kernel is drawn from.
struct Briefing {
  const Templates& templates;
  fs::path root;
  const Mep& mep;
  const DeviceInfo& device;
  const KernelState& state;
  Accuracy accuracy;
  // The most that are tried for one variant.
  std::size_t configurations = 0;
  const std::deque<Attempt>& attempts;
  double best_speedup = 1;
  // For a model with a small context: only the kernel, one workload and the task.
  bool terse = false;
};

// What sets one candidate apart from the others.
struct Commission {
  // The variant to build on, or null for the original.
  const Attempt* parent = nullptr;
  // 0 is the first line of prompts/directions.md, and later numbers go round the other lines.
  std::size_t direction = 0;
  std::vector<Recalled> lessons;
};

Request proposal_request(const std::string& id, const Briefing& briefing, const Commission& commission);
// `repeated`: an earlier repair has not got past this failure.
Request repair_request(const std::string& id, const Briefing& briefing, const Attempt& failed, bool repeated);
Request workload_request(const std::string& id, const Templates& templates, const fs::path& root,
                         const Kernel& kernel, const std::string& stanza, const std::string& complaint);

}  // namespace kernhone
