#pragma once

#include <vector>

#include "devices/emulator/image.hpp"

namespace kernhone::emulator {

// A thread came to a Point.
struct Event {
  // Of an access. For a loop's header, 1 if iterations were left out just before.
  Address address = 0;
  std::uint32_t point : 22 = 0;
  // In bytes, up to max_event_size.
  std::uint32_t size : 10 = 0;
  // How many it stands for, with those in the iterations that were left out.
  float weight = 1;
};

inline constexpr std::size_t max_event_size = 1023;

// How much of a block is run.
struct Effort {
  // Each loop's window is stretched by this. 0 leaves nothing out.
  int stretch = 0;
  // The same for a loop that may end on its data, where leaving iterations out overstates the work.
  int stretch_if_breaking = 0;
  std::uint32_t warps = max_block_warps;
  // Past the first, the attempt is given up. Past the second, the thread is ended.
  std::size_t block_events = 0;
  std::size_t thread_events = 0;
};

// What each thread of one block did.
class Trace {
 public:
  void start_block(const Effort& effort, std::uint32_t threads);
  void switched(std::uint32_t thread) { current_ = &threads_[thread]; }

  void add(std::uint32_t point, Address address, std::size_t size) {
    current_->push_back(
        {address, point, static_cast<std::uint32_t>(size < max_event_size ? size : max_event_size)});
    ++events_;
  }
  // At the start of an iteration: how many to leave out.
  std::int64_t iterate(const Point& header, bool first, LoopState& state);

  bool block_is_over_budget() const { return events_ > effort_.block_events; }
  bool thread_is_over_budget() const { return current_->size() > effort_.thread_events; }
  // Whether any loop has been fast-forwarded, in any block.
  bool skipped() const { return skipped_; }
  std::size_t events() const { return events_; }
  std::span<const std::vector<Event>> threads() const { return threads_; }

 private:
  Effort effort_;
  std::vector<std::vector<Event>> threads_;
  std::vector<Event>* current_ = nullptr;
  std::size_t events_ = 0;
  bool skipped_ = false;
};

}  // namespace kernhone::emulator
