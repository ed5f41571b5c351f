#include "agent/elsewhere.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "mep/folder.hpp"
#include "patch/series.hpp"
#include "support/error.hpp"

namespace kernhone {

void keep_results(Run& run, const RunState& finished) {
  const DeviceInfo& left = finished.device;
  const DeviceInfo& next = run.state.device;
  if (left.architecture() == next.architecture()) {
    throw InputError(
        fmt::format("--add-device: the run is for {} already\n  go on where there is another architecture, "
                    "or give --target-gpu",
                    left.architecture()));
  }
  if (run.state.platform == Language::opencl && !(left.measured && next.measured)) {
    throw InputError(
        "--add-device: an OpenCL patch tells devices by their names, which an estimate lacks\n  use real "
        "devices");
  }
  for (KernelState& kernel : run.state.kernels) {
    if (kernel.has_mep) {
      kernel.elsewhere.push_back({left, kernel.improvement});
    }
  }
}

std::vector<Winner> winners_elsewhere(const Run& run, const KernelState& kernel) {
  std::vector<Winner> winners;
  for (const auto& [device, won] : kernel.elsewhere) {
    if (!won) {
      continue;
    }
    Winner winner{.kernel = read_mep(run.mep_folder(kernel.id)).kernel,
                  .proposal = won->proposal,
                  .trial = won->trial,
                  .device = device,
                  .application_speedup = won->application_speedup,
                  .synthesised = run.state.synthesised,
                  .exclusive = true};
    winner.trial.evidence.checks_missing.push_back(fmt::format(
        "a build and a run on {} since its code was joined with another device's", device.architecture()));
    if (const Series alone = make_series(run.root, {&winner, 1}); alone.refused.empty()) {
      winners.push_back(std::move(winner));
    } else {
      run.progress(fmt::format("warning: {} keeps its original on {}: {}", kernel.id, device.architecture(),
                               alone.refused.begin()->second));
    }
  }
  return winners;
}

}  // namespace kernhone
