#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "kernel/turn.hpp"
#include "runner/scheduler.hpp"
#include "support/process.hpp"

namespace kernhone {
namespace {

class GpuPool : public Scheduler {
 public:
  GpuPool(const std::string& backend, const std::vector<std::size_t>& numbers, int jobs) {
    for (int job = 0; job < jobs; ++job) {
      if (numbers.size() < 2) {
        add_thread({}, "");
        continue;
      }
      for (const std::size_t number : numbers) {
        add_thread(only_gpu(backend, number), "on GPU " + std::to_string(number));
      }
    }
  }

  void start(const std::vector<fs::path>& tasks) override {
    const std::scoped_lock lock(mutex_);
    for (const fs::path& task : tasks) {
      tasks_[task];
      queue_.push_back(task);
    }
    wanted_.notify_all();
  }

  Standing standing_of(const fs::path& task) override {
    const std::scoped_lock lock(mutex_);
    return tasks_.at(task).standing;
  }

  void cancel(const fs::path& task) override {
    const std::scoped_lock lock(mutex_);
    tasks_.at(task).stop.request_stop();
    if (std::erase(queue_, task) > 0) {
      tasks_.at(task).standing = {Standing::Stage::ended, "was cancelled"};
    }
  }

 private:
  struct Task {
    Standing standing;
    std::stop_source stop;
  };

  using Environment = std::map<std::string, std::string>;

  void add_thread(const Environment& environment, const std::string& place) {
    threads_.emplace_back([=, this](const std::stop_token& stop) { serve(environment, place, stop); });
  }

  void serve(const Environment& environment, const std::string& place, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (wanted_.wait(lock, stop, [&] { return !queue_.empty(); }) && !stop.stop_requested()) {
      const fs::path folder = std::move(queue_.front());
      queue_.pop_front();
      Task& task = tasks_.at(folder);
      task.standing = {Standing::Stage::running, place};
      const std::stop_callback give_up(stop, [&] { task.stop.request_stop(); });
      lock.unlock();
      std::string ending;
      try {
        const Finished finished = run({.words = {kernhone_program(), "task", folder},
                                       .environment = environment,
                                       .stop = task.stop.get_token()});
        ending = finished.ending();
        write_file(folder / "log", finished.errors);
      } catch (const std::exception& error) {
        ending = std::string("failed: ") + error.what();
      }
      lock.lock();
      task.standing = {Standing::Stage::ended, ending};
    }
  }

  std::mutex mutex_;
  std::condition_variable_any wanted_;
  std::map<fs::path, Task> tasks_;
  std::deque<fs::path> queue_;
  // Last, so that they end before the rest goes.
  std::vector<std::jthread> threads_;
};

}  // namespace

std::unique_ptr<Scheduler> schedule_on_gpus(const std::string& backend,
                                            const std::vector<std::size_t>& numbers, int jobs) {
  return std::make_unique<GpuPool>(backend, numbers, jobs);
}

}  // namespace kernhone
