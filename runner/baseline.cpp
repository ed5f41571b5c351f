#include "runner/baseline.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace kernhone {
namespace {

// About one part in 10,000 for a float.
constexpr double planted_fault = 1000;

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

bool hides_errors(Supervised& device, Cases& cases, Case& each) {
  const Module& module = cases.original(each.workload());
  each.arena->restore(module);
  if (!each.reference->nudge(module, 1, planted_fault)) {
    return false;
  }
  device.begin({"a planted fault", cases.time_limit(each)});
  const std::array launches = {cases.original_launch(*each.arena, cases.reference_geometry(each.workload()))};
  const bool ran = device.run(launches, {.buffers = each.arena->buffers()}).status == Execution::Status::ok;
  // The nudged inputs differ anyway, so only the outputs are looked at.
  for (std::size_t i = 0; ran && i < each.workload().allocations.size(); ++i) {
    if (each.reference->is_output(i) && !each.reference->compare(i, each.arena->read(module, i)).agrees()) {
      return false;
    }
  }
  return ran;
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
  } else if (Case& each = cases.all()[*best]; !each.reference->has_reals()) {
    baseline.hides_errors =
        !job.failed_steps.contains("a planted fault") && hides_errors(device, cases, each);
  }
  if (baseline.hides_errors) {
    add_note(
        baseline,
        "Small numerical faults do not show in its output, so only variants that keep its code are allowed.");
  }
}

}  // namespace

Baseline study_original(Supervised& device, const Job& job, Snapshots& snapshots, Cases& cases) {
  Baseline baseline{.reproduced = !job.mep.synthesised() && device.info().measured};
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
    const bool repeats = study_repeats(device, cases, real, baseline);
    if (job.mep.synthesised() || !device.info().measured) {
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
