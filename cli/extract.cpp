#include <fmt/core.h>

#include <algorithm>

#include "agent/commands.hpp"
#include "agent/discover.hpp"
#include "cli/commands.hpp"
#include "mep/folder.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

const KernelState& only_kernel(const RunState& state, const std::string& selector) {
  if (state.kernels.size() != 1) {
    std::vector<std::string> ids(state.kernels.size());
    std::ranges::transform(state.kernels, ids.begin(), &KernelState::id);
    throw InputError(fmt::format("`{}` matches {}\n  choose one of: {}", selector,
                                 count_text(ids.size(), "kernel"), join(ids, ", ")));
  }
  const KernelState& kernel = state.kernels[0];
  if (!kernel.stanza.empty()) {
    throw InputError(
        fmt::format("{}: {}\n  give `-- APP` on a machine with a GPU, or fill this in and paste it into "
                    "kernhone.toml:\n\n{}",
                    kernel.id, kernel.reason, kernel.stanza));
  }
  if (!kernel.has_mep) {
    throw Error(fmt::format("{}: {}", kernel.id, kernel.reason));
  }
  return kernel;
}

}  // namespace

int extract_command(const Arguments& arguments) {
  const fs::path folder = arguments.output;
  if (fs::exists(folder) && !is_mep(folder) && (!fs::is_directory(folder) || !fs::is_empty(folder))) {
    throw InputError(fmt::format(
        "{}: it is neither an empty folder nor an MEP\n  choose a new folder with -o", folder.string()));
  }
  const TempFolder scratch;
  Settings settings = arguments.settings;
  // Prompts in a folder that goes away could never be answered.
  settings.model = settings.model == "folder" ? "none" : settings.model;
  Run::start(scratch.path(), fs::current_path(), settings);
  Run run(scratch.path(), show_progress);
  run.state.platform = find_platform(run);
  run.choose_device();
  discover(run);
  const std::string selector = join(settings.kernels, ", ");
  const KernelState& kernel = only_kernel(run.state, selector);
  write_mep(folder, read_mep(run.mep_folder(kernel.id)), read_gaps(run.mep_folder(kernel.id)));

  Runner runner(read_mep(folder), run.runner_options(kernel.id));
  const Baseline& baseline = runner.baseline();
  if (!baseline.obstacle.empty()) {
    throw Error(fmt::format("{}: the MEP was written, but no variant can be judged on it: {}",
                            folder.string(), baseline.obstacle));
  }
  fmt::print("{}: {}, {} {}, {} a launch{}\n", folder.string(), kernel.id,
             runner.mep().synthesised() ? "synthesised inputs for" : "captured",
             runner.mep().workloads.size() == 1 ? "1 launch"
                                                : fmt::format("{} launches", runner.mep().workloads.size()),
             duration_text(baseline.seconds), run.has_gpu() ? "" : " (estimated)");
  fmt::print("{}", baseline.reproduced ? "Replay reproduces the application's output.\n" : "");
  for (const std::string& note : baseline.notes) {
    fmt::print("{}\n", printable(note));
  }
  fmt::print("Run it alone with `make -C {0} run`, or judge a variant with `kernhone check {0} VARIANT`.\n",
             shell_word(folder.string()));
  return Exit::done;
}

}  // namespace kernhone
