#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "agent/project_file.hpp"
#include "llm/model.hpp"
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

  void save() { record.store(state); }
  void choose_device();
  bool has_gpu() const { return state.device.measured; }
  // The last fifth of the time limit is kept for confirming and verifying what was found.
  bool may_search() const;
  fs::path mep_folder(const std::string& kernel) const { return folder / "kernels" / kernel; }
  RunnerOptions runner_options(const std::string& kernel) const;
  // Each reply is paid for once. Throws Waiting, once all are asked, if any is not there yet.
  std::vector<Reply> ask(std::vector<Request> requests);

  const fs::path folder;
  const Progress progress;
  const FileLock lock;
  Record record;
  const Settings settings;
  RunState state;
  const fs::path root;
  const ProjectFile project_file;
  const std::unique_ptr<Model> model;
  Workspace workspace;
  const std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();
};

}  // namespace kernhone
