#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>
#include <thread>

#include "runner/scheduler.hpp"
#include "support/clock.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/process.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Stage = Scheduler::Standing::Stage;

// Its presence says that there may be jobs. It holds their name, which finds even one whose id was never
// seen.
constexpr const char* name_file = "slurm-name";
constexpr double command_limit = 120;
// A controller serves a whole cluster, so it is asked less often the longer nothing is submitted.
constexpr double least_pause = 0.5;
constexpr double longest_pause = 30;
// NFS may remember for this long that a folder was empty.
constexpr double file_delay = 70;
constexpr int most_refusals = 10;
constexpr std::array ended_states = {"BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
                                     "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};

Finished ask(std::vector<std::string> words, const std::string& input = "") {
  return run({.words = std::move(words), .input = input, .time_limit = command_limit});
}

// By "ARRAY_INDEX". Nothing if the controller does not answer.
std::optional<std::map<std::string, Scheduler::Standing>> jobs_named(const std::string& name) {
  const Finished finished =
      ask({"squeue", "--noheader", "--array", "--states=all", "--name=" + name, "--format=%F_%K|%T|%r"});
  std::map<std::string, Scheduler::Standing> jobs;
  for (const std::string& line : lines_of(finished.output)) {
    if (const std::vector<std::string> fields = split(line, '|'); fields.size() == 3) {
      const std::string& state = fields[1];
      jobs[fields[0]] =
          std::ranges::count(ended_states, state) > 0
              ? Scheduler::Standing{Stage::ended, fmt::format("ended as {} in job {}", state, fields[0]),
                                    state == "COMPLETED" ? file_delay : 0}
          : state == "PENDING" ? Scheduler::Standing{Stage::pending, fields[2] == "None" ? "" : fields[2]}
                               : Scheduler::Standing{Stage::running, "as job " + fields[0]};
    }
  }
  return finished.ok() ? std::optional(jobs) : std::nullopt;
}

// A full queue or a busy controller.
bool may_pass(const std::string& refusal) {
  return std::ranges::any_of(std::array{"temporarily", "timed out", "Unable to contact", "MaxSubmit"},
                             [&](const char* sign) { return contains(refusal, sign); });
}

class Slurm : public Scheduler {
 public:
  Slurm(const std::string& options, fs::path folder, fs::path root)
      : options_(split_words(options)),
        folder_(std::move(folder)),
        root_(std::move(root)),
        name_("kernhone-" +
              digest(fmt::format("{} {} {}", folder_.string(), getpid(), seconds_now())).substr(0, 12)) {
    if (!find_program("sbatch")) {
      throw InputError(
          "--slurm: there is no `sbatch` on the PATH\n  run this on a login node, or load Slurm's module");
    }
    write_file(folder_ / name_file, name_);
  }

  ~Slurm() override {
    try {
      cancel_slurm_jobs(folder_, 0);
    } catch (const std::exception&) {
      // The name's file stays, so `resume` tries again.
      return;
    }
  }

  void start(const std::vector<fs::path>& tasks) override {
    waiting_.push_back(tasks);
    submit();
  }

  Standing standing_of(const fs::path& task) override {
    if (const double now = seconds_now();
        now > looked_ + std::clamp((now - submitted_) / 20, least_pause, longest_pause)) {
      submit();
      look();
    }
    return jobs_.contains(task) ? jobs_.at(task).standing : Standing{Stage::pending, refusal_};
  }

  void cancel(const fs::path& task) override {
    if (jobs_.contains(task)) {
      ask({"scancel", jobs_.at(task).id});
    }
    jobs_[task].standing = {Stage::ended, "was cancelled"};
  }

 private:
  struct Job {
    std::string id;
    Standing standing;
  };

  void submit() {
    std::erase_if(waiting_, [&](const std::vector<fs::path>& tasks) {
      return std::ranges::none_of(
          tasks, [&](const fs::path& task) { return fs::exists(task) && !jobs_.contains(task); });
    });
    while (!waiting_.empty() && seconds_now() >= retry_at_) {
      const std::vector<fs::path>& tasks = waiting_.front();
      const std::optional<std::string> array = array_for(tasks);
      if (!array) {
        return;
      }
      arrays_.insert(*array);
      for (const fs::path& task : tasks) {
        if (const std::string id = *array + "_" + task.filename().string();
            !jobs_.try_emplace(task, Job{id}).second) {
          ask({"scancel", id});
        }
      }
      waiting_.erase(waiting_.begin());
      submitted_ = seconds_now();
      refusals_ = 0;
    }
  }

  std::optional<std::string> array_for(const std::vector<fs::path>& tasks) {
    // A controller can take a job and then fail to say so.
    if (refusals_ > 0) {
      const auto known = jobs_named(name_);
      if (!known) {
        refuse({.errors = "Unable to contact slurm controller"});
        return std::nullopt;
      }
      for (const auto& [id, standing] : *known) {
        if (std::string array = id.substr(0, id.find('_')); !arrays_.contains(array)) {
          return array;
        }
      }
    }
    const fs::path batch = tasks.at(0).parent_path();
    std::vector<std::string> words = options_;
    words.insert(words.begin(), "sbatch");
    // A job that Slurm started again would begin from an old copy of the record.
    words.insert(words.end(), {"--parsable", "--no-requeue", "--job-name=" + name_,
                               "--chdir=" + root_.string(), fmt::format("--array=0-{}", tasks.size() - 1),
                               "--output=" + replace_all(batch.string(), "%", "%%") + "/%a/log"});
    const Finished finished =
        ask(words, fmt::format("#!/bin/sh\nexec {} task {}/\"$SLURM_ARRAY_TASK_ID\"\n",
                               shell_word(kernhone_program().string()), shell_word(batch.string())));
    if (!finished.ok()) {
      refuse(finished);
      return std::nullopt;
    }
    return std::string(trim(finished.output.substr(0, finished.output.find(';'))));
  }

  void refuse(const Finished& finished) {
    refusal_ = trim(last_lines(finished.errors, 1));
    if (!may_pass(finished.errors) && !finished.timed_out) {
      throw InputError(fmt::format("sbatch refuses the job:\n{}\n  mend the options of --slurm",
                                   indent(trim(finished.errors), "    ")));
    }
    if (++refusals_ == most_refusals) {
      throw Waiting("Slurm takes no jobs at present: " + refusal_);
    }
    retry_at_ = seconds_now() + (1 << refusals_);
  }

  void look() {
    const auto known = jobs_named(name_);
    for (auto& [task, job] : jobs_) {
      if (known && job.standing.stage != Stage::ended) {
        job.standing = known->contains(job.id)
                           ? known->at(job.id)
                           : Standing{Stage::ended, "left the queue as job " + job.id, file_delay};
      }
    }
    looked_ = seconds_now();
  }

  const std::vector<std::string> options_;
  const fs::path folder_;
  const fs::path root_;
  const std::string name_;
  std::vector<std::vector<fs::path>> waiting_;
  std::map<fs::path, Job> jobs_;
  std::set<std::string> arrays_;
  double submitted_ = 0;
  double looked_ = 0;
  double retry_at_ = 0;
  int refusals_ = 0;
  std::string refusal_;
};

}  // namespace

std::unique_ptr<Scheduler> schedule_on_slurm(const std::string& options, const fs::path& folder,
                                             const fs::path& root) {
  return std::make_unique<Slurm>(options, folder, root);
}

bool cancel_slurm_jobs(const fs::path& folder, double patience) {
  // Where there is no Slurm, the run has been moved away from its jobs.
  if (!fs::exists(folder / name_file) || !find_program("scancel")) {
    return true;
  }
  const std::string name = read_file(folder / name_file);
  ask({"scancel", "--name=" + name});
  for (const double end = seconds_now() + patience;;
       std::this_thread::sleep_for(std::chrono::duration<double>(least_pause))) {
    const auto jobs = jobs_named(name);
    if (jobs &&
        std::ranges::all_of(*jobs, [](const auto& job) { return job.second.stage == Stage::ended; })) {
      fs::remove(folder / name_file);
      return true;
    }
    if (seconds_now() >= end) {
      return false;
    }
  }
}

}  // namespace kernhone
