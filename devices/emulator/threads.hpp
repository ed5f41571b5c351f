#pragma once

#include <array>
#include <vector>

#include "devices/emulator/mapping.hpp"
#include "devices/emulator/meeting.hpp"

namespace kernhone::emulator {

// The threads of one block at a time, taking turns on the calling host thread. A thread that ends without
// ever waiting hands its stack straight to the next, so only waiting costs a switch of context.
class Threads {
 public:
  class Host {
   public:
    // Runs the kernel as the current thread.
    virtual void run_thread() = 0;
    // Another thread is current now.
    virtual void switched(std::uint32_t thread, Span stack) = 0;
    virtual void passed_barrier(std::uint32_t point) = 0;
    virtual void lanes_met(std::uint32_t warp, Lanes lanes) = 0;
    // `thread` waits at `point` for `other`, which waits at `other_point`. Both then go on.
    virtual void diverged(std::uint32_t thread, std::uint32_t point, std::uint32_t other,
                          std::uint32_t other_point) = 0;

   protected:
    ~Host() = default;
  };

  // Runs those of the first `count` threads whose warps are in the set, until all end or one stops them.
  void run(Host& host, std::uint32_t count, std::uint32_t warps, std::uint32_t warp_size);

  // The rest is for the current thread to call.
  std::int64_t meet(const Meeting& meeting);
  // Lets the warp's other lanes take a step, as they would in lock step, and now and then other warps.
  void step_aside();
  // Lets other warps run, for a thread that may be spinning.
  void yield();
  // Neither unwinds the stack: a kernel's frames own nothing.
  [[noreturn]] void end_thread();
  [[noreturn]] void stop();

 private:
  static constexpr std::uint32_t nobody = max_block_threads;

  struct Warp {
    Lanes alive = 0;
    Lanes fresh = 0;
    Lanes runnable = 0;
    Lanes waiting = 0;
    std::uint32_t last_lane = widest_warp - 1;
  };

  struct Fiber {
    void* context = nullptr;
    Span stack;
  };

  Warp& warp_of(std::uint32_t thread) { return warps_[thread >> std::countr_zero(warp_size_)]; }
  Lanes bit_of(std::uint32_t thread) const { return Lanes{1} << (thread & (warp_size_ - 1)); }
  void serve();
  void retire();
  std::uint32_t choose();
  bool take_if_fresh(std::uint32_t thread);
  void switch_to(std::uint32_t thread, void** save);
  Span take_stack();
  Lanes group_of(std::uint32_t warp, std::uint32_t lane) const;
  bool release_lanes(std::uint32_t warp);
  void release(std::uint32_t warp, Lanes group);
  bool break_deadlock();
  bool release_barrier();

  Host* host_ = nullptr;
  void* host_context_ = nullptr;
  void* abandoned_ = nullptr;
  void** save_ = nullptr;
  std::uint32_t count_ = 0;
  std::uint32_t warp_size_ = 0;
  std::uint32_t current_ = 0;
  std::uint32_t warp_ = 0;
  std::uint32_t steps_ = 0;
  std::vector<Warp> warps_;
  std::array<Fiber, max_block_threads> fibers_;
  std::array<Meeting, max_block_threads> meetings_;
  std::array<std::int64_t, max_block_threads> results_{};
  std::vector<Mapping> stacks_;
  std::size_t stacks_taken_ = 0;
  std::vector<Span> free_stacks_;
};

}  // namespace kernhone::emulator
