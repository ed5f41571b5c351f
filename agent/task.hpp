#pragma once

#include <optional>

#include "agent/run.hpp"
#include "patterns/store.hpp"

// A stage of a run that a worker does, on another GPU or another machine. The driver alone writes to the
// run's record and the pattern store, and alone calls the model. A worker has copies of those two, and leaves
// a note in its task's folder for each thing that it learns, so that nothing is lost if it is killed.
namespace kernhone {

struct Task {
  enum class Stage { prepare, search, finish };

  Stage stage = Stage::prepare;
  // For a search.
  std::string kernel;
  bool adds_device = false;
  // Run::began and Run::time_limit.
  double began = 0;
  double time_limit = 0;
  // Why the model is asked no more, or "".
  std::string stopped;
  // For each request that has failed: why, and whether its prompt was too long.
  std::map<std::string, std::pair<std::string, bool>> failures;
};

// How a worker ended.
struct Conclusion {
  enum class Kind { done, needs_replies, waiting, bad_input, failed, another_device };

  Kind kind = Kind::done;
  std::string message;
  std::vector<Request> requests;
};

fs::path tasks_folder(const Run& run);

// Makes a folder for each, in a new batch with copies of the record and the patterns as they stand.
std::vector<fs::path> write_tasks(const Run& run, const PatternStore& patterns,
                                  const std::vector<Task>& tasks);

// Takes in the notes that have come, and removes them. Returns whether any held a trial or an attempt.
bool gather_notes(Run& run, PatternStore& patterns, const fs::path& task);

// Only once every note before it has been gathered.
std::optional<Conclusion> conclusion_of(const fs::path& task);

// Cancels the workers of an earlier process, and keeps what they found. If it `waits`, it throws Waiting
// unless they have ended.
void gather_leftovers(Run& run, PatternStore& patterns, bool waits);

// In the worker.
void do_task(const fs::path& task);

}  // namespace kernhone
