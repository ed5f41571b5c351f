#include "devices/emulator/machine.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <cstring>

#include "devices/emulator/print.hpp"

namespace kernhone::emulator {
namespace {

using Purpose = RunOptions::Purpose;

// As a float or a double it is large and finite, so it shows in a result unless it is multiplied by zero.
constexpr int unwritten_byte = 0xcd;
constexpr std::uint32_t strong_accesses_in_a_turn = 509;
constexpr std::size_t print_limit = 16 << 10;
constexpr Span nowhere;

}  // namespace

Machine::Machine(Threads& threads, Areas& areas, const RunOptions& options, Execution& execution)
    : threads_(threads),
      areas_(areas),
      purpose_(options.purpose),
      execution_(execution),
      footprints_(areas, options) {
  if (purpose_ == Purpose::inspect) {
    inspector_ = std::make_unique<Inspector>(areas, scene_, execution.findings);
  }
}

void Machine::start(const Image& image, const Launch& launch) {
  const Geometry& geometry = launch.geometry;
  scene_ = {&image, geometry};
  points_ = image.points.data;
  entry_ = &image.entries.all()[launch.entry];
  partial_ = partial_ || launches_++ > 0;
  argument_pointers_.clear();
  arguments_.clear();
  for (const Bytes& argument : launch.arguments) {
    std::vector<Aligned>& copy = arguments_.emplace_back(argument.size() / sizeof(Aligned) + 1);
    std::ranges::copy(argument, reinterpret_cast<std::uint8_t*>(copy.data()));
    argument_pointers_.push_back(copy.data());
  }
  positions_.clear();
  for (std::uint32_t thread = 0; thread < geometry.block.volume(); ++thread) {
    positions_.push_back(position_in(geometry.block, thread));
  }
  sites_.assign(image.points.size, {.area = &stack_, .quick = &nowhere});
  leavers_.assign(image.points.size, {});
  areas_.dynamic_shared(image).span.size = geometry.shared;
  shared_ = {{image.dynamic_shared, geometry.shared}};
  for (const Variable& variable : image.variables.all()) {
    if (variable.space == Space::shared) {
      shared_.push_back({variable.address, variable.size});
    }
  }
  Port& port = *image.port;
  port = {.machine = this, .block_size = geometry.block, .grid_size = geometry.grid};
  if (purpose_ == Purpose::result) {
    connect<Mode::plain>(port);
  } else if (inspector_) {
    connect<Mode::inspect>(port);
    inspector_->start_launch();
  } else {
    connect<Mode::sample>(port);
  }
}

template <Machine::Mode mode>
void Machine::connect(Port& port) {
  port.access = [](Machine* self, std::uint32_t point, Address address, std::uint64_t size) {
    self->access<mode>(point, address, size);
  };
  port.enter = [](Machine* self, std::uint32_t point) {
    if (mode == Mode::sample) {
      self->enter(point, false);
    }
  };
  port.iterate = [](Machine* self, std::uint32_t point, std::uint32_t first,
                    LoopState* state) -> std::int64_t {
    if (mode != Mode::sample) {
      return 0;
    }
    const std::int64_t skipped = self->trace_.iterate(self->points_[point], first != 0, *state);
    self->enter(point, skipped > 0);
    return skipped;
  };
  port.meet = [](Machine* self, std::uint32_t point, Operation operation, Lanes mask, std::int64_t value,
                 std::int32_t lane, std::int32_t width) {
    if (mode == Mode::sample && is_barrier(operation)) {
      self->trace_.add(point, 0, 0);
    }
    return self->meet({operation, point, mask, value, lane, width});
  };
  port.fail = [](Machine* self, std::uint32_t point, const char* assertion) {
    self->fault([&] {
      return self->culprit(point) + (assertion != nullptr
                                         ? fmt::format(" fails the assertion `{}`", assertion)
                                         : " traps, or comes to code whose behaviour is undefined");
    });
  };
  port.print = [](Machine* self, std::uint32_t, const char* format, const char* arguments) {
    if (mode == Mode::plain && self->printed_ < print_limit) {
      const std::string text = device_format(format, arguments);
      self->printed_ += std::fwrite(text.data(), 1, text.size(), stdout);
    }
    return 0;
  };
}

void Machine::run(std::uint64_t block) {
  if (inspector_) {
    inspector_->start_block();
  }
  run_warps(block, ~0U);
  if (inspector_) {
    inspector_->settle();
  }
}

bool Machine::sample(std::uint64_t block, const Effort& effort) {
  const std::uint32_t warps = scene_.warp_of(positions_.size() - 1) + 1;
  trace_.start_block(effort, positions_.size());
  const bool whole = warps <= effort.warps;
  partial_ = partial_ || !whole;
  run_warps(block, whole ? ~0U : ((1U << (effort.warps - 1)) - 1) | 1U << (warps - 1));
  partial_ = partial_ || trace_.block_is_over_budget();
  return !trace_.block_is_over_budget();
}

void Machine::run_warps(std::uint64_t block, std::uint32_t warps) {
  block_ = block;
  barriers_ = 1;
  scene_.image->port->block = position_in(scene_.geometry.grid, block);
  const bool samples = purpose_ == Purpose::time || purpose_ == Purpose::extents;
  for (const Span& span : shared_) {
    std::memset(pointer_to(span.address), samples ? 0 : unwritten_byte, span.size);
  }
  threads_.run(*this, positions_.size(), warps, scene_.warp_size());
}

void Machine::finish() {
  for (std::uint32_t point = 0; point < sites_.size(); ++point) {
    flush(point);
  }
}

void Machine::flush(std::uint32_t point) {
  Site& site = sites_[point];
  const Span touched = std::exchange(site.hull, {}).span();
  site.area->read.add(points_[point].kind != Point::Kind::store ? touched : nowhere);
  site.area->written.add(points_[point].kind != Point::Kind::load ? touched : nowhere);
}

template <Machine::Mode mode>
void Machine::access(std::uint32_t point, Address address, std::size_t size) {
  const Site& site = sites_[point];
  const std::size_t offset = address - site.quick->address;
  if (offset < site.quick->size && size <= site.quick->size - offset && (address & site.misaligned) == 0)
      [[likely]] {
    note<mode>(point, address, size);
  } else {
    access_slowly<mode>(point, address, size);
  }
}

template <Machine::Mode mode>
void Machine::access_slowly(std::uint32_t point, Address address, std::size_t size) {
  if (size == 0) {
    return;
  }
  const Point& what = points_[point];
  const bool takes_turns = what.strong || what.is_volatile;
  if (takes_turns) {
    take_turns(what);
  }
  Area& area = locate(point, address, size);
  flush(point);
  sites_[point] = {&area, takes_turns ? &nowhere : &area.span, what.alignment - Address{1}};
  note<mode>(point, address, size);
}

template <Machine::Mode mode>
void Machine::note(std::uint32_t point, Address address, std::size_t size) {
  Site& site = sites_[point];
  site.hull.add(address, size);
  latest_ = point;
  if (mode == Mode::inspect && site.area->space <= Space::shared) {
    inspector_->access(*site.area, point, address, size);
    footprints_.add(*site.area, points_[point], address, size);
  } else if (mode == Mode::sample) {
    trace_.add(point, address, size);
  }
}

// Volatile accesses go in lock step, as old code that leaves out __syncwarp expects.
void Machine::take_turns(const Point& point) {
  if (point.is_volatile) {
    threads_.step_aside();
  } else if (++strong_accesses_ % strong_accesses_in_a_turn == 0) {
    threads_.yield();
  }
}

Area& Machine::locate(std::uint32_t point, Address address, std::size_t size) {
  const Point& what = points_[point];
  Area* area = stack_.holds(address, size) ? &stack_ : areas_.find(address, size);
  const bool aligned = address % what.alignment == 0;
  if (area != nullptr && aligned && (area->space != Space::constant || what.kind == Point::Kind::load)) {
    return *area;
  }
  fault([&] {
    const Area* near = area != nullptr ? area : areas_.nearest(address);
    const std::string where = near != nullptr ? position_text(*near, address, size)
                                              : fmt::format("address {:#x}, which is in no buffer", address);
    std::string message = fmt::format("{} {} {}", culprit(point), verb_of(what), where);
    if (area == nullptr) {
      record(execution_.findings, {Finding::Kind::out_of_bounds, message, near != nullptr ? near->name : ""});
      return message;
    }
    return message + (aligned ? ", which is constant"
                              : fmt::format(", a misaligned address: the access needs a multiple of {}",
                                            what.alignment));
  });
}

// The stack is never unwound, so whatever owns memory lives inside `describe`.
template <class Describe>
void Machine::fault(Describe describe) {
  // The cause may be data that the threads and iterations that were left out would have written.
  if (purpose_ == Purpose::time && (partial_ || trace_.skipped())) {
    threads_.end_thread();
  }
  execution_.status = Execution::Status::fault;
  execution_.detail = describe();
  threads_.stop();
}

std::string Machine::culprit(std::uint32_t point) const {
  return fmt::format("{}: {}", scene_.place(point), scene_.thread(thread_, block_));
}

void Machine::enter(std::uint32_t point, bool skipped) {
  trace_.add(point, skipped ? 1 : 0, 0);
  if (trace_.block_is_over_budget()) {
    threads_.stop();
  }
  if (trace_.thread_is_over_budget()) {
    partial_ = cut_off_ = true;
    threads_.end_thread();
  }
}

std::int64_t Machine::meet(const Meeting& meeting) {
  latest_ = is_barrier(meeting.operation) ? no_point : latest_;
  const bool has_mask = !is_barrier(meeting.operation) && meeting.operation != Operation::fence &&
                        meeting.operation != Operation::active_mask;
  if (has_mask && (meeting.mask >> scene_.lane_of(thread_) & 1) == 0 && wants_divergence()) {
    record(execution_.findings, {Finding::Kind::divergent_barrier,
                                 fmt::format("{} calls a warp operation whose mask, {:#010x}, leaves it out",
                                             culprit(meeting.point), meeting.mask)});
  }
  if (meeting.operation != Operation::fence) {
    return threads_.meet(meeting);
  }
  if (inspector_) {
    inspector_->fence();
  }
  return 0;
}

void Machine::run_thread() {
  latest_ = no_point;
  entry_->call(argument_pointers_.data());
  check_exit();
}

// A thread may exit while others wait at a barrier. But if it ends with the same access as one that passed
// more barriers on the way there, it went round a barrier and did not just leave early.
void Machine::check_exit() {
  if (latest_ == no_point || points_[latest_].merged) {
    return;
  }
  Leaver& leaver = leavers_[latest_];
  if (leaver.barriers == 0 || leaver.block != block_) {
    leaver = {block_, thread_, barriers_};
  } else if (leaver.barriers < barriers_ && wants_divergence()) {
    record(execution_.findings, {Finding::Kind::divergent_barrier,
                                 fmt::format("{}: {} waits at a barrier that {} goes round on its way to {}",
                                             scene_.place(barrier_point_), scene_.thread(thread_, block_),
                                             scene_.thread(leaver.thread), scene_.place(latest_))});
  }
}

// Only the first is reported, and none from a sample.
bool Machine::wants_divergence() {
  return (purpose_ == Purpose::result || purpose_ == Purpose::inspect) && !std::exchange(has_diverged_, true);
}

void Machine::switched(std::uint32_t thread, Span stack) {
  latest_of_[thread_] = latest_;
  latest_ = latest_of_[thread];
  thread_ = thread;
  stack_.span = stack;
  scene_.image->port->thread = positions_[thread];
  if (inspector_) {
    inspector_->switched(thread);
  } else if (purpose_ != Purpose::result) {
    trace_.switched(thread);
  }
}

void Machine::passed_barrier(std::uint32_t point) {
  ++barriers_;
  barrier_point_ = point;
  if (inspector_) {
    inspector_->passed_barrier();
  }
}

void Machine::lanes_met(std::uint32_t warp, Lanes lanes) {
  if (inspector_) {
    inspector_->lanes_met(warp, lanes);
  }
}

void Machine::diverged(std::uint32_t thread, std::uint32_t point, std::uint32_t other,
                       std::uint32_t other_point) {
  const bool is_block_wide = points_[point].kind == Point::Kind::barrier;
  // Unrolling makes several points of one barrier.
  if ((!is_block_wide || points_[point].place != points_[other_point].place) && wants_divergence()) {
    record(execution_.findings,
           {Finding::Kind::divergent_barrier,
            fmt::format("{}: {} waits at {} while {} waits at {}", scene_.place(point),
                        scene_.thread(thread, block_),
                        is_block_wide ? "a barrier" : "a warp operation for the lanes of its mask",
                        scene_.thread(other), scene_.place(other_point))});
  }
}

}  // namespace kernhone::emulator
