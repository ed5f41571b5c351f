#include "runner/supervised.hpp"

#include <algorithm>
#include <chrono>

namespace kernhone {
namespace {

// A longer kernel keeps the device busy, so nothing is gained by sharing it.
constexpr double longest_shared_run = 5e-3;

}  // namespace

Supervised::Supervised(std::unique_ptr<Device> device, std::span<const Workload> workloads,
                       std::function<void(const Step&)> announce)
    : device_(std::move(device)),
      announce_(std::move(announce)),
      shares_runs_(std::ranges::all_of(workloads, [](const Workload& workload) {
        return !workload.synthesised && workload.seconds < longest_shared_run;
      })) {
  if (device_->info().measured) {
    shared_.emplace();
  }
}

std::shared_ptr<GpuTurn> Supervised::take_turn() {
  std::shared_ptr<GpuTurn> turn = turn_.lock();
  if (!turn && shared_) {
    shared_->give_up();
    turn_ = turn = std::make_shared<GpuTurn>();
  }
  return turn;
}

std::shared_ptr<void> Supervised::share_turn() {
  return turn_.expired() && shared_ ? shared_->use() : nullptr;
}

double Supervised::idle_seconds() {
  const auto turn = take_turn();
  return device_->idle_seconds();
}

Execution Supervised::run(std::span<const Launch> launches, const RunOptions& options) {
  const std::shared_ptr<void> turn =
      shares_runs_ && options.purpose != RunOptions::Purpose::time ? share_turn() : take_turn();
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
