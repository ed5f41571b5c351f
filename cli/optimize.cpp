#include "agent/optimize.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "agent/plan.hpp"
#include "cli/commands.hpp"
#include "cli/stop.hpp"
#include "report/report.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// In seconds.
constexpr double job_margin = 10;

// Inside a Slurm job, the job's own end is a limit too.
double time_limit_of(const Settings& settings) {
  const double job_end = std::strtod(environment_value("SLURM_JOB_END_TIME").value_or("0").c_str(), nullptr);
  const double in_job = job_end - seconds_now() - job_margin;
  return in_job > 0 && (settings.time_limit <= 0 || in_job < settings.time_limit) ? in_job
                                                                                  : settings.time_limit;
}

void work_on(Run& run, const Intent& intent) {
  run.limit_time(seconds_now(), time_limit_of(run.settings));
  guard_run(run.folder, run.time_limit >= least_hard_limit ? run.time_limit - 1 : 0);
  const LiveStatus status;
  run.status = LiveStatus::show;
  try {
    optimize(run, intent);
  } catch (const Waiting& waiting) {
    write_reports(run.record, run.folder);
    throw Waiting(fmt::format("{}\n  then run {}", waiting.what(), resume_text(run.folder)));
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(
        fmt::format("{}\n  what was found is saved; go on with {}", error.what(), resume_text(run.folder)));
  }
}

int carry_on(const fs::path& folder, const Intent& intent, std::shared_ptr<FileLock> lock = nullptr) {
  Run run(folder, show_progress, std::move(lock));
  work_on(run, intent);
  write_reports(run.record, run.folder);
  fmt::print(
      "{}",
      printable(intent.is_dry ? fmt::format("{}Go on with {}, or run the same command without --dry-run.\n",
                                            plan_text(run), resume_text(folder))
                              : summary_text(run.state, folder)));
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
  const std::shared_ptr<FileLock> lock = Run::start(arguments.run, fs::current_path(), arguments.settings);
  try {
    return carry_on(arguments.run, {.is_dry = arguments.is_dry}, lock);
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
  return carry_on(arguments.run, {.adds_device = arguments.adds_device});
}

}  // namespace kernhone
