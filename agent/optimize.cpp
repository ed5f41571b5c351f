#include "agent/optimize.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agent/dispatch.hpp"
#include "agent/plan.hpp"
#include "agent/sources.hpp"
#include "agent/stages.hpp"
#include "agent/subset.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// Those of the run's model, as times from another say nothing of it.
std::vector<std::size_t> gpus_of(const DeviceInfo& device) {
  const auto list = backend_named(device.backend).gpus;
  const std::vector<std::string> names = list != nullptr ? list() : std::vector<std::string>();
  std::vector<std::size_t> numbers;
  for (std::size_t number = 0; number < names.size(); ++number) {
    if (names[number] == device.name) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

void search_here(Run& run, PatternStore& patterns) {
  const std::vector<std::size_t> gpus = gpus_of(run.state.device);
  if ((gpus.size() > 1 || run.settings.jobs > 1) &&
      std::ranges::count(run.state.kernels, Status::waiting, &KernelState::status) > 1) {
    run.progress(fmt::format("searching up to {} kernels at once{}",
                             std::max<std::size_t>(gpus.size(), 1) * run.settings.jobs,
                             gpus.size() > 1 ? fmt::format(", on {} GPUs", gpus.size()) : ""));
    Dispatcher(run, patterns, schedule_on_gpus(run.state.device.backend, gpus, run.settings.jobs))
        .search_kernels();
  } else {
    search_kernels(run, patterns);
  }
}

}  // namespace

void optimize(Run& run, const Intent& intent) {
  require_same_sources(run);
  restore_series(run.folder);
  // The next save forgets what the last process knew of its requests.
  run.state.can_go_further |= run.state.usage.incomplete;
  PatternStore patterns;
  gather_leftovers(run, patterns, true);
  if (intent.is_dry) {
    run.state.is_only_planned = true;
    run.exchanges.close("this is a dry run");
  }
  if (!run.state.discovered) {
    std::ranges::for_each(lines_of(outlook_text(run)), run.progress);
  }
  if (run.settings.slurm && is_complete(run.state) && !intent.adds_device) {
    return;
  }
  std::optional<Dispatcher> cluster;
  if (run.settings.slurm) {
    cluster.emplace(run, patterns, schedule_on_slurm(*run.settings.slurm, tasks_folder(run), run.root));
  }
  cluster ? cluster->prepare(intent.adds_device) : prepare(run, intent.adds_device);
  if (run.state.finished || intent.is_dry) {
    return;
  }
  run.state.is_only_planned = false;
  run.save();
  std::ranges::for_each(lines_of(plan_text(run)), run.progress);
  cluster ? cluster->search_kernels() : search_here(run, patterns);
  run.state.can_go_further = !run.may_search();
  cluster ? cluster->finish() : finish(run, patterns);
}

}  // namespace kernhone
