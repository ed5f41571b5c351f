#pragma once

#include <functional>
#include <string>

#include "agent/exchanges.hpp"
#include "agent/project_file.hpp"
#include "agent/templates.hpp"
#include "patch/workspace.hpp"
#include "record/record.hpp"
#include "runner/runner.hpp"

namespace kernhone {

using Progress = std::function<void(const std::string&)>;

// A limit under this many seconds only ends the search, as no job could keep it.
inline constexpr double least_hard_limit = 60;

// In a run's folder: where its workers' tasks lie.
inline constexpr const char* tasks_name = "tasks";

bool is_run_folder(const fs::path& folder);

// A run folder that is open, and what all the stages of its job share.
struct Run {
  // Throws InputError if another process has it open.
  Run(const fs::path& folder, Progress progress, std::shared_ptr<FileLock> held = nullptr);
  // For a worker, which has a copy of the record in a folder of its own, and a stand-in for the model.
  Run(const fs::path& folder, Progress progress, const fs::path& record_folder, std::unique_ptr<Model> model,
      std::shared_ptr<FileLock> held = nullptr);

  // Creates the folder, or empties one whose run found and asked nothing. `settings.root` is filled in.
  // Returns the run's lock, for its constructor.
  static std::shared_ptr<FileLock> start(const fs::path& folder, const fs::path& root, Settings settings);
  // Gives a run other settings. Throws InputError, and leaves it as it was, if it could not go on with them.
  static void change(const fs::path& folder, const std::function<void(Settings&)>& changes);

  void save();
  // For RunState::platform.
  void choose_device();
  bool has_gpu() const { return state.device.measured; }
  bool can_run_application() const;
  bool records() const { return !settings.application.empty() && can_run_application(); }
  std::string target_gpu() const { return choose_target_gpu(settings.target_gpu, state.platform); }
  // It lasts that long from `start`, which is as in seconds_now().
  void limit_time(double start, double seconds);
  // Time is kept for verifying what was found: a fifth of the limit, or more if the application is slow.
  double search_end() const;
  bool may_search() const { return seconds_now() < search_end(); }
  // When the application's commands are cut short, so that there is time to write what was found.
  double deadline() const;
  bool is_overdue() const { return seconds_now() >= deadline(); }
  fs::path mep_folder(const std::string& kernel) const { return folder / "kernels" / kernel; }
  RunnerOptions runner_options(const std::string& kernel) const;

  const fs::path folder;
  const Progress progress;
  const std::shared_ptr<FileLock> lock;
  Record record;
  const Settings settings;
  RunState state;
  const fs::path root;
  const ProjectFile project_file;
  const Templates templates;
  Exchanges exchanges;
  Workspace workspace;
  // What is being done, for a line that the next one replaces.
  Progress status = [](const std::string&) {};
  double began = 0;
  // 0 is none.
  double time_limit = 0;
};

}  // namespace kernhone
