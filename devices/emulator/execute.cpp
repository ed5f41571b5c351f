#include "devices/emulator/execute.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "devices/emulator/module.hpp"
#include "devices/emulator/sampler.hpp"

namespace kernhone::emulator {
namespace {

using Purpose = RunOptions::Purpose;

constexpr std::size_t max_static_shared = 48 << 10;
constexpr Dim3 max_block = {1024, 1024, 64};
constexpr Dim3 max_grid = {0x7fffffff, 65535, 65535};

const Image& image_of(const Launch& launch) {
  return static_cast<const SharedObject*>(launch.module)->image();
}
const Entry& entry_of(const Launch& launch) { return image_of(launch).entries.all()[launch.entry]; }

std::size_t static_shared(const Launch& launch) {
  return launch.module->resources(launch.entry).static_shared;
}

// Why the GPU would refuse the launch, or "".
std::string objection_to(const Launch& launch, const Gpu& gpu) {
  const auto& [grid, block, dynamic_shared, cooperative] = launch.geometry;
  for (const auto& [what, size, most] :
       {std::tuple("grid", grid, max_grid), std::tuple("block", block, max_block)}) {
    if (size.volume() == 0 || size.x > most.x || size.y > most.y || size.z > most.z) {
      return fmt::format("the {} is ({},{},{}), and must be from (1,1,1) to ({},{},{})", what, size.x, size.y,
                         size.z, most.x, most.y, most.z);
    }
  }
  const Entry& entry = entry_of(launch);
  if (block.volume() > std::min<std::uint64_t>(entry.max_threads, max_block_threads)) {
    return fmt::format(
        "the block has {} threads, and {} at most {}", block.volume(),
        entry.max_threads < max_block_threads ? "the kernel's __launch_bounds__ allow" : "a GPU allows",
        std::min<std::uint64_t>(entry.max_threads, max_block_threads));
  }
  if (static_shared(launch) > max_static_shared && gpu.amd_target.empty()) {
    return fmt::format(
        "the kernel declares {} bytes of shared memory, and only dynamic shared memory may exceed {}",
        static_shared(launch), max_static_shared);
  }
  if (const std::size_t shared = static_shared(launch) + dynamic_shared; shared > info_of(gpu).shared) {
    return fmt::format("the block needs {} bytes of shared memory, and the {} allows at most {}", shared,
                       gpu.name, info_of(gpu).shared);
  }
  if (!std::ranges::equal(entry.parameter_sizes.all(), launch.arguments, {}, {}, &Bytes::size)) {
    return "the arguments do not have the number and the sizes of the kernel's parameters";
  }
  return "";
}

// Adds what a launch touched to the run's hulls, and clears the areas' own for the next.
void collect_touched(Areas& areas, std::vector<Execution::Touched>& touched) {
  for (std::size_t i = 0; i < areas.all().size(); ++i) {
    Area& area = areas.all()[i];
    if (i < touched.size()) {
      area.read.add(touched[i].read);
      area.written.add(touched[i].written);
      touched[i].read = area.read.span();
      touched[i].written = area.written.span();
    }
    area.read = area.written = {};
  }
}

double estimate_launch(Machine& machine, const Launch& launch, const Gpu& gpu, Estimate& estimate,
                       std::optional<Demand>& demand) {
  const Occupancy occupancy = occupancy_of(
      gpu, launch.geometry, static_shared(launch) + launch.geometry.shared, entry_of(launch).registers);
  Counter counter(machine.scene(), machine.areas(), gpu, occupancy.warps, occupancy.l1_bytes);
  Census census(machine.scene(), machine.areas());
  const Sample sample = sample_launch(machine, &counter, demand ? &census : nullptr);
  machine.finish();
  if (machine.ok()) {
    estimate.add(sample.blocks, occupancy, machine.areas().all());
    if (demand) {
      census.add_to(*demand, sample.blocks);
    }
  }
  return sample.accesses;
}

void add_extents(const Sample& sample, Execution& execution) {
  execution.accesses += sample.accesses;
  execution.erratic = execution.erratic || sample.erratic;
  for (std::size_t i = 0; i < std::min(execution.touched.size(), sample.traffic.size()); ++i) {
    execution.touched[i].traffic += sample.traffic[i];
  }
}

}  // namespace

Execution execute(std::span<const Launch> launches, const RunOptions& options, const Gpu& gpu,
                  Threads& threads) {
  Execution execution{.touched = std::vector<Execution::Touched>(options.buffers.size())};
  std::vector<const Image*> images;
  for (const Launch& launch : launches) {
    execution.detail = objection_to(launch, gpu);
    if (!execution.detail.empty()) {
      execution.status = Execution::Status::bad_launch;
      return execution;
    }
    if (std::ranges::count(images, &image_of(launch)) == 0) {
      images.push_back(&image_of(launch));
    }
  }
  Areas areas(options.buffers, images);
  Machine machine(threads, areas, options, execution);
  Estimate estimate(gpu, areas.all().size(), options.cold);
  if (options.finds_demand) {
    execution.demand = Demand();
  }
  for (auto launch = launches.begin(); launch != launches.end() && machine.ok(); ++launch) {
    machine.start(image_of(*launch), *launch);
    if (options.purpose == Purpose::time) {
      execution.accesses += estimate_launch(machine, *launch, gpu, estimate, execution.demand);
      execution.seconds = estimate.seconds();
      execution.counts = estimate.counts();
    } else if (options.purpose == Purpose::extents) {
      add_extents(sample_launch(machine, nullptr), execution);
    } else {
      for (std::uint64_t block = 0; block < launch->geometry.grid.volume() && machine.ok(); ++block) {
        machine.run(block);
      }
    }
    machine.finish();
    collect_touched(areas, execution.touched);
  }
  machine.footprints().report(execution.touched);
  std::fflush(stdout);
  return execution;
}

}  // namespace kernhone::emulator
