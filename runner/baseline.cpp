#include "runner/baseline.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runner/roles.hpp"
#include "runner/sizes.hpp"

namespace kernhone {
namespace {

// About one part in 10,000 for a float.
constexpr double planted_fault = 1000;
// It has to move this many integers, or one in this many. A few move by luck, and a smaller fault moves none.
constexpr std::size_t enough_moved = 100;

void add_note(Baseline& baseline, std::string note) {
  if (std::ranges::count(baseline.notes, note) == 0) {
    baseline.notes.push_back(std::move(note));
  }
}

// Returns whether the threads that repeat each other change the result.
bool study_repeats(Supervised& device, Cases& cases, Case& real, Baseline& baseline) {
  const Workload& workload = real.workload();
  if (cases.reference_geometry(workload) == workload.geometry) {
    return false;
  }
  device.begin({"the original's own launch", cases.time_limit(real) * 32});
  cases.run_original(*real.arena, workload.geometry);
  const bool changes = !real.reference->compare(cases.original(workload)).agrees();
  add_note(
      baseline,
      fmt::format("The original is launched along an axis that it never reads, so its threads repeat each "
                  "other's work{}. The reference is the original with that axis set to 1.",
                  changes ? " and race, which changes its result" : ""));
  return true;
}

// One lane of an output, which is not floating point and which the original changes.
struct ExactOutput {
  std::size_t allocation = 0;
  Lane lane;
  Bytes expected;

  // How many of its values the original changes, and how many of them a planted fault moves.
  std::size_t changed = 0;
  std::size_t moved = 0;

  std::size_t differences(const Bytes& other) const {
    std::size_t count = 0;
    for (std::size_t i = 0; i < lane.count; ++i) {
      count += same_bits(expected, other, lane, i) ? 0 : 1;
    }
    return count;
  }
};

std::vector<ExactOutput> exact_outputs(const Kernel& kernel, const Case& each) {
  const Workload& workload = each.workload();
  std::vector<ExactOutput> outputs;
  for (std::size_t i = 0; i < workload.allocations.size(); ++i) {
    for (const Lane& lane : lanes_of(kernel.instances.at(workload.instance).types, workload.allocations[i])) {
      if (each.reference->is_output(i) && !is_floating(lane.kind)) {
        ExactOutput output{i, lane, each.arena->expected(i)};
        output.changed = output.differences(each.arena->initial(i));
        if (output.changed > 0) {
          outputs.push_back(std::move(output));
        }
      }
    }
  }
  return outputs;
}

// Whether it is different on a case that differs from this one in its floating-point data alone.
bool follows_reals(const Kernel& kernel, Cases& cases, const Case& each, const ExactOutput& output) {
  using Data = Probe::Data;
  constexpr std::array kinds = {Data::real,       Data::both_signs, Data::positive,
                                Data::same_order, Data::tiny,       Data::huge};
  for (std::size_t i = 0; i < cases.all().size(); ++i) {
    const Case& other = cases.all()[i];
    if (other.source == each.source && std::ranges::count(kinds, other.probe.data) > 0 &&
        changes_text(kernel, each.workload(), other.workload()).empty() && cases.prepare(i) &&
        output.differences(other.arena->expected(output.allocation)) > 0) {
      return true;
    }
  }
  return false;
}

// Whether an integer that is worked out from reals all but stays the same when those are slightly wrong.
bool hides_errors(Supervised& device, const Kernel& kernel, Cases& cases, Case& each) {
  std::vector<ExactOutput> outputs = exact_outputs(kernel, each);
  if (outputs.empty()) {
    return false;
  }
  const Module& module = cases.original(each.workload());
  each.arena->restore(module);
  if (!each.reference->nudge(module, 1, planted_fault)) {
    return false;
  }
  device.begin({"a planted fault", cases.time_limit(each)});
  const std::array launches = {cases.original_launch(*each.arena, cases.reference_geometry(each.workload()))};
  if (device.run(launches, {.buffers = each.arena->buffers()}).status != Execution::Status::ok) {
    return false;
  }
  for (ExactOutput& output : outputs) {
    output.moved = output.differences(each.arena->read(module, output.allocation));
  }
  // With no other output, the reals can only be there to decide these.
  if (!each.reference->has_reals() &&
      std::ranges::all_of(outputs, [](const ExactOutput& output) { return output.moved == 0; })) {
    return true;
  }
  return std::ranges::any_of(outputs, [&](const ExactOutput& output) {
    return output.moved == 0 ? follows_reals(kernel, cases, each, output)
                             : output.moved < enough_moved && output.moved * enough_moved < output.changed;
  });
}

void study_layout(const Kernel& kernel, const Case& real, Baseline& baseline) {
  const std::vector<Role> roles = roles_of(kernel, real.workload());
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (roles[i].indexed_by_block && real.reference->is_output(i)) {
      add_note(baseline,
               fmt::format(
                   "`{}` is indexed by block, so the grid is fixed: whatever a variant launches, it has to "
                   "leave the result of each of the original's blocks in the same place.",
                   real.workload().allocations[i].name));
    }
  }
}

void study_sensitivity(Supervised& device, const Job& job, Cases& cases, Baseline& baseline) {
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < cases.all().size() && (!best || cases.all()[i].is_real()); ++i) {
    if (!best && cases.prepare(i) && cases.all()[i].reference->telling() > 0) {
      best = i;
    }
  }
  if (!best) {
    baseline.obstacle =
        "doing nothing would pass: on its own data and on fresh data, it changes no memory that can be "
        "checked";
  } else {
    baseline.hides_errors = !job.failed_steps.contains("a planted fault") &&
                            hides_errors(device, job.mep.kernel, cases, cases.all()[*best]);
  }
  if (baseline.hides_errors) {
    add_note(
        baseline,
        "Small numerical faults do not show in its output, so only variants that keep its code are allowed.");
  }
}

}  // namespace

Baseline study_original(Supervised& device, const Job& job, Snapshots& snapshots, Cases& cases) {
  Baseline baseline{.reproduced = device.info().measured &&
                                  std::ranges::any_of(job.mep.workloads, &Workload::has_result)};
  for (std::size_t i = 0; i < job.mep.workloads.size(); ++i) {
    const bool counts = cases.prepare(i);
    Case& real = cases.all()[i];
    if (!counts) {
      return {.obstacle = fmt::format("on {}, {}", real.workload().name, real.failure)};
    }
    for (const Finding& finding : real.original.findings) {
      add_note(baseline, "Found in the original: " + finding.message);
    }
    if (real.reference->telling() <= real.reference->changed() / 2 && real.workload().launches > 0) {
      add_note(baseline,
               "On some of its real data the result is mostly NaN, unstable or unchanged, so probes carry "
               "the check.");
    }
    study_layout(job.mep.kernel, real, baseline);
    const bool repeats = study_repeats(device, cases, real, baseline);
    if (!real.workload().has_result() || !device.info().measured) {
      continue;
    }
    const Comparison captured = real.reference->compare_with_captured(
        [&](const Allocation& allocation) { return snapshots.read(allocation.after, allocation.size); });
    if (!captured.agrees() && !repeats) {
      return {.obstacle = fmt::format(
                  "replay does not reproduce {}, so it races or depends on memory that was not captured: "
                  "in the application, {}",
                  real.workload().name, captured.difference)};
    }
    if (!captured.agrees()) {
      baseline.reproduced = false;
      add_note(baseline,
               "In the application those threads raced, and gave another result than the reference.");
    }
  }
  study_sensitivity(device, job, cases, baseline);
  return baseline;
}

}  // namespace kernhone
