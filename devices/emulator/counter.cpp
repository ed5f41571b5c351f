#include "devices/emulator/counter.hpp"

#include <cmath>

#include "devices/emulator/meeting.hpp"

namespace kernhone::emulator {
namespace {

constexpr std::size_t line_size = 128;
constexpr std::size_t word_size = 4;
constexpr std::size_t banks = 32;
constexpr std::size_t widest_access = 16;
constexpr unsigned l1_table_bits = 15;
constexpr std::ptrdiff_t vector_lookahead = 400;

// In cycles.
constexpr double l1_latency = 33;
constexpr double shared_latency = 26;
constexpr double barrier_latency = 30;
// How often one warp can issue, when its instructions do not depend on each other.
constexpr double issue_interval = 1.5;

// Calls `visit` once for each unit of memory that any lane touches. The addresses are sorted.
template <class Visit>
void for_each_unit(std::span<const Address> addresses, std::size_t size, std::size_t unit, Visit visit) {
  Address next = 0;
  for (const Address address : addresses) {
    for (next = std::max(next, address / unit); next * unit < address + size; ++next) {
      visit(next);
    }
  }
}

// A bank gives one word in a pass, to any number of lanes.
double passes_of(std::span<const Address> addresses, std::size_t size) {
  std::array<unsigned, banks> words{};
  for_each_unit(addresses, size, word_size, [&](Address word) { ++words[word % banks]; });
  return std::max<double>(std::ranges::max(words), size >= widest_access ? 2 : 1);
}

// Calls `visit` with each address and the number of lanes that have it.
template <class Visit>
void for_each_address(std::span<const Address> addresses, Visit visit) {
  for (auto first = addresses.begin(); first != addresses.end();) {
    const auto last = std::upper_bound(first, addresses.end(), *first);
    visit(*first, static_cast<double>(last - first));
    first = last;
  }
}

}  // namespace

Counter::Counter(const Scene& scene, Areas& areas, const Gpu& gpu, double resident_warps,
                 std::size_t l1_bytes)
    : scene_(scene),
      areas_(areas),
      gpu_(gpu),
      l1_share_(static_cast<double>(l1_bytes) / sector_size / resident_warps),
      l1_(1U << l1_table_bits),
      widths_(scene.image->points.size, -1) {}

BlockCost Counter::count(std::span<const std::vector<Event>> threads) {
  cost_ = {.traffic = std::vector<Traffic>(areas_.all().size())};
  ++blocks_;
  const auto length = [&](const Latency& latency) {
    return latency.cycles + latency.misses * gpu_.memory_latency;
  };
  for (std::size_t first = 0; first < threads.size(); first += scene_.warp_size()) {
    if (!threads[first].empty()) {
      count_warp(threads.subspan(first, std::min<std::size_t>(scene_.warp_size(), threads.size() - first)));
      cost_.latency = length(latency_) > length(cost_.latency) ? latency_ : cost_.latency;
      ++cost_.counts.warps;
    }
  }
  return std::move(cost_);
}

// The lanes that are furthest behind go next, so that those that diverged come together again.
void Counter::count_warp(std::span<const std::vector<Event>> lanes) {
  latency_ = {};
  progress_ = {};
  block_ = nullptr;
  std::array<const Event*, widest_warp> next{};
  Lanes left = 0;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    next[lane] = lanes[lane].data();
    left |= lanes[lane].empty() ? 0 : Lanes{1} << lane;
  }
  while (left != 0) {
    std::uint32_t point = ~0U;
    Lanes active = 0;
    for_each_lane(left, [&](std::uint32_t lane) {
      active = next[lane]->point < point ? 0 : active;
      point = std::min<std::uint32_t>(point, next[lane]->point);
      active |= next[lane]->point == point ? Lanes{1} << lane : 0;
    });
    const std::vector<Event>& lead_lane = lanes[std::countr_zero(active)];
    const Event* lead = next[std::countr_zero(active)];
    Request request{.point = &scene_.point(point), .size = lead->size};
    for_each_lane(active, [&](std::uint32_t lane) {
      request.weight = std::max<double>(request.weight, next[lane]->weight);
      request.addresses[request.lanes++] = next[lane]->address;
      left &= ++next[lane] == lanes[lane].data() + lanes[lane].size() ? ~(Lanes{1} << lane) : ~Lanes{0};
    });
    if (request.point->kind == Point::Kind::block) {
      enter_block(request);
    } else if (request.point->kind == Point::Kind::barrier) {
      latency_.cycles += request.weight * barrier_latency;
    } else if (!request.point->parameter && widths_[point] != 0) {
      access(request, lead, lead_lane.data() + lead_lane.size());
    }
  }
  finish_stages();
}

