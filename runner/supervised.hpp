#pragma once

#include <functional>
#include <memory>

#include "runner/protocol.hpp"
#include "runner/shared_turn.hpp"

namespace kernhone {

// The original faulted in this step and left the device unusable, so the worker has to be replaced.
struct FailedStep {
  std::string name;
};

// A Device that takes turns with other jobs on a GPU, and announces each run to the worker's parent.
class Supervised : public Device {
 public:
  Supervised(std::unique_ptr<Device> device, std::span<const Workload> workloads,
             std::function<void(const Step&)> announce);

  // No other job uses the GPU while the result lives.
  std::shared_ptr<GpuTurn> take_turn();
  // Whether runs that are not for timing may share the GPU with other jobs, which adds to their times.
  bool shares_runs() const { return shares_runs_; }
  // Names the runs that follow.
  void begin(Step step) { step_ = std::move(step); }
  // What the last run took by the host's clock.
  double elapsed() const { return elapsed_; }

  const DeviceInfo& info() const override { return device_->info(); }
  bool observes() const override { return device_->observes(); }
  std::unique_ptr<Module> load(const Binary& binary) override { return in_turn()->load(binary); }
  std::unique_ptr<Memory> allocate(std::size_t size) override { return in_turn()->allocate(size); }
  std::unique_ptr<Memory> allocate_on_host(std::size_t size) override {
    return in_turn()->allocate_on_host(size);
  }
  std::unique_ptr<Memory> map(std::span<const Span> spans) override { return in_turn()->map(spans); }
  void write(Address to, const void* from, std::size_t size) override { in_turn()->write(to, from, size); }
  void read(void* to, Address from, std::size_t size) override { in_turn()->read(to, from, size); }
  void copy(Address to, Address from, std::size_t size) override { in_turn()->copy(to, from, size); }
  void fill(Address to, std::uint8_t byte, std::size_t size) override { in_turn()->fill(to, byte, size); }
  bool equal(Address a, Address b, std::size_t size) override { return in_turn()->equal(a, b, size); }
  Execution run(std::span<const Launch> launches, const RunOptions& options) override;
  double idle_seconds() override;

 private:
  std::shared_ptr<void> share_turn();
  std::shared_ptr<Device> in_turn() { return {share_turn(), device_.get()}; }

  std::unique_ptr<Device> device_;
  std::function<void(const Step&)> announce_;
  bool shares_runs_;
  std::weak_ptr<GpuTurn> turn_;
  // None on a device that is not timed.
  std::optional<SharedTurn> shared_;
  Step step_;
  double elapsed_ = 0;
};

}  // namespace kernhone
