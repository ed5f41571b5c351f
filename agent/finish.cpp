#include <algorithm>

#include "agent/elsewhere.hpp"
#include "agent/search.hpp"
#include "agent/sources.hpp"
#include "agent/stages.hpp"
#include "mep/folder.hpp"
#include "patch/series.hpp"
#include "patch/verify.hpp"
#include "support/error.hpp"

namespace kernhone {
namespace {

std::optional<Winner> winner_of(const Run& run, Search& search, bool exact) {
  std::optional<Winner> winner = search.conclude(exact);
  if (winner) {
    std::ranges::copy(read_gaps(run.mep_folder(winner->kernel.id)),
                      std::back_inserter(winner->trial.evidence.checks_missing));
    winner->exclusive = !search.state().elsewhere.empty();
    if (run.state.platform == Language::opencl && !winner->exclusive &&
        !parse_variant(winner->proposal.text).plan.empty()) {
      winner->trial.evidence.notes.emplace_back(
          winner->device.is_cpu
              ? "The new code runs only on CPUs, as it was timed on one. A GPU runs the original."
              : "The new code does not run on CPUs, which keep the original.");
    }
  }
  return winner;
}

Verification verify_winners(Run& run, std::deque<Search>& searches, const std::vector<Winner>& elsewhere) {
  std::vector<Winner> winners;
  for (Search& search : searches) {
    if (std::optional<Winner> winner = winner_of(run, search, false)) {
      winners.push_back(std::move(*winner));
    }
  }
  const auto fallback = [&](const Winner& failed) {
    const auto id_of = [](Search& search) { return search.state().id; };
    return winner_of(run, *std::ranges::find(searches, failed.kernel.id, id_of), true);
  };
  return verify(
      run.workspace, std::move(winners),
      {run.can_run_application(), commands_at(run.state, run.root), fallback, run.progress, elsewhere,
       [&] {
         run.state.a_patch_has_failed = true;
         run.save();
       },
       std::bind_front(patched_kernels, std::ref(run))});
}

void publish(Run& run, std::deque<Search>& searches, const Verification& verification,
             std::vector<Winner> others) {
  others.insert(others.begin(), verification.kept.begin(), verification.kept.end());
  const Series series = make_series(run.root, others, repository_prefix(run.root));
  write_series(run.folder / "patches", series);
  for (KernelState& kernel : run.state.kernels) {
    const auto patch = std::ranges::find(series.patches, kernel.id, &Patch::kernel);
    for (Elsewhere& other : kernel.elsewhere) {
      if (other.improvement) {
        other.improvement->patch = patch != series.patches.end() ? patch->name : "";
      }
    }
  }
  for (Search& search : searches) {
    KernelState& kernel = search.state();
    const fs::path variant_file = run.mep_folder(kernel.id) / run.state.variant_file();
    fs::remove(variant_file);
    const auto winner =
        std::ranges::find(verification.kept, kernel.id, [](const Winner& each) { return each.kernel.id; });
    if (winner == verification.kept.end()) {
      kernel.status = Status::unchanged;
      kernel.reason = verification.dropped.contains(kernel.id)
                          ? "dropped: " + verification.dropped.at(kernel.id)
                          : search.why_unchanged();
      continue;
    }
    write_file(variant_file, with_defaults(parse_variant(winner->proposal.text), winner->trial.config));
    kernel.status = Status::improved;
    kernel.reason = winner->proposal.strategy;
    kernel.improvement = {winner->proposal, winner->trial, winner->application_speedup,
                          std::ranges::find(series.patches, kernel.id, &Patch::kernel)->name};
  }
  run.state.application = {verification.verified, verification.kernel_speedup, verification.wall_speedup,
                           verification.reason, verification.was_cut_short};
  run.state.finished = true;
  run.save();
}

}  // namespace

void finish(Run& run, PatternStore& patterns) {
  require_same_sources(run);
  std::deque<Search> searches;
  std::vector<Winner> elsewhere;
  for (KernelState& kernel : run.state.kernels) {
    if (kernel.status == Status::waiting) {
      searches.emplace_back(run, kernel, patterns);
    }
    std::ranges::move(winners_elsewhere(run, kernel), std::back_inserter(elsewhere));
  }
  run.status("verifying the patches");
  const Verification verification = verify_winners(run, searches, elsewhere);
  // Untried patches must neither hide one that is known to fail, nor take the place of verified ones.
  if (verification.was_cut_short && (run.state.a_patch_has_failed || run.state.application.verified)) {
    throw OutOfTime();
  }
  require_same_sources(run);
  publish(run, searches, verification, elsewhere);
  fs::remove_all(run.folder / "work");
}

}  // namespace kernhone
