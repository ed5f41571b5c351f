#include "runner/survey.hpp"

#include <algorithm>
#include <cmath>

#include "replay/arena.hpp"
#include "runner/sizes.hpp"

namespace kernhone {
namespace {

// Each probe is run several times for each variant, so one run has to take a small part of a second.
constexpr double access_budget = 1.2e6;
// A launch that cannot be made smaller is still run if it is within this.
constexpr double access_limit = 5e7;
constexpr std::size_t trim_margin = std::size_t{64} << 10;

}  // namespace

Surveyed::Surveyed(Device& device, const Kernel& kernel, const Workload& workload, const Module& original,
                   Snapshots& snapshots)
    : device_(device), kernel_(kernel), workload_(workload), original_(original) {
  for (const Allocation& allocation : workload.allocations) {
    Address address = allocation.address;
    if (allocation.global >= 0) {
      address = original.global(allocation.global).address;
    } else {
      if (!workload.needs_addresses) {
        address = memory_.emplace_back(device.allocate(allocation.size + 256))->address() + address % 256;
      }
      buffers_.push_back({allocation.name, {address, allocation.size}});
    }
    addresses_.push_back(address);
    if (const Bytes bytes = snapshots.read(allocation.before, allocation.size);
        address != 0 && !bytes.empty()) {
      device.write(address, bytes.data(), bytes.size());
    }
  }
}

Survey Surveyed::survey(const Workload& launch, bool estimate_time) {
  const Instance& instance = kernel_.instances.at(launch.instance);
  Bytes arguments = launch.arguments;
  for (const Pointer& pointer : launch.pointers) {
    store(arguments.data() + pointer.at, addresses_[pointer.allocation] + pointer.offset);
  }
  const std::array launches = {
      launch_of(original_, launch.geometry, arguments, instance.types, instance.slots)};
  const Execution execution =
      device_.run(launches, {.purpose = RunOptions::Purpose::extents, .buffers = buffers_});
  if (execution.status != Execution::Status::ok) {
    return {.failure = execution.detail};
  }
  Survey survey{.accesses = execution.accesses};
  std::size_t buffer = 0;
  for (std::size_t i = 0; i < addresses_.size(); ++i) {
    Survey::Touched& extent = survey.touched.emplace_back();
    const Execution::Touched touched =
        launch.allocations[i].global < 0 ? execution.touched.at(buffer++) : Execution::Touched{};
    for (const Span& span : {touched.read, touched.written}) {
      if (span.size > 0) {
        const std::size_t begin = span.address - addresses_[i];
        extent = {extent.end > 0 ? std::min(extent.begin, begin) : begin,
                  std::max(extent.end, begin + span.size)};
      }
    }
  }
  if (estimate_time) {
    survey.seconds =
        device_.run(launches, {.purpose = RunOptions::Purpose::time, .buffers = buffers_}).seconds;
  }
  return survey;
}

void Surveyed::trim(Workload& smaller, const Survey& extents) const {
  const Types& types = kernel_.instances.at(smaller.instance).types;
  // Where integers may be indices, the blocks that were sampled say nothing of the others.
  const bool has_indices = std::ranges::any_of(smaller.allocations, [&](const Allocation& allocation) {
    return std::ranges::any_of(lanes_of(types, allocation),
                               [](const Lane& lane) { return !is_floating(lane.kind); });
  });
  if (has_indices || smaller.needs_addresses) {
    return;
  }
  Workload fitted = smaller;
  const std::vector<bool> fits = refit(kernel_, workload_, fitted);
  for (std::size_t i = 0; i < fits.size(); ++i) {
    Allocation& allocation = smaller.allocations[i];
    const std::size_t needed = extents.touched[i].end;
    if (fits[i] && fitted.allocations[i].size >= needed && !has_fixed_capacity(kernel_, workload_)) {
      allocation = fitted.allocations[i];
    } else if (allocation.global < 0) {
      // Where the last blocks are idle, the last busy one lies somewhere beyond those that were sampled.
      set_size(types, allocation, std::min(allocation.size, (needed + needed / 4 + trim_margin) / 256 * 256));
    }
  }
}

std::optional<Workload> Surveyed::reduced() {
  Workload smaller = workload_;
  Survey extents = survey(smaller, false);
  accesses_ = extents.accesses;
  double factor = 1;
  for (int attempt = 0; attempt < 16 && extents.accesses > access_budget; ++attempt) {
    factor *= std::min(std::cbrt(access_budget / extents.accesses), 0.7);
    const Workload next = scaled(kernel_, workload_, factor, Rounding::round);
    const Survey next_extents = survey(next, false);
    if (!next_extents.failure.empty() || next_extents.accesses == 0) {
      break;
    }
    smaller = next;
    extents = next_extents;
  }
  if (extents.accesses > access_limit) {
    return std::nullopt;
  }
  if (const std::string changes = changes_text(kernel_, workload_, smaller); !changes.empty()) {
    smaller.name += ", cut down to " + changes;
    trim(smaller, extents);
  }
  return smaller;
}

}  // namespace kernhone
