#include "agent/dispatch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/stages.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Stage = Scheduler::Standing::Stage;

constexpr int most_losses = 4;
constexpr double pause = 0.1;

}  // namespace

std::string Dispatcher::Errand::name() const {
  return task.stage == Task::Stage::search    ? task.kernel
         : task.stage == Task::Stage::prepare ? "capture"
                                              : "verification";
}

Dispatcher::Dispatcher(Run& run, PatternStore& patterns, std::unique_ptr<Scheduler> scheduler)
    : run_(run), patterns_(patterns), scheduler_(std::move(scheduler)) {}

Dispatcher::~Dispatcher() {
  scheduler_.reset();
  try {
    gather_leftovers(run_, patterns_, false);
  } catch (const std::exception&) {
    // The notes stay for `resume`.
    return;
  }
}

void Dispatcher::prepare(bool adds_device) {
  errands_ = {{{.stage = Task::Stage::prepare, .adds_device = adds_device}}};
  see_through();
}

void Dispatcher::search_kernels() {
  errands_.clear();
  // A small kernel may become worth it once the larger ones are faster.
  for (add_searches(); !std::ranges::all_of(errands_, &Errand::is_done); add_searches()) {
    see_through();
  }
  while (std::ranges::any_of(errands_, [](const Errand& errand) { return !errand.awaited.empty(); })) {
    hear_replies();
  }
  for (KernelState& kernel : run_.state.kernels) {
    if (kernel.status == Status::waiting && !is_worth_searching(run_, kernel)) {
      pass_over(kernel);
    }
  }
  run_.save();
  run_.exchanges.require_replies();
}

void Dispatcher::finish() {
  errands_ = {{{.stage = Task::Stage::finish}}};
  try {
    see_through();
  } catch (const OutOfTime&) {
    // Past the deadline it needs no device, and only writes what was found.
    if (!run_.state.finished) {
      kernhone::finish(run_, patterns_);
    }
    fs::remove_all(run_.folder / "work");
  }
}

void Dispatcher::add_searches() {
  for (const KernelState& kernel : run_.state.kernels) {
    if (kernel.status == Status::waiting &&
        std::ranges::count(errands_, kernel.id, [](const Errand& each) { return each.task.kernel; }) == 0 &&
        is_worth_searching(run_, kernel)) {
      errands_.push_back({{.stage = Task::Stage::search, .kernel = kernel.id}});
    }
  }
}

void Dispatcher::see_through() {
  while (!std::ranges::all_of(errands_, &Errand::is_done)) {
    if (!run_.may_search() && errands_.front().task.stage == Task::Stage::search) {
      run_.exchanges.close("the time limit was reached");
    }
    start_those_that_can();
    show_status();
    hear_replies();
    for (Errand& errand : errands_) {
      if (!errand.folder.empty()) {
        watch(errand);
      }
    }
  }
}

void Dispatcher::start_those_that_can() {
  std::vector<Errand*> ready;
  std::vector<Task> tasks;
  for (Errand& errand : errands_) {
    if (errand.is_done || !errand.folder.empty() || !errand.awaited.empty()) {
      continue;
    }
    errand.is_done = errand.task.stage == Task::Stage::search && !run_.may_search();
    if (!errand.is_done) {
      ready.push_back(&errand);
      Task& task = tasks.emplace_back(errand.task);
      task.began = run_.began;
      task.time_limit = run_.time_limit;
      task.stopped = run_.exchanges.usage().stopped;
      task.failures = failures_;
    }
  }
  if (ready.empty()) {
    return;
  }
  run_.save();
  const std::vector<fs::path> folders = write_tasks(run_, patterns_, tasks);
  scheduler_->start(folders);
  for (std::size_t i = 0; i < ready.size(); ++i) {
    ready[i]->folder = folders[i];
  }
}

