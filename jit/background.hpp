#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace kernhone::jit {

// Tasks that run one after another on a thread of their own. They must not throw.
class Background {
 public:
  using Task = std::function<void(const std::stop_token&)>;

  void add(Task task);
  // Those that have not ended.
  std::size_t count() const;
  void wait() const;

 private:
  void serve(const std::stop_token& stop);

  mutable std::mutex mutex_;
  mutable std::condition_variable_any changed_;
  std::deque<Task> tasks_;
  // Last, so that it ends before the rest goes.
  std::jthread thread_;
};

}  // namespace kernhone::jit
