#include <algorithm>
#include <mutex>

#include "kernel/toolkit.hpp"
#include "replay/plan.hpp"
#include "runner/diagnosis.hpp"
#include "runner/roofline.hpp"
#include "runner/runner.hpp"
#include "support/error.hpp"

namespace kernhone {
namespace {

constexpr const char* emulator = "emulator";
// The emulator holds a workload's memory twice.
constexpr double largest_emulated = 2.0 * (1 << 30);
// Nsight Compute runs each launch many times.
constexpr double longest_watched = 0.25;
constexpr double nsight_silence = 15;

// A diagnosis is only advice, so a worker that cannot give one does not end the run.
Reading observe_on(Worker& worker, const Question& question) {
  try {
    return worker.observe(question);
  } catch (const Error&) {
    return {};
  }
}

double buffer_bytes(const Workload& workload) {
  std::size_t bytes = 0;
  for (const Allocation& allocation : workload.allocations) {
    bytes += allocation.size;
  }
  return static_cast<double>(bytes);
}

bool has_double_data(const Kernel& kernel, const Workload& workload) {
  const Types& types = kernel.instances.at(workload.instance).types;
  return std::ranges::any_of(workload.allocations, [&](const Allocation& allocation) {
    return std::ranges::any_of(lanes_of(types, allocation), [](const Lane& lane) {
      return is_floating(lane.kind) && lane.size == sizeof(double);
    });
  });
}

double mean_floor(const Mep& mep, std::span<const Reading> checkups, const DeviceInfo& device) {
  double seconds = 0;
  double launches = 0;
  for (std::size_t i = 0; i < checkups.size(); ++i) {
    const Workload& workload = mep.workloads[i];
    const Reading& checkup = checkups[i];
    launches += workload.launches;
    if (checkup.demand) {
      seconds += workload.launches *
                 floor_of(*checkup.demand, device,
                          {checkup.seconds, checkup.idle_seconds, has_double_data(mep.kernel, workload)});
    }
  }
  return launches > 0 ? seconds / launches : 0;
}

void add_roofline(Bottleneck& bottleneck, const Mep& mep, std::span<const Reading> checkups,
                  std::size_t heaviest, const DeviceInfo& device) {
  double launches = 0;
  for (const Workload& workload : mep.workloads) {
    launches += workload.launches;
  }
  for (std::size_t i = 0; i < checkups.size(); ++i) {
    const Demand demand = checkups[i].demand.value_or(Demand());
    const double weight = demand.overstated ? 0 : mep.workloads[i].launches / launches;
    bottleneck.bytes += weight * (demand.read + demand.written);
    bottleneck.operations += weight * (demand.singles.all() + demand.doubles.all());
    if (i == heaviest) {
      const Roofline roofline = roofline_of(demand, device);
      bottleneck.bandwidth = roofline.bandwidth;
      bottleneck.operation_rate =
          demand.doubles.all() > demand.singles.all() ? roofline.double_rate : roofline.single_rate;
    }
  }
}

// Of the workloads that `counts`, the one on which the original spends the most time.
std::optional<std::size_t> heaviest(const Mep& mep, std::span<const Reading> checkups,
                                    const std::function<bool(const Workload&)>& counts) {
  std::optional<std::size_t> found;
  double most = 0;
  for (std::size_t i = 0; i < checkups.size(); ++i) {
    if (const double seconds = mep.workloads[i].launches * checkups[i].seconds;
        seconds > most && counts(mep.workloads[i])) {
      most = seconds;
      found = i;
    }
  }
  return found;
}

// Then a mean over the launches is that workload's own time, from more samples than a Reading has.
bool has_one_timed_workload(const Mep& mep) {
  return std::ranges::count_if(mep.workloads, [](const Workload& each) { return each.launches > 0; }) == 1;
}

}  // namespace

// Null if there is no emulator.
std::unique_ptr<Worker> Runner::make_emulator() {
  return backend_named(emulator).obstacle() ? nullptr : make_worker(emulator);
}

const std::vector<Reading>& Runner::original_checkups() {
  if (!original_checkups_.empty() || !baseline().obstacle.empty()) {
    return original_checkups_;
  }
  std::unique_ptr<Worker> counter = device().measured ? make_emulator() : nullptr;
  for (std::size_t i = 0; i < mep_.workloads.size(); ++i) {
    const Workload& workload = mep_.workloads[i];
    const Question question{.kind = Question::Kind::observe, .workload = i};
    Reading& checkup =
        original_checkups_.emplace_back(workload.launches > 0 ? observe_on(*worker_, question) : Reading());
    if (checkup.launches.empty()) {
      continue;
    }
    checkup.seconds = has_one_timed_workload(mep_) ? baseline().seconds : checkup.seconds;
    if (counter && buffer_bytes(workload) <= largest_emulated) {
      const Reading counted = observe_on(*counter, question);
      checkup.counts = counted.counts;
      checkup.demand = counted.demand;
      // What stopped it would stop it again, and its process may still wait for the original's code.
      if (counted.launches.empty()) {
        counter.reset();
      }
    }
  }
  return original_checkups_;
}

std::optional<Counters> Runner::read_counters(Question question, double seconds) {
  // Whether counters are permitted is the same for every kernel of the process.
  static Nsight nsight;
  static std::mutex one_at_a_time;
  if (!backend_named(options_.backend).has_nvidia_tools || seconds > longest_watched) {
    return std::nullopt;
  }
  const std::optional<Toolkit> toolkit = find_toolkit(mep_.kernel.flags.compiler);
  auto program = toolkit ? find_program((toolkit->root / "bin/ncu").string()) : std::nullopt;
  program = program ? program : find_program("ncu");
  if (!program) {
    return std::nullopt;
  }
  question.timed = false;
  const std::scoped_lock lock(one_at_a_time);
  return nsight.watch(*program, [&](std::vector<std::string> wrapper) {
    const std::unique_ptr<Worker> worker = make_worker(options_.backend, std::move(wrapper));
    worker->limit_silence(nsight_silence);
    worker->exercise(question);
  });
}

Bottleneck Runner::diagnose_original(bool with_counters) {
  std::vector<Reading> checkups = original_checkups();
  const std::optional<std::size_t> index = heaviest(mep_, checkups, [](const Workload&) { return true; });
  if (!index) {
    return {};
  }
  const Workload& workload = mep_.workloads[*index];
  Reading& checkup = checkups[*index];
  const auto counters =
      with_counters ? read_counters({.kind = Question::Kind::observe, .workload = *index}, checkup.seconds)
                    : std::nullopt;
  Bottleneck bottleneck = diagnosis_of(workload.name, checkup, counters, device(), buffer_bytes(workload));
  if (counters && !checkup.demand) {
    checkup.demand = demand_of(*counters, buffer_bytes(workload));
  }
  bottleneck.floor_seconds = mean_floor(mep_, checkups, device());
  add_roofline(bottleneck, mep_, checkups, *index, device());
  return bottleneck;
}

Bottleneck Runner::diagnose(const Variant& variant, const Trial& trial) {
  const std::vector<Reading>& originals = original_checkups();
  Bottleneck bottleneck{.floor_seconds = mean_floor(mep_, originals, device())};
  try {
    const std::optional<std::size_t> index = heaviest(mep_, originals, [&](const Workload& workload) {
      return !Plan(mep_.kernel, variant, trial.config, workload, device()).false_guard();
    });
    if (!index) {
      return bottleneck;
    }
    const Workload& workload = mep_.workloads[*index];
    const auto observing = [&](Question question) {
      question.kind = Question::Kind::observe;
      question.workload = *index;
      return question.binaries.at(workload.instance).ok ? std::optional(std::move(question)) : std::nullopt;
    };
    const auto question = observing(compiled(variant, trial.config));
    Reading checkup = question ? observe_on(*worker_, *question) : Reading();
    if (!question || checkup.launches.empty()) {
      return bottleneck;
    }
    checkup.seconds =
        has_one_timed_workload(mep_) && trial.timing.variant > 0 ? trial.timing.variant : checkup.seconds;
    checkup.demand = originals[*index].demand;
    const std::optional<Counters> counters = read_counters(*question, checkup.seconds);
    if (!counters && !checkup.counts && originals[*index].counts) {
      const std::unique_ptr<Worker> counter = make_worker(emulator);
      const auto emulated =
          observing(compiling(emulator, counter->device(), variant, trial.config, Compiler::quickest).get());
      checkup.counts = emulated ? observe_on(*counter, *emulated).counts : std::nullopt;
    }
    const Bottleneck told = diagnosis_of(workload.name, checkup, counters, device(), buffer_bytes(workload));
    return {told.limit, bottleneck.floor_seconds, told.facts};
  } catch (const Error&) {
    return bottleneck;
  } catch (const ExpressionError&) {
    return bottleneck;
  }
}

}  // namespace kernhone
