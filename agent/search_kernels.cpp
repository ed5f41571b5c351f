#include <algorithm>

#include "agent/rounds.hpp"
#include "agent/stages.hpp"
#include "mep/folder.hpp"

namespace kernhone {
namespace {

void note_gaps(const Run& run, KernelState& kernel) {
  for (const std::string& gap : read_gaps(run.mep_folder(kernel.id))) {
    if (const std::string note = "Not checked: " + gap + "."; std::ranges::count(kernel.notes, note) == 0) {
      kernel.notes.push_back(note);
    }
  }
}

// The share of all kernel time that its best variant saves.
double gain_of(const Run& run, const KernelState& kernel, std::optional<int> round = std::nullopt) {
  return kernel.share *
         (1 - 1 / best_speedup_of(run.record.attempts(kernel.id, run.state.device.name), round));
}

void try_without_model(Run& run, Search& search) {
  note_gaps(run, search.state());
  run.save();
  // Otherwise this was done before the run was stopped, and the model's round has to go on first.
  if (!search.is_amid_a_round() || !run.exchanges.has_model()) {
    search.try_rewrites();
    search.try_patterns();
    search.settle();
  }
  search.rest();
}

}  // namespace

bool is_worth_searching(const Run& run, const KernelState& kernel) {
  double left = 1;
  for (auto larger = run.state.kernels.begin(); larger->id != kernel.id && kernel.share < least_share * left;
       ++larger) {
    left -= gain_of(run, *larger, 0);
  }
  return !run.settings.kernels.empty() || kernel.share >= least_share * left;
}

void pass_over(KernelState& kernel) {
  kernel.status = Status::skipped;
  kernel.reason = "it takes under 1% of the kernel time that is left";
}

void search_kernels(Run& run, PatternStore& patterns, const std::string& only) {
  std::deque<Search> searches;
  double gained = 0;
  for (KernelState& kernel : run.state.kernels) {
    if (kernel.status != Status::waiting) {
      continue;
    }
    if (!only.empty() && kernel.id != only) {
      gained += gain_of(run, kernel);
      continue;
    }
    if (only.empty() && !is_worth_searching(run, kernel)) {
      pass_over(kernel);
    } else if (!run.may_search() && !kernel.bottleneck) {
      continue;
    } else if (Search& search = searches.emplace_back(run, kernel, patterns); search.open()) {
      try_without_model(run, search);
    } else {
      searches.pop_back();
    }
    run.save();
  }
  if (run.exchanges.has_model()) {
    model_rounds(run, searches, gained);
  }
}

}  // namespace kernhone
