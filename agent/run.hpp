#pragma once

#include <chrono>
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

// A run folder that is open, and what all the stages of its job share.
struct Run {
  // Throws InputError if another process has it open.
  Run(const fs::path& folder, Progress progress);

  // Creates the folder, or empties one whose run found and asked nothing. `settings.root` is filled in.
  static void start(const fs::path& folder, const fs::path& root, Settings settings);
  // Gives a run other settings. Throws InputError, and leaves it as it was, if it could not go on with them.
  static void change(const fs::path& folder, const std::function<void(Settings&)>& changes);

  void save();
  // For RunState::platform.
  void choose_device();
  bool has_gpu() const { return state.device.measured; }
  bool can_run_application() const;
  bool records() const { return !settings.application.empty() && can_run_application(); }
  std::string target_gpu() const { return choose_target_gpu(settings.target_gpu, state.platform); }
  // The last fifth of the time limit is kept for confirming and verifying what was found.
  bool may_search() const;
  fs::path mep_folder(const std::string& kernel) const { return folder / "kernels" / kernel; }
  RunnerOptions runner_options(const std::string& kernel) const;

  const fs::path folder;
  const Progress progress;
  const FileLock lock;
  Record record;
  const Settings settings;
  RunState state;
  const fs::path root;
  const ProjectFile project_file;
  const Templates templates;
  Exchanges exchanges;
  Workspace workspace;
  const std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();
};

}  // namespace kernhone
