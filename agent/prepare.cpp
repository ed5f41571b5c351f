#include <algorithm>

#include "agent/commands.hpp"
#include "agent/discover.hpp"
#include "agent/elsewhere.hpp"
#include "agent/stages.hpp"

namespace kernhone {
namespace {

// With no patch at fault, verifying builds twice, and runs the application or its check six times at most.
constexpr double builds_to_verify = 2;
constexpr double runs_to_verify = 6;
constexpr double margin = 1.5;

bool wants_hints(const RunState& state) {
  return std::ranges::any_of(state.kernels, [](const KernelState& kernel) { return !kernel.stanza.empty(); });
}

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

bool is_complete(const RunState& state) {
  return state.finished && !wants_hints(state) && !state.can_go_further && !state.application.was_cut_short;
}

void prepare(Run& run, bool adds_device) {
  take_device(run, adds_device);
  if (is_complete(run.state)) {
    return;
  }
  if (!run.state.discovered ||
      ((run.state.finished || run.state.is_only_planned) && wants_hints(run.state))) {
    discover(run);
  } else if (lacks_snapshots(run)) {
    retake_snapshots(run);
  }
  run.state.verifying_time =
      std::max(run.state.verifying_time, margin * (builds_to_verify * run.workspace.build_seconds() +
                                                   runs_to_verify * run.workspace.application_seconds()));
  run.state.finished = false;
  for (KernelState& kernel : run.state.kernels) {
    kernel.improvement.reset();
    if (kernel.has_mep) {
      kernel.status = Status::waiting;
      kernel.reason.clear();
    }
  }
  run.save();
}

}  // namespace kernhone
