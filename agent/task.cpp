#include "agent/task.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "agent/stages.hpp"
#include "record/json.hpp"
#include "runner/scheduler.hpp"
#include "support/error.hpp"
#include "support/json.hpp"

namespace kernhone {

KERNHONE_JSON_DEFINE(Task, stage, kernel, adds_device, began, time_limit, stopped, failures)
KERNHONE_JSON_DEFINE(Conclusion, kind, message, requests)

namespace {

constexpr const char* patterns_file = "patterns.sqlite";

// Notes are numbered from 0 and appear whole. This file holds the number of the first that is still to be
// taken.
constexpr const char* next_file = "next";

fs::path note_file(const fs::path& task, std::size_t number) { return task / fmt::format("{}.note", number); }

std::size_t next_note(const fs::path& task) {
  return fs::exists(task / next_file) ? std::stoul(read_file(task / next_file)) : 0;
}

Task task_in(const fs::path& folder) { return unpack(read_file(folder / "task")).get<Task>(); }

// It answers nothing, and keeps the requests for the driver.
class Postponing : public Model {
 public:
  Postponing(const Task& task, std::vector<Request>& requests) : task_(task), requests_(requests) {}

  Reply answer(const Request& request, const std::stop_token& /*stop*/) override {
    if (const auto failure = task_.failures.find(request.id); failure != task_.failures.end()) {
      return {.error = failure->second.first, .overflowed = failure->second.second};
    }
    const std::scoped_lock lock(mutex_);
    requests_.push_back(request);
    return {.pending = true};
  }

 private:
  const Task& task_;
  std::mutex mutex_;
  std::vector<Request>& requests_;
};

Conclusion::Kind work(const fs::path& folder, const Task& task, const std::function<void(const Json&)>& note,
                      std::vector<Request>& requests) {
  const TempFolder own;
  for (const char* file : {record_file, patterns_file}) {
    fs::copy_file(folder.parent_path() / file, own.path() / file);
  }
  Record record = Record::open(own.path());
  Settings settings = record.settings();
  // The driver keeps the budgets.
  settings.max_tokens = 0;
  settings.max_cost = 0;
  record.store(settings);
  Run run(
      folder.parent_path().parent_path().parent_path(),
      [&](const std::string& line) { note({{"line", line}}); }, own.path(),
      settings.model == "none" ? nullptr : std::make_unique<Postponing>(task, requests));
  run.limit_time(task.began, task.time_limit);
  run.record.listen(note);
  if (!task.stopped.empty()) {
    run.exchanges.close(task.stopped);
  }
  PatternStore patterns(own.path() / patterns_file);
  patterns.listen([&](const Pattern& pattern) { note({{"pattern", pattern}}); });
  if (task.stage == Task::Stage::prepare) {
    prepare(run, task.adds_device);
    return Conclusion::Kind::done;
  }
  const DeviceInfo& device = run.state.device;
  if (backend_named(device.backend).obstacle() ||
      describe_device({device.backend, run.target_gpu()}).name != device.name) {
    return Conclusion::Kind::another_device;
  }
  run.workspace.set_platform(backend_named(device.backend).languages.front());
  task.stage == Task::Stage::search ? search_kernels(run, patterns, task.kernel) : finish(run, patterns);
  return Conclusion::Kind::done;
}

// A search speaks only for its own kernel.
void take_state(Run& run, const Task& task, RunState state) {
  if (task.stage == Task::Stage::search) {
    *std::ranges::find(run.state.kernels, task.kernel, &KernelState::id) =
        *std::ranges::find(state.kernels, task.kernel, &KernelState::id);
  } else {
    run.state = std::move(state);
  }
  run.save();
}

}  // namespace

fs::path tasks_folder(const Run& run) { return run.folder / tasks_name; }

std::vector<fs::path> write_tasks(const Run& run, const PatternStore& patterns,
                                  const std::vector<Task>& tasks) {
  // No name comes twice, as a worker that was given up may still write.
  const fs::path batch = tasks_folder(run) / fmt::format("{:.0f}", 1e6 * seconds_now());
  fs::create_directories(batch);
  run.record.copy_to(batch);
  patterns.copy_to(batch / patterns_file);
  std::vector<fs::path> folders;
  for (const Task& task : tasks) {
    write_file(folders.emplace_back(batch / std::to_string(folders.size())) / "task", pack(task));
  }
  return folders;
}

bool gather_notes(Run& run, PatternStore& patterns, const fs::path& task) {
  bool has_news = false;
  for (std::size_t number = next_note(task); fs::exists(note_file(task, number)); ++number) {
    const Json note = unpack(read_file(note_file(task, number)));
    if (note.contains("conclusion")) {
      break;
    }
    if (note.contains("line")) {
      run.progress(note.at("line"));
    } else if (note.contains("pattern")) {
      patterns.remember(note.at("pattern"));
    } else if (note.contains("state")) {
      take_state(run, task_in(task), note.at("state"));
    } else {
      run.record.repeat(note);
      has_news = true;
    }
    write_file(task / next_file, std::to_string(number + 1));
    fs::remove(note_file(task, number));
  }
  return has_news;
}

std::optional<Conclusion> conclusion_of(const fs::path& task) {
  const fs::path file = note_file(task, next_note(task));
  const Json note = fs::exists(file) ? unpack(read_file(file)) : Json();
  return note.contains("conclusion") ? std::optional(note.at("conclusion").get<Conclusion>()) : std::nullopt;
}

void gather_leftovers(Run& run, PatternStore& patterns, bool waits) {
  const fs::path folder = tasks_folder(run);
  if (!fs::exists(folder)) {
    return;
  }
  const bool have_ended = cancel_slurm_jobs(folder, waits ? cancelling_time : 0);
  std::vector<fs::path> tasks;
  for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
    if (file.filename() == "task") {
      tasks.push_back(file.parent_path());
    }
  }
  std::ranges::sort(tasks);
  for (const fs::path& task : tasks) {
    gather_notes(run, patterns, task);
  }
  if (have_ended) {
    fs::remove_all(folder);
  } else if (waits) {
    throw Waiting("Slurm has not yet ended this run's earlier jobs");
  }
}

void do_task(const fs::path& task) {
  std::size_t count = 0;
  const auto note = [&](const Json& json) { write_file(note_file(task, count++), pack(json)); };
  using Kind = Conclusion::Kind;
  const Task wanted = task_in(task);
  Conclusion conclusion;
  const auto ends_with = [&](Kind kind, const std::exception& error) {
    conclusion.kind = kind;
    conclusion.message = error.what();
  };
  try {
    conclusion.kind = work(task, wanted, note, conclusion.requests);
  } catch (const Waiting& error) {
    ends_with(conclusion.requests.empty() ? Kind::waiting : Kind::needs_replies, error);
  } catch (const InputError& error) {
    ends_with(Kind::bad_input, error);
  } catch (const std::exception& error) {
    ends_with(Kind::failed, error);
  }
  note({{"conclusion", conclusion}});
}

}  // namespace kernhone
