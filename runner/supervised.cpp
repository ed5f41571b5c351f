#include "runner/supervised.hpp"

#include <chrono>

#include "kernel/turn.hpp"

namespace kernhone {

std::shared_ptr<FileLock> Supervised::take_turn() {
  std::shared_ptr<FileLock> turn = turn_.lock();
  if (!turn && device_->info().measured) {
    turn_ = turn = std::make_shared<FileLock>(gpu_turn_file());
  }
  return turn;
}

std::shared_ptr<Device> Supervised::in_turn() { return {take_turn(), device_.get()}; }

Execution Supervised::run(std::span<const Launch> launches, const RunOptions& options) {
  const auto turn = take_turn();
  announce_(step_);
  const auto began = std::chrono::steady_clock::now();
  Execution execution = device_->run(launches, options);
  elapsed_ = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  announce_({});
  if (execution.status == Execution::Status::fault && !device_->observes() && step_.name != variant_step) {
    throw FailedStep{step_.name};
  }
  return execution;
}

}  // namespace kernhone
