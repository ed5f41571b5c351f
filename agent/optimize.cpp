#include "agent/optimize.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agent/commands.hpp"
#include "agent/discover.hpp"
#include "agent/elsewhere.hpp"
#include "agent/rounds.hpp"
#include "agent/sources.hpp"
#include "agent/subset.hpp"
#include "mep/folder.hpp"
#include "patch/series.hpp"
#include "patch/verify.hpp"

namespace kernhone {
namespace {

// Of the time that is left once the kernels before it have been made faster.
constexpr double least_share = 0.01;

// They are large, so a run may have been moved without them.
bool lacks_snapshots(const Run& run) {
  return std::ranges::any_of(run.state.kernels, [&](const KernelState& kernel) {
    return kernel.has_mep && !fs::exists(run.mep_folder(kernel.id) / "snapshots");
  });
}

// They are of the same launches, so what is known of each original still holds.
void retake_snapshots(Run& run) {
  const std::vector<KernelState> known = run.state.kernels;
  discover(run);
  for (KernelState& kernel : run.state.kernels) {
    if (const auto before = std::ranges::find(known, kernel.id, &KernelState::id); before != known.end()) {
      kernel.seconds = before->seconds;
      kernel.notes = before->notes;
      kernel.bottleneck = before->bottleneck;
    }
  }
}

void note_gaps(const Run& run, KernelState& kernel) {
  for (const std::string& gap : read_gaps(run.mep_folder(kernel.id))) {
    if (const std::string note = "Not checked: " + gap + "."; std::ranges::count(kernel.notes, note) == 0) {
      kernel.notes.push_back(note);
    }
  }
}

std::optional<Winner> winner_of(const Run& run, Search& search, bool exact) {
  std::optional<Winner> winner = search.conclude(exact);
  if (winner) {
    std::ranges::copy(read_gaps(run.mep_folder(winner->kernel.id)),
                      std::back_inserter(winner->trial.evidence.checks_missing));
    winner->exclusive = !search.state().elsewhere.empty();
  }
  return winner;
}

std::deque<Search> first_round(Run& run, PatternStore& patterns) {
  std::deque<Search> searches;
  double remaining = 1;
  for (KernelState& kernel : run.state.kernels) {
    if (!kernel.has_mep) {
      continue;
    }
    kernel.status = Status::waiting;
    kernel.reason.clear();
    if (run.settings.kernels.empty() && kernel.share < least_share * remaining) {
      kernel.status = Status::skipped;
      kernel.reason = "it takes under 1% of the kernel time that is left";
    } else if (Search& search = searches.emplace_back(run, kernel, patterns); search.open()) {
      note_gaps(run, kernel);
      run.save();
      search.try_rewrites();
      search.try_patterns();
      search.settle();
      remaining -= kernel.share * (1 - 1 / search.best_speedup());
      search.rest();
    } else {
      searches.pop_back();
    }
    run.save();
  }
  return searches;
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
      {run.can_run_application(), commands_at(run.state, run.root), fallback, run.progress, elsewhere});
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
    const fs::path variant_file =
        run.mep_folder(kernel.id) / (run.state.platform == Language::opencl ? "variant.cl" : "variant.cu");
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
    write_file(variant_file, winner->proposal.text);
    kernel.status = Status::improved;
    kernel.reason = winner->proposal.strategy;
    kernel.improvement = {winner->proposal, winner->trial, winner->application_speedup,
                          std::ranges::find(series.patches, kernel.id, &Patch::kernel)->name};
  }
  run.state.application = {verification.verified, verification.kernel_speedup, verification.wall_speedup,
                           verification.reason};
  run.state.finished = true;
  run.save();
}

void take_device(Run& run, bool adds_device) {
  const RunState before = run.state;
  if (!before.discovered || (adds_device && !run.workspace.project().build.empty())) {
    run.state.platform = find_platform(run);
  }
  run.choose_device();
  if (adds_device) {
    keep_results(run, before);
  }
  for (KernelState& kernel : run.state.kernels) {
    std::erase_if(kernel.elsewhere, [&](const Elsewhere& other) {
      return other.device.architecture() == run.state.device.architecture();
    });
  }
}

}  // namespace

void optimize(Run& run, bool adds_device) {
  require_same_sources(run);
  restore_series(run.folder);
  take_device(run, adds_device);
  const bool wants_hints = std::ranges::any_of(
      run.state.kernels, [](const KernelState& kernel) { return !kernel.stanza.empty(); });
  if (run.state.finished && !wants_hints && !run.state.usage.incomplete) {
    return;
  }
  if (!run.state.discovered || (run.state.finished && wants_hints)) {
    discover(run);
  } else if (lacks_snapshots(run)) {
    retake_snapshots(run);
  }
  run.state.finished = false;
  for (KernelState& kernel : run.state.kernels) {
    kernel.improvement.reset();
  }
  PatternStore patterns;
  std::deque<Search> searches = first_round(run, patterns);
  if (run.exchanges.has_model()) {
    model_rounds(run, searches);
  }
  std::vector<Winner> elsewhere;
  for (const KernelState& kernel : run.state.kernels) {
    std::ranges::move(winners_elsewhere(run, kernel), std::back_inserter(elsewhere));
  }
  publish(run, searches, verify_winners(run, searches, elsewhere), elsewhere);
  fs::remove_all(run.folder / "work");
}

}  // namespace kernhone
