#include "devices/emulator/threads.hpp"

#include <sys/mman.h>

#include <algorithm>
// boost::context::fiber ends an unfinished fiber by throwing through it, and kernels have no unwind tables.
#include <boost/context/detail/fcontext.hpp>

namespace kernhone::emulator {
namespace {

namespace context = boost::context::detail;

// CUDA's limit on a thread's local memory, and room for the hooks.
constexpr std::size_t stack_size = (512 + 128) << 10;
constexpr std::uint32_t steps_in_a_turn = 1024;

}  // namespace

void Threads::run(Host& host, std::uint32_t count, std::uint32_t warps, std::uint32_t warp_size) {
  warp_size_ = warp_size;
  host_ = &host;
  count_ = count;
  warp_ = steps_ = 0;
  stacks_taken_ = 0;
  free_stacks_.clear();
  warps_.clear();
  for (std::uint32_t first = 0; first < count; first += warp_size_) {
    const Lanes all = ~Lanes{0} >> (widest_warp - std::min(count - first, warp_size_));
    const Lanes lanes = (warps >> warps_.size() & 1) != 0 ? all : 0;
    warps_.push_back({.alive = lanes, .fresh = lanes, .runnable = lanes});
  }
  switch_to(choose(), &host_context_);
}

std::int64_t Threads::meet(const Meeting& meeting) {
  const std::uint32_t self = current_;
  Warp& warp = warp_of(self);
  meetings_[self] = meeting;
  warp.runnable &= ~bit_of(self);
  warp.waiting |= is_barrier(meeting.operation) ? 0 : bit_of(self);
  switch_to(choose(), &fibers_[self].context);
  return results_[self];
}

void Threads::step_aside() {
  if (++steps_ % steps_in_a_turn == 0) {
    yield();
  } else {
    switch_to(choose(), &fibers_[current_].context);
  }
}

void Threads::yield() {
  release_lanes(warp_);
  warp_ = (warp_ + 1) % warps_.size();
  switch_to(choose(), &fibers_[current_].context);
}

void Threads::end_thread() {
  retire();
  // The stack is still in use, so it is not offered to the next thread.
  switch_to(choose(), &abandoned_);
  __builtin_unreachable();
}

void Threads::stop() {
  switch_to(nobody, &abandoned_);
  __builtin_unreachable();
}

void Threads::serve() {
  const Span stack = fibers_[current_].stack;
  for (;;) {
    host_->run_thread();
    retire();
    const std::uint32_t next = choose();
    if (next == nobody || !take_if_fresh(next)) {
      free_stacks_.push_back(stack);
      switch_to(next, &abandoned_);
    }
    current_ = next;
    fibers_[next].stack = stack;
    host_->switched(next, stack);
  }
}

void Threads::retire() {
  Warp& warp = warp_of(current_);
  warp.alive &= ~bit_of(current_);
  warp.runnable &= ~bit_of(current_);
}

// A warp's lanes take turns until none can go on, and then the next warp's do.
std::uint32_t Threads::choose() {
  do {
    for (std::size_t tried = 0; tried < warps_.size(); ++tried, warp_ = (warp_ + 1) % warps_.size()) {
      Warp& warp = warps_[warp_];
      if (warp.runnable != 0 || release_lanes(warp_)) {
        const Lanes later = warp.runnable & (~Lanes{1} << warp.last_lane);
        warp.last_lane = std::countr_zero(later != 0 ? later : warp.runnable);
        return warp_ * warp_size_ + warp.last_lane;
      }
    }
  } while (break_deadlock() || release_barrier());
  return nobody;
}

bool Threads::take_if_fresh(std::uint32_t thread) {
  Lanes& fresh = warp_of(thread).fresh;
  return (std::exchange(fresh, fresh & ~bit_of(thread)) & bit_of(thread)) != 0;
}

// A context that is left is known only to the one that is entered, which stores it at `save_`.
void Threads::switch_to(std::uint32_t thread, void** save) {
  void* target = host_context_;
  if (thread != nobody) {
    Fiber& fiber = fibers_[thread];
    if (save == &fiber.context) {
      return;
    }
    if (take_if_fresh(thread)) {
      fiber.stack = take_stack();
      fiber.context = context::make_fcontext(pointer_to(fiber.stack.end()), fiber.stack.size,
                                             [](context::transfer_t from) {
                                               auto& self = *static_cast<Threads*>(from.data);
                                               *self.save_ = from.fctx;
                                               self.serve();
                                             });
    }
    current_ = thread;
    target = fiber.context;
    host_->switched(thread, fiber.stack);
  }
  save_ = save;
  const context::transfer_t from = context::jump_fcontext(target, this);
  *save_ = from.fctx;
}

Span Threads::take_stack() {
  if (!free_stacks_.empty()) {
    const Span stack = free_stacks_.back();
    free_stacks_.pop_back();
    return stack;
  }
  static const std::size_t guard = page_size();
  if (stacks_taken_ == stacks_.size()) {
    mprotect(pointer_to(stacks_.emplace_back(stack_size).span().address), guard, PROT_NONE);
  }
  // Staggered, or the tops of all stacks would compete for a few sets of the cache.
  const std::size_t stagger = stacks_taken_ % 64 * 448;
  return {stacks_[stacks_taken_++].span().address + guard, stack_size - guard - stagger};
}

// The waiting lanes that ask for the same thing as `lane`.
Lanes Threads::group_of(std::uint32_t warp, std::uint32_t lane) const {
  const Meeting* meetings = &meetings_[std::size_t{warp} * warp_size_];
  const Meeting& own = meetings[lane];
  Lanes group = 0;
  for_each_lane(warps_[warp].waiting, [&](std::uint32_t other) {
    const Meeting& theirs = meetings[other];
    const bool same = theirs.operation == own.operation && theirs.mask == own.mask &&
                      (own.operation != Operation::active_mask || theirs.point == own.point);
    group |= same ? Lanes{1} << other : 0;
  });
  return group;
}

// __activemask names no lanes, so it gathers those that come to it while the warp can do nothing else.
bool Threads::release_lanes(std::uint32_t warp) {
  const Meeting* meetings = &meetings_[std::size_t{warp} * warp_size_];
  bool released = false;
  Lanes earliest = 0;
  for (Lanes left = warps_[warp].waiting; left != 0;) {
    const Meeting& meeting = meetings[std::countr_zero(left)];
    const Lanes group = group_of(warp, std::countr_zero(left));
    left &= ~group;
    if (meeting.operation == Operation::active_mask) {
      earliest =
          earliest == 0 || meeting.point < meetings[std::countr_zero(earliest)].point ? group : earliest;
    } else if ((meeting.mask & warps_[warp].alive & ~group) == 0) {
      host_->lanes_met(warp, group);
      release(warp, group);
      released = true;
    }
  }
  if (!released && earliest != 0) {
    release(warp, earliest);
  }
  return released || earliest != 0;
}

void Threads::release(std::uint32_t warp, Lanes group) {
  const std::size_t first = std::size_t{warp} * warp_size_;
  exchange(&meetings_[first], group, warp_size_, &results_[first]);
  warps_[warp].waiting &= ~group;
  warps_[warp].runnable |= group;
  warps_[warp].last_lane = widest_warp - 1;
}

bool Threads::break_deadlock() {
  const auto stuck = std::ranges::find_if(warps_, [](const Warp& warp) { return warp.waiting != 0; });
  if (stuck == warps_.end()) {
    return false;
  }
  warp_ = stuck - warps_.begin();
  const std::uint32_t lane = std::countr_zero(stuck->waiting);
  const Lanes group = group_of(warp_, lane);
  const std::uint32_t thread = warp_ * warp_size_ + lane;
  const std::uint32_t other =
      warp_ * warp_size_ + std::countr_zero(meetings_[thread].mask & stuck->alive & ~group);
  host_->diverged(thread, meetings_[thread].point, other, meetings_[other].point);
  release(warp_, group);
  return true;
}

// Every thread that is alive is at a barrier. As on a GPU, those that have exited count as arrived.
bool Threads::release_barrier() {
  std::uint32_t first = nobody;
  std::uint32_t arrived = 0;
  std::uint32_t votes = 0;
  for (std::uint32_t warp = 0; warp < warps_.size(); ++warp) {
    for_each_lane(warps_[warp].alive, [&](std::uint32_t lane) {
      const std::uint32_t thread = warp * warp_size_ + lane;
      first = std::min(first, thread);
      if (meetings_[thread].point != meetings_[first].point) {
        host_->diverged(first, meetings_[first].point, thread, meetings_[thread].point);
      }
      ++arrived;
      votes += meetings_[thread].value;
    });
    warps_[warp].runnable = warps_[warp].alive;
    warps_[warp].last_lane = widest_warp - 1;
  }
  if (arrived == 0) {
    return false;
  }
  const Operation operation = meetings_[first].operation;
  if (operation != Operation::barrier) {
    const bool holds = operation == Operation::barrier_and ? votes == arrived : votes > 0;
    std::fill_n(results_.begin(), count_,
                operation == Operation::barrier_count ? votes : static_cast<unsigned>(holds));
  }
  warp_ = 0;
  host_->passed_barrier(meetings_[first].point);
  return true;
}

}  // namespace kernhone::emulator
