#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace kernhone {

// Runs `kernhone task FOLDER` somewhere that has a device, with what it prints in FOLDER/log. Tasks that have
// not ended are cancelled with it.
class Scheduler {
 public:
  struct Standing {
    enum class Stage { pending, running, ended };

    Stage stage = Stage::pending;
    // Why it waits, or how it ended.
    std::string detail;
    // How long its files may take to be seen here, once it has ended.
    double delay = 0;
  };

  virtual ~Scheduler() = default;

  // The folders are named 0, 1, ..., in one parent. Throws InputError if they are refused for good.
  virtual void start(const std::vector<fs::path>& tasks) = 0;
  // Quick enough to be asked several times a second.
  virtual Standing standing_of(const fs::path& task) = 0;
  virtual void cancel(const fs::path& task) = 0;
};

// `jobs` tasks at a time on each of these GPUs of this machine. With fewer than two, on its one device.
std::unique_ptr<Scheduler> schedule_on_gpus(const std::string& backend,
                                            const std::vector<std::size_t>& numbers, int jobs);

// Each batch is a job array, with sbatch's `options`. `folder` holds the batches, and names the jobs.
std::unique_ptr<Scheduler> schedule_on_slurm(const std::string& options, const fs::path& folder,
                                             const fs::path& root);

// In seconds. Slurm gives a job half a minute or so to end.
inline constexpr double cancelling_time = 120;

// Cancels the jobs that an earlier process left for that folder, and waits a while for their end. Returns
// whether none is left.
bool cancel_slurm_jobs(const fs::path& folder, double patience);

}  // namespace kernhone
