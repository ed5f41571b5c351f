#include "devices/emulator/inspector.hpp"

#include <fmt/core.h>

#include <cstring>

#include "devices/emulator/meeting.hpp"

namespace kernhone::emulator {

Inspector::Inspector(const Areas& areas, const Scene& scene, std::vector<Finding>& findings)
    : areas_(areas),
      scene_(scene),
      findings_(findings),
      shadows_(areas.all().size()),
      lanes_(max_block_threads) {}

void Inspector::start_launch() {
  launch_ = ++clock_;
  block_starts_.clear();
  blocks_.clear();
}

void Inspector::start_block() {
  barrier_ = ++clock_;
  block_starts_.push_back(clock_);
  blocks_.emplace_back();
  std::fill_n(threads_.begin(), scene_.geometry.block.volume(), Release{});
}

void Inspector::switched(std::uint32_t thread) {
  settle();
  thread_ = thread;
}

void Inspector::lanes_met(std::uint32_t warp, Lanes lanes) {
  ++clock_;
  if (std::popcount(lanes) == static_cast<int>(scene_.warp_size())) {
    warps_[warp] = clock_;
    return;
  }
  std::array<Time, widest_warp> joined{};
  for_each_lane(lanes, [&](std::uint32_t lane) {
    std::ranges::transform(joined, lanes_[warp * scene_.warp_size() + lane], joined.begin(),
                           std::ranges::max);
    joined[lane] = clock_;
  });
  for_each_lane(lanes, [&](std::uint32_t lane) { lanes_[warp * scene_.warp_size() + lane] = joined; });
}

void Inspector::fence() { threads_[thread_].fenced = blocks_.back().fenced = ++clock_; }

// Most accesses are plain reads of one cell, whose last write is well behind.
void Inspector::access(const Area& area, std::uint32_t point, Address address, std::size_t size) {
  Shadow& shadow = shadows_[areas_.index_of(area)];
  const Point& what = scene_.point(point);
  const std::size_t offset = address - area.span.address;
  if (what.kind == Point::Kind::load && !what.strong && !shadow.updated && shadow.cells.span().size > 0 &&
      size == std::size_t{1} << shadow.shift && (offset & (size - 1)) == 0) {
    Cell& cell = pointer_to<Cell>(shadow.cells.span().address)[offset >> shadow.shift];
    const Time block = block_starts_.back();
    const Time since = area.space == Space::shared ? block : launch_;
    const Time written = cell.writer.time;
    if ((written >= block && written < barrier_) || (written < since && area.initialised)) {
      auto& [first, second] = cell.readers;
      if (first.time < since || (first.time >= block && first.time < barrier_)) {
        first = {clock_, thread_, point};
        return;
      }
      // Whoever writes it later races with the reader of an earlier block, or with one of two warps' readers.
      const bool enough = first.time < block ? !blocks_.back().acquired
                                             : second.time >= barrier_ && scene_.warp_of(first.thread) !=
                                                                              scene_.warp_of(second.thread);
      if (enough) {
        return;
      }
    }
  }
  examine(area, shadow, point, address, size);
}

[[gnu::noinline]] void Inspector::examine(const Area& area, Shadow& shadow, std::uint32_t point,
                                          Address address, std::size_t size) {
  if (!unsettled_.empty()) {
    settle();
  }
  const std::size_t offset = address - area.span.address;
  if (shadow.cells.span().size == 0 || ((offset | size) & ((1U << shadow.shift) - 1)) != 0) {
    refine(area, shadow, std::countr_zero(offset | size | 4));
  }
  const Point& what = scene_.point(point);
  shadow.updated = shadow.updated || what.kind == Point::Kind::atomic;
  const Stamp now{clock_, thread_, point};
  const bool is_shared = area.space == Space::shared;
  const Time since = is_shared ? block_starts_.back() : launch_;
  const auto check = [&](Stamp earlier) {
    if (is_ordered(earlier, since)) {
      return;
    }
    const Point& other = scene_.point(earlier.point);
    const bool out_of_scope = (what.block_scope || other.block_scope) && earlier.time < block_starts_.back();
    if ((out_of_scope || !what.strong || !other.strong) &&
        (what.kind != Point::Kind::load || other.kind != Point::Kind::load)) {
      conflict({&area, address, size, earlier, now});
    }
  };
  Cell* cell = pointer_to<Cell>(shadow.cells.span().address) + (offset >> shadow.shift);
  // A copy of a record may take its padding along.
  bool blank = !area.initialised && what.kind != Point::Kind::store;
  for (const Cell* end = cell + (size >> shadow.shift); cell != end; ++cell) {
    blank = blank && cell->writer.time < (is_shared ? since : 1);
    check(cell->writer);
    if (what.kind != Point::Kind::load || shadow.updated) {
      check(cell->readers[0]);
      check(cell->readers[1]);
    }
    if (what.kind == Point::Kind::store) {
      cell->writer = now;
    } else {
      note_reader(*cell, now, since);
    }
  }
  if (blank && !std::exchange(shadow.read_uninitialised, true)) {
    record(findings_, {Finding::Kind::uninitialised_read,
                       fmt::format("{}: {} {} {}, which nothing has written", scene_.place(point),
                                   scene_.thread(thread_, blocks_.size() - 1), verb_of(what),
                                   position_text(area, address, size)),
                       area.name});
  }
  if (what.strong) {
    note_flag(what);
  }
}

void Inspector::refine(const Area& area, Shadow& shadow, unsigned shift) {
  Mapping cells(((area.span.size >> shift) + 1) * sizeof(Cell));
  if (shadow.cells.span().size > 0) {
    for (std::size_t i = 0; i < area.span.size >> shift; ++i) {
      const Cell& old = pointer_to<Cell>(shadow.cells.span().address)[i >> (shadow.shift - shift)];
      if (old.writer.time != 0 || old.readers[0].time != 0) {
        pointer_to<Cell>(cells.span().address)[i] = old;
      }
    }
  }
  shadow.cells = std::move(cells);
  shadow.shift = shift;
}

// Two readers are kept, as far apart as possible, so that a later writer is unlikely to be ordered after
// both.
inline void Inspector::note_reader(Cell& cell, Stamp now, Time since) const {
  auto& [first, second] = cell.readers;
  const bool updates = scene_.point(now.point).kind == Point::Kind::atomic;
  if (is_ordered(first, since)) {
    first = now;
  } else if (updates || is_ordered(second, since) ||
             (scene_.warp_of(second.thread) == scene_.warp_of(first.thread) &&
              scene_.point(second.point).kind != Point::Kind::atomic)) {
    second = now;
  }
}

// Whether the access comes before whatever the current thread does next.
inline bool Inspector::is_ordered(Stamp earlier, Time since) const {
  const Time time = earlier.time;
  if (time < since) {
    return true;
  }
  if (time < block_starts_.back()) {
    return blocks_.back().acquired && time < blocks_[block_at(time)].published;
  }
  if (time < barrier_ || earlier.thread == thread_) {
    return true;
  }
  const std::uint32_t warp = scene_.warp_of(thread_);
  if (scene_.warp_of(earlier.thread) == warp &&
      time < std::max(warps_[warp], lanes_[thread_][scene_.lane_of(earlier.thread)])) {
    return true;
  }
  return threads_[thread_].acquired && time < threads_[earlier.thread].published;
}

// A fence and then a flag's write publish what came before, to whoever has read a flag. Which flag is not
// followed.
void Inspector::note_flag(const Point& point) {
  for (Release* release : {&threads_[thread_], &blocks_.back()}) {
    release->published = point.kind != Point::Kind::load ? release->fenced : release->published;
    release->acquired = release->acquired || point.kind != Point::Kind::store;
  }
}

void Inspector::conflict(const Race& race) {
  if (seen_for(race) == Seen::harmful) {
    return;
  }
  if (scene_.point(race.later.point).kind != Point::Kind::store) {
    report(race, Seen::harmful);
    return;
  }
  overwritten_.assign(pointer_to<std::uint8_t>(race.address),
                      pointer_to<std::uint8_t>(race.address + race.size));
  unsettled_.push_back(race);
}

void Inspector::settle() {
  for (const Race& race : unsettled_) {
    const bool same = std::memcmp(pointer_to(race.address), overwritten_.data(), race.size) == 0;
    report(race, same ? Seen::same_value : Seen::harmful);
  }
  unsettled_.clear();
}

void Inspector::report(const Race& race, Seen seen) {
  if (seen_for(race) >= seen) {
    return;
  }
  seen_for(race) = seen;
  const std::size_t block = block_at(race.later.time);
  const std::size_t other_block = block_at(race.earlier.time);
  const bool within = block == other_block;
  const std::string message = fmt::format(
      "{}: {} {} {}, which {} {} at {}, with {}{}", scene_.place(race.later.point),
      scene_.thread(race.later.thread, block), verb_of(scene_.point(race.later.point)),
      position_text(*race.area, race.address, race.size),
      within ? scene_.thread(race.earlier.thread) : scene_.thread(race.earlier.thread, other_block),
      verb_of(scene_.point(race.earlier.point)), scene_.place(race.earlier.point),
      within ? "no barrier between them" : "nothing to order the two blocks",
      seen == Seen::same_value ? "; all racing writes store the same value" : "");
  record(findings_, {within ? Finding::Kind::race_in_block : Finding::Kind::race_between_blocks, message,
                     race.area->name, seen == Seen::same_value});
}

Inspector::Seen& Inspector::seen_for(const Race& race) {
  return shadows_[areas_.index_of(*race.area)].races[race.earlier.time < block_starts_.back() ? 1 : 0];
}

std::size_t Inspector::block_at(Time time) const {
  return std::ranges::upper_bound(block_starts_, time) - block_starts_.begin() - 1;
}

}  // namespace kernhone::emulator
