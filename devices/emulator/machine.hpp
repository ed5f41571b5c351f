#pragma once

#include <memory>
#include <vector>

#include "devices/emulator/areas.hpp"
#include "devices/emulator/findings.hpp"
#include "devices/emulator/footprints.hpp"
#include "devices/emulator/inspector.hpp"
#include "devices/emulator/threads.hpp"
#include "devices/emulator/trace.hpp"

namespace kernhone::emulator {

// Runs the blocks of one Device::run, and answers the kernels' hooks. It reports into the Execution.
class Machine final : Threads::Host {
 public:
  Machine(Threads& threads, Areas& areas, const RunOptions& options, Execution& execution);

  // The launch must be valid, and outlive its blocks.
  void start(const Image& image, const Launch& launch);
  // Runs all of a block.
  void run(std::uint64_t block);
  // Runs part of a block into trace(), and says whether that kept within the effort's budget.
  bool sample(std::uint64_t block, const Effort& effort);
  // Brings the areas' hulls up to date.
  void finish();

  bool ok() const { return execution_.status == Execution::Status::ok; }
  const Scene& scene() const { return scene_; }
  const Trace& trace() const { return trace_; }
  Areas& areas() { return areas_; }
  // Empty unless it inspects.
  const Footprints& footprints() const { return footprints_; }
  // Whether a sample has ended a thread before its time.
  bool cut_off() const { return cut_off_; }

 private:
  enum class Mode { plain, inspect, sample };

  static constexpr std::uint32_t no_point = ~0U;

  // A Point's accesses since it last went to another Area. Its next nearly always goes to the same.
  struct Site {
    Area* area = nullptr;
    // The area's span, or an empty one if no access here can take the quick path.
    const Span* quick = nullptr;
    Address misaligned = 0;
    Hull hull;
  };

  // The first thread of the block that exited with this access as its last.
  struct Leaver {
    std::uint64_t block = 0;
    std::uint32_t thread = 0;
    std::uint32_t barriers = 0;
  };

  template <Mode mode>
  void connect(Port& port);
  template <Mode mode>
  void access(std::uint32_t point, Address address, std::size_t size);
  template <Mode mode>
  [[gnu::noinline]] void access_slowly(std::uint32_t point, Address address, std::size_t size);
  template <Mode mode>
  void note(std::uint32_t point, Address address, std::size_t size);
  void flush(std::uint32_t point);
  Area& locate(std::uint32_t point, Address address, std::size_t size);
  void take_turns(const Point& point);
  void enter(std::uint32_t point, bool skipped);
  std::int64_t meet(const Meeting& meeting);
  void run_warps(std::uint64_t block, std::uint32_t warps);
  void check_exit();
  bool wants_divergence();
  template <class Describe>
  [[noreturn]] void fault(Describe describe);
  // "variant.cu:7: thread (3,0,0) of block (1,0,0)".
  std::string culprit(std::uint32_t point) const;

  void run_thread() override;
  void switched(std::uint32_t thread, Span stack) override;
  void passed_barrier(std::uint32_t point) override;
  void lanes_met(std::uint32_t warp, Lanes lanes) override;
  void diverged(std::uint32_t thread, std::uint32_t point, std::uint32_t other,
                std::uint32_t other_point) override;

  Threads& threads_;
  Areas& areas_;
  RunOptions::Purpose purpose_;
  Execution& execution_;
  Scene scene_;
  const Point* points_ = nullptr;
  const Entry* entry_ = nullptr;
  // A kernel copies a struct with the instructions that its `alignas` allows.
  struct alignas(128) Aligned {
    std::array<std::uint8_t, 128> bytes;
  };
  std::vector<std::vector<Aligned>> arguments_;
  std::vector<const void*> argument_pointers_;
  std::vector<Dim3> positions_;
  std::vector<Site> sites_;
  std::vector<Span> shared_;
  Area stack_{.space = Space::local, .name = "local memory"};
  std::uint64_t block_ = 0;
  std::uint32_t thread_ = 0;
  std::uint32_t barriers_ = 0;
  std::uint32_t barrier_point_ = 0;
  // The point of the current thread's last access since its last barrier, and that of each other thread's.
  std::uint32_t latest_ = no_point;
  std::array<std::uint32_t, max_block_threads> latest_of_{};
  std::vector<Leaver> leavers_;
  bool has_diverged_ = false;
  std::uint32_t strong_accesses_ = 0;
  std::size_t printed_ = 0;
  std::unique_ptr<Inspector> inspector_;
  Footprints footprints_;
  Trace trace_;
  int launches_ = 0;
  // Whether memory may be wrong because threads were left out.
  bool partial_ = false;
  bool cut_off_ = false;
};

}  // namespace kernhone::emulator
