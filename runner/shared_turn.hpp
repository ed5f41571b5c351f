#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "kernel/turn.hpp"

namespace kernhone {

// A shared GpuTurn that lasts from one use to the next if they follow closely. A check makes thousands of
// small calls, and each would otherwise queue behind every job that waits to time something.
class SharedTurn {
 public:
  SharedTurn();

  // It is held while the result lives, and a moment longer.
  std::shared_ptr<void> use();
  // At once, which must not be during a use.
  void give_up();

 private:
  using Clock = std::chrono::steady_clock;

  void give_up_when_idle(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<GpuTurn> turn_;
  int users_ = 0;
  Clock::time_point taken_;
  Clock::time_point last_used_;
  // Last, so that it ends before the rest goes.
  std::jthread watcher_;
};

}  // namespace kernhone
