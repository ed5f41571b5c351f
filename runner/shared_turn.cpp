#include "runner/shared_turn.hpp"

namespace kernhone {
namespace {

constexpr std::chrono::milliseconds longest_pause(10);
// After this it queues again, so that those who wait get their turn.
constexpr std::chrono::milliseconds longest_turn(200);

}  // namespace

SharedTurn::SharedTurn() : watcher_([this](const std::stop_token& stop) { give_up_when_idle(stop); }) {}

std::shared_ptr<void> SharedTurn::use() {
  const std::scoped_lock lock(mutex_);
  if (!turn_ || (users_ == 0 && Clock::now() > taken_ + longest_turn)) {
    turn_.emplace(GpuTurn::Kind::shared);
    taken_ = Clock::now();
    changed_.notify_all();
  }
  ++users_;
  return {nullptr, [this](void*) {
            const std::scoped_lock done(mutex_);
            --users_;
            last_used_ = Clock::now();
          }};
}

void SharedTurn::give_up() {
  const std::scoped_lock lock(mutex_);
  turn_.reset();
}

void SharedTurn::give_up_when_idle(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return turn_.has_value(); }) && !stop.stop_requested()) {
    changed_.wait_for(lock, longest_pause / 2);
    if (users_ == 0 && Clock::now() > last_used_ + longest_pause) {
      turn_.reset();
    }
  }
}

}  // namespace kernhone
