#include "agent/optimize.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "report/report.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

int carry_on(const fs::path& folder, bool adds_device = false) {
  Run run(folder, show_progress);
  try {
    optimize(run, adds_device);
  } catch (const Waiting& waiting) {
    write_reports(run.record, run.folder);
    throw Waiting(
        fmt::format("{}\n  then run `kernhone resume {}`", waiting.what(), shell_word(folder.string())));
  }
  write_reports(run.record, run.folder);
  fmt::print("{}", printable(summary_text(run.state, folder)));
  return Exit::done;
}

// A folder that the user made stays, and so does a link to one.
void discard(const fs::path& folder, bool existed) {
  for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(folder), {})) {
    fs::remove_all(entry);
  }
  if (!existed) {
    fs::remove(folder);
  }
}

}  // namespace

int optimize_command(const Arguments& arguments) {
  if (const auto model = model_of(arguments.settings)) {
    model->check();
  }
  const bool existed = fs::exists(arguments.run);
  Run::start(arguments.run, fs::current_path(), arguments.settings);
  try {
    return carry_on(arguments.run);
  } catch (const InputError&) {
    if (!Record::open(arguments.run).state().discovered) {
      discard(arguments.run, existed);
    }
    throw;
  }
}

int resume_command(const Arguments& arguments, const std::function<void(Settings&)>& changes) {
  // A change of settings, as by an earlier try at this, leaves the results as they are.
  if (const RunState state = Record::open(arguments.run).state();
      arguments.adds_device &&
      (!state.discovered || std::ranges::count(state.kernels, Status::waiting, &KernelState::status) > 0)) {
    throw InputError(
        fmt::format("{}: the run has not finished\n  go on without --add-device first", arguments.run));
  }
  Run::change(arguments.run, changes);
  return carry_on(arguments.run, arguments.adds_device);
}

}  // namespace kernhone