// Loads stay in flight across blocks that do not use them.
void Counter::enter_block(const Request& request) {
  if (block_ != nullptr && (block_->waits || stages_.size() > 1)) {
    finish_stages();
  }
  block_ = request.point;
  progress_.leaps += request.addresses[0];
  const Work& work = block_->work;
  const double units = (work.doubles * 4.0 / gpu_.double_lanes + work.specials / 4) * scene_.warp_size();
  issue(request, work.instructions);
  cost_.doubles += request.weight * work.doubles;
  cost_.specials += request.weight * work.specials;
  latency_.cycles +=
      request.weight * std::max({double{work.chain}, work.instructions * issue_interval, units});
}

void Counter::finish_stages() {
  for (const Stage& stage : stages_) {
    const double weight = stage.weight / block_->overlap;
    latency_.cycles += weight * stage.cycles;
    latency_.misses += stage.misses ? weight : 0;
  }
  stages_.clear();
}

void Counter::access(Request& request, const Event* lead, const Event* end) {
  const Area* area = areas_.find(lead->address, lead->size);
  if (area == nullptr) {
    // A GPU interleaves the lanes' local memory, so that it is coalesced.
    const double words = std::ceil(static_cast<double>(request.size) / word_size);
    issue(request, words);
    cost_.passes += request.weight * words;
    wait(request, l1_latency, false);
    return;
  }
  const std::span addresses(request.addresses.data(), request.lanes);
  if (!std::ranges::is_sorted(addresses)) {
    std::ranges::sort(addresses);
  }
  if (area->space == Space::constant) {
    // One address for all lanes is an operand. Each further one is a replay.
    double replays = -1;
    for_each_address(addresses, [&](Address, double) { ++replays; });
    cost_.passes += request.weight * replays * 2;
    wait(request, replays * 8, false);
    return;
  }
  // A copy of a record is as many instructions as its alignment makes it.
  const std::size_t size = width_of(request, *area, lead, end);
  request.size = size > request.size ? size : std::min<std::size_t>(size, request.point->alignment);
  for (std::size_t done = 0; done < size; done += request.size) {
    issue(request, 1);
    if (area->space == Space::shared) {
      access_shared(request);
    } else {
      access_global(request, *area);
    }
    for (Address& address : addresses) {
      address += request.size;
    }
  }
}

// A GPU's compiler joins neighbouring accesses of a block if it knows that they are aligned: from the type,
// or because it lays out shared memory itself.
std::size_t Counter::width_of(const Request& request, const Area& area, const Event* lead, const Event* end) {
  int& width = widths_[lead->point];
  if (width >= 0) {
    return std::max<std::size_t>(width, request.size);
  }
  width = 1;
  const Point& first = *request.point;
  Address bits = area.space == Space::shared ? widest_access : first.alignment;
  for (std::size_t lane = 0; lane < request.lanes; ++lane) {
    bits |= request.addresses[lane];
  }
  const std::size_t room = std::size_t{1} << std::countr_zero(bits);
  for (const Event* event = lead + 1; event != end && event - lead < vector_lookahead && !first.strong;
       ++event) {
    const Point& other = scene_.point(event->point);
    if (other.kind == Point::Kind::block || other.kind == Point::Kind::barrier) {
      break;
    }
    const Address offset = event->address - lead->address;
    const bool together =
        other.stage == first.stage || first.kind == Point::Kind::store || area.space == Space::shared;
    if (other.kind == first.kind && other.stem == first.stem && together && !other.is_volatile &&
        widths_[event->point] < 0 && offset > 0 && offset < room && offset + event->size <= room) {
      widths_[event->point] = 0;
      width = std::max(width, static_cast<int>(std::bit_ceil(offset + event->size)));
    }
  }
  return std::max<std::size_t>(width, request.size);
}