void Dispatcher::watch(Errand& errand) {
  const auto [stage, detail, delay] = scheduler_->standing_of(errand.folder);
  errand.losses = gather_notes(run_, patterns_, errand.folder) ? 0 : errand.losses;
  const bool is_search = errand.task.stage == Task::Stage::search;
  // A worker that verifies has the same deadline, and then writes the patches itself.
  const bool is_late =
      run_.is_overdue() && (is_search || stage != Stage::running ||
                            seconds_now() > (run_.deadline() + run_.began + run_.time_limit) / 2);
  if (const std::optional<Conclusion> conclusion = conclusion_of(errand.folder)) {
    conclude(errand, *conclusion);
  } else if (is_late || (is_search && stage == Stage::pending && !run_.may_search())) {
    release(errand);
    errand.is_done = true;
    if (!is_search) {
      throw OutOfTime();
    }
  } else if (stage == Stage::ended) {
    errand.ended = std::min(errand.ended, seconds_now());
    if (seconds_now() >= errand.ended + delay) {
      const fs::path log = errand.folder / "log";
      const std::string printed = fs::exists(log) ? std::string(trim(last_lines(read_file(log), 5))) : "";
      lose(errand, detail,
           (printed.empty() ? "" : indent(printed, "    ") + "\n") +
               "  give its jobs more time or memory, and see that they reach this folder");
    }
  } else if (const std::string standing = (stage == Stage::pending ? "pending: " : "running ") + detail;
             !detail.empty() && std::exchange(errand.standing, standing) != standing) {
    run_.progress(fmt::format("{}: {}", errand.name(), standing));
  }
}

void Dispatcher::release(Errand& errand) {
  if (!conclusion_of(errand.folder)) {
    scheduler_->cancel(errand.folder);
  }
  const fs::path batch = errand.folder.parent_path();
  errand.folder.clear();
  errand.ended = never;
  if (std::ranges::none_of(errands_,
                           [&](const Errand& other) { return other.folder.parent_path() == batch; })) {
    std::error_code still_in_use;
    fs::remove_all(batch, still_in_use);
  }
}

void Dispatcher::conclude(Errand& errand, const Conclusion& conclusion) {
  using Kind = Conclusion::Kind;
  if (conclusion.kind == Kind::another_device) {
    lose(errand, "had no " + run_.state.device.name,
         "  keep the jobs to one model of GPU, as with --constraint or --gres=gpu:TYPE:1");
    return;
  }
  // The fault may be that node's or that GPU's alone.
  if (conclusion.kind == Kind::failed) {
    lose(errand, "failed", indent(conclusion.message, "  "));
    return;
  }
  release(errand);
  if (conclusion.kind == Kind::bad_input) {
    throw InputError(conclusion.message);
  }
  if (conclusion.kind == Kind::waiting) {
    throw Waiting(conclusion.message);
  }
  errand.is_done = conclusion.kind == Kind::done;
  for (const Request& request : conclusion.requests) {
    if (errand.awaited.insert(request.id).second) {
      run_.exchanges.ask(request);
    }
  }
}

void Dispatcher::lose(Errand& errand, const std::string& how, const std::string& advice) {
  release(errand);
  if (++errand.losses < most_losses) {
    run_.progress(fmt::format("{}: its worker {}, so another goes on", errand.name(), how));
    return;
  }
  const std::string cause = fmt::format("{} workers in a row got nowhere, and the last {}", most_losses, how);
  if (errand.task.stage != Task::Stage::search) {
    throw Error(fmt::format("{}: {}\n{}", errand.name(), cause, advice));
  }
  errand.is_done = true;
  std::ranges::find(run_.state.kernels, errand.task.kernel, &KernelState::id)->left = cause;
  run_.exchanges.note_unanswered();
  run_.progress(fmt::format("warning: {}: left, as {}\n{}", errand.name(), cause, advice));
}

void Dispatcher::hear_replies() {
  for (const Reply& reply : run_.exchanges.take(pause)) {
    if (!reply.error.empty()) {
      failures_[reply.id] = {reply.error, reply.overflowed};
    }
    for (Errand& errand : errands_) {
      if (errand.awaited.erase(reply.id) > 0 && reply.pending) {
        errand.is_done = true;
      }
    }
  }
  // Nothing comes after a stage that waits for a person's replies.
  if (errands_.front().task.stage != Task::Stage::search && errands_.front().awaited.empty()) {
    run_.exchanges.require_replies();
  }
}

void Dispatcher::show_status() const {
  const auto asks = [](const Errand& errand) { return !errand.awaited.empty(); };
  const auto is_out = [](const Errand& errand) { return !errand.folder.empty(); };
  run_.status(fmt::format("{} with workers, {} with the model, {} done",
                          std::ranges::count_if(errands_, is_out), std::ranges::count_if(errands_, asks),
                          std::ranges::count_if(errands_, &Errand::is_done)));
}

}  // namespace kernhone
