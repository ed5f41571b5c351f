#pragma once

#include <span>
#include <string>

#include "kernel/mep.hpp"
#include "llm/model.hpp"
#include "patterns/store.hpp"
#include "record/state.hpp"

namespace kernhone {

// What every prompt about one kernel is drawn from.
struct Briefing {
  fs::path root;
  const Mep& mep;
  const DeviceInfo& device;
  const KernelState& state;
  std::span<const Attempt> attempts;
  // The best so far, or null.
  const Attempt* leader = nullptr;
  std::span<const Recalled> lessons;
};

// `turn` chooses among the directions that a candidate is asked to take.
Request proposal_request(const std::string& id, const Briefing& briefing, std::size_t turn);
Request repair_request(const std::string& id, const Briefing& briefing, const Attempt& failed);
Request workload_request(const std::string& id, const fs::path& root, const Kernel& kernel,
                         const std::string& stanza, const std::string& complaint);

// A Markdown code block that the text cannot end.
std::string fenced(std::string_view text, std::string_view language);

}  // namespace kernhone