void Counter::access_shared(const Request& request) {
  const std::span addresses(request.addresses.data(), request.lanes);
  double passes = passes_of(addresses, request.size);
  const double least =
      std::max(std::ceil(static_cast<double>(request.lanes * request.size) / line_size), 1.0);
  cost_.counts.shared_requests += request.weight;
  cost_.counts.bank_conflicts += request.weight * std::max(passes - least, 0.0);
  if (request.point->kind == Point::Kind::atomic) {
    double turns = 1;
    for_each_address(addresses, [&](Address, double lanes) { turns = std::max(turns, lanes); });
    passes = std::max(passes, turns) * (request.point->retries ? 4 : 2);
    cost_.counts.atomics += request.weight * static_cast<double>(request.lanes);
    latency_.cycles += request.point->retries ? request.weight * turns * 2 * shared_latency : 0;
  }
  cost_.passes += request.weight * passes;
  wait(request, shared_latency + passes, false);
}

void Counter::access_global(const Request& request, const Area& area) {
  const std::span addresses(request.addresses.data(), request.lanes);
  const Point& point = *request.point;
  const bool may_hit = point.kind == Point::Kind::load && !point.is_volatile;
  double sectors = 0;
  double moved = 0;
  double lines = 0;
  for_each_unit(addresses, request.size, line_size, [&](Address) { ++lines; });
  for_each_unit(addresses, request.size, sector_size, [&](Address sector) {
    ++sectors;
    moved += may_hit && is_cached(sector, request.weight) ? 0 : 1;
  });
  if (point.kind == Point::Kind::atomic) {
    // Lanes that add an integer at one address are combined before they leave the SM.
    const bool combined = !point.retries && addresses.front() == addresses.back();
    std::pair<Address, double> last;
    for_each_address(addresses, [&](Address address, double lanes) {
      const Address sector = address / sector_size;
      const double turns = combined ? 1 : lanes;
      const double counted = last.first == sector ? last.second : 0;
      cost_.atomic_turns[sector] += request.weight * std::max(turns - counted, 0.0);
      moved += std::max(turns - counted, 0.0);
      last = {sector, std::max(turns, counted)};
    });
    cost_.counts.atomics += request.weight * static_cast<double>(request.lanes);
  }
  Traffic& traffic = cost_.traffic[areas_.index_of(area)];
  (point.kind == Point::Kind::load ? traffic.read : traffic.written) += request.weight * moved;
  traffic.gathered += point.gathers ? request.weight * moved : 0;
  // Every sector that is written goes through to the L2 cache, one in a cycle.
  const double passes = std::max(
      {passes_of(addresses, request.size), lines / 2, point.kind == Point::Kind::load ? moved / 2 : moved});
  cost_.passes += request.weight * passes;
  cost_.counts.requests += request.weight;
  cost_.counts.sectors += request.weight * sectors;
  cost_.counts.least_sectors +=
      request.weight *
      std::min(sectors, std::ceil(static_cast<double>(request.lanes * request.size) / sector_size));
  wait(request, l1_latency + passes, moved > 0);
}

// The warps of a block run side by side, so the distance between two uses is that between their progress.
bool Counter::is_cached(Address sector, double weight) {
  Line& line = l1_[(sector * 0x9e3779b97f4a7c15) >> (64 - l1_table_bits)];
  const double distance =
      line.when.leaps == progress_.leaps ? progress_.seen - line.when.seen : progress_.all - line.when.all;
  const bool hit = line.sector == sector && line.block == blocks_ && std::abs(distance) <= l1_share_;
  // A warp that follows another through the same data keeps up with it.
  if (!hit || line.warp != cost_.counts.warps) {
    progress_.seen += 1;
    progress_.all += weight;
  }
  line = {sector, blocks_, static_cast<std::uint32_t>(cost_.counts.warps), progress_};
  return hit;
}

void Counter::issue(const Request& request, double instructions) {
  cost_.counts.warp_instructions += request.weight * instructions;
  cost_.counts.active_lanes += request.weight * instructions * static_cast<double>(request.lanes);
}

void Counter::wait(const Request& request, double cycles, bool misses) {
  const Point& point = *request.point;
  if (point.kind == Point::Kind::store || (point.kind == Point::Kind::atomic && !point.waits)) {
    return;
  }
  stages_.resize(std::max<std::size_t>(stages_.size(), point.stage + 1));
  Stage& stage = stages_[point.stage];
  stage = {std::max(stage.weight, request.weight), std::max(stage.cycles, cycles), stage.misses || misses};
}

}  // namespace kernhone::emulator
