#include "runner/stopwatch.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace kernhone {
namespace {

constexpr int least_rounds = 5;
constexpr int most_rounds = 100;
// A variant is a clear loser if it would still lose at this many times its speed.
constexpr double clear_lead = 1.25;
constexpr std::size_t loser_samples = 3;
constexpr double clearly_closer = 0.04;
constexpr double estimate_time_limit = 120;
// An original that takes longer keeps its first samples: in the search, and against the winner.
constexpr double longest_repeated = 5e-3;
constexpr double longest_repeated_for_winner = 0.2;

Estimate estimate_of(const std::vector<double>& samples) {
  return trimmed_mean(samples).value_or(Estimate{samples.at(0), 0, samples.size()});
}

}  // namespace

RunOptions Stopwatch::line_up(Course& course, const Module& module, std::span<const Buffer> buffers) {
  course.cache == Cache::written ? course.arena->restore(module) : course.arena->restore_outputs(module);
  return {RunOptions::Purpose::time, buffers, course.cache == Cache::emptied};
}

double Stopwatch::sample_original(Course& course) {
  const Workload& workload = course.arena->workload();
  device_.begin({"timing the original", course.time_limit});
  const Execution execution =
      device_.run(std::array{cases_.original_launch(*course.arena, workload.geometry)},
                  line_up(course, cases_.original(workload), course.arena->buffers()));
  course.counts = execution.counts;
  return execution.seconds;
}

// The state in which the original comes closest to its time in the application. A slow original may not feel
// what a fast variant does, so the likeliest state stands unless another is clearly closer.
void Stopwatch::match_cache(Course& course) {
  const Cache likeliest = course.cache;
  std::map<double, Cache> by_miss;
  for (const Cache cache : {Cache::kept, Cache::emptied, Cache::written}) {
    course.cache = cache;
    std::vector<double> samples(least_rounds);
    std::ranges::generate(samples, [&] { return sample_original(course); });
    const double miss = std::abs(estimate_of(samples).mean / course.arena->workload().seconds - 1);
    by_miss.emplace(miss + (cache == likeliest ? 0 : clearly_closer), cache);
  }
  course.cache = by_miss.begin()->second;
}

Stopwatch::Course& Stopwatch::course(std::size_t workload) {
  const Workload& real = job_.mep.workloads[workload];
  const auto [found, is_new] = courses_.try_emplace(workload);
  Course& course = found->second;
  if (!is_new) {
    return course;
  }
  if (device_.observes()) {
    course.own_arena = std::make_unique<Arena>(device_, real, [&](std::size_t i) {
      return snapshots_.read(real.allocations[i].before, real.allocations[i].size);
    });
    course.arena = course.own_arena.get();
    course.time_limit = estimate_time_limit;
    course.cache = Cache::written;
    course.original = {sample_original(course)};
    return course;
  }
  const Case& each = cases_.all()[workload];
  course.arena = each.arena.get();
  course.time_limit = cases_.time_limit(each);
  course.cache = real.just_written ? Cache::written : Cache::kept;
  // The first call works out what to restore, which need not hold up other jobs.
  course.arena->restore_outputs(cases_.original(real));
  const auto turn = device_.take_turn();
  course.arena->restore(cases_.original(real));
  if (each.elapsed > slow_run && !device_.shares_runs()) {
    // Caches and launch latency are nothing beside a run this long, so the reference run is a sample too.
    course.original.assign(cases_.reference_geometry(real) == real.geometry ? 1 : 0, each.original.seconds);
  } else if (real.seconds > 0 && !real.synthesised) {
    match_cache(course);
  }
  while (course.original.size() < 3) {
    course.original.push_back(sample_original(course));
  }
  return course;
}

bool Stopwatch::keeps_original(const Course& course) const {
  const double longest = times_winner_ ? longest_repeated_for_winner : longest_repeated;
  return device_.observes() || (course.original.size() >= 3 && course.original[0] > longest);
}

// In whole words of 4 bytes, which is less than memory is ever written in.
double Stopwatch::changed_bytes(std::size_t workload) {
  constexpr std::size_t word = sizeof(std::uint32_t);
  Course& known = course(workload);
  if (!known.changed_bytes) {
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < known.arena->workload().allocations.size(); ++i) {
      if (!cases_.all()[workload].reference->is_output(i)) {
        continue;
      }
      const Bytes before = known.arena->initial(i);
      const Bytes after = known.arena->expected(i);
      for (std::size_t at = 0; at + word <= before.size(); at += word) {
        bytes += load<std::uint32_t>(&before[at]) != load<std::uint32_t>(&after[at]) ? word : 0;
      }
    }
    known.changed_bytes = static_cast<double>(bytes);
  }
  return *known.changed_bytes;
}

bool Stopwatch::sample_variant(Heat& heat, Result& result) {
  if (!heat.ready) {
    return true;
  }
  Course& course = *heat.course;
  device_.begin({variant_step, course.time_limit});
  const Execution execution =
      device_.run(heat.ready->launches, line_up(course, *heat.module, heat.ready->buffers));
  if (execution.status != Execution::Status::ok) {
    result.failure = execution;
    return false;
  }
  heat.variant.push_back(execution.seconds);
  result.counts = result.counts ? result.counts : execution.counts;
  return true;
}

bool Stopwatch::sample(Heat& heat, bool original_first, Result& result) {
  Course& course = *heat.course;
  for (const bool original : {original_first, !original_first}) {
    if (original && !keeps_original(course)) {
      course.original.push_back(sample_original(course));
    } else if (!original && !sample_variant(heat, result)) {
      return false;
    }
  }
  return true;
}

// Workloads that lie at their own addresses share them, and all share a module's variables.
void Stopwatch::restore(const Heat& heat) {
  Arena& arena = *heat.course->arena;
  arena.restore(cases_.original(arena.workload()));
  arena.restore(*heat.module);
}

// A few samples of the variant alone, against the original's from the last trial.
bool Stopwatch::dismisses(std::span<Heat> heats, double rival, Result& result) {
  if (std::ranges::any_of(heats, [](const Heat& heat) { return heat.course->original.size() < 3; })) {
    return false;
  }
  for (std::size_t round = 0; round < loser_samples; ++round) {
    for (Heat& heat : heats) {
      if (round == 0 || heats.size() > 1) {
        restore(heat);
      }
      if (!sample_variant(heat, result)) {
        return true;
      }
    }
    result.timing = timing_of(heats);
    if (result.timing.speedup() * clear_lead >= rival) {
      return false;
    }
  }
  // The GPU's clock may have fallen since those samples, and then the original is slower now too.
  Course& last = *heats.back().course;
  return keeps_original(last) || sample_original(last) < 1.1 * estimate_of(last.original).mean;
}

Timing Stopwatch::timing_of(std::span<const Heat> heats) const {
  std::vector<Weighted> before;
  std::vector<Weighted> after;
  for (const Heat& heat : heats) {
    const double weight = heat.course->arena->workload().launches;
    before.push_back({weight, estimate_of(heat.course->original)});
    after.push_back({weight, estimate_of(heat.ready ? heat.variant : heat.course->original)});
  }
  const Estimate original = weighted_mean(before);
  const Estimate variant = weighted_mean(after);
  const Interval interval = ratio_interval(original, variant);
  return {original.mean, variant.mean, interval.low, interval.high, static_cast<int>(variant.samples)};
}

Stopwatch::Result Stopwatch::compare(std::span<const Plan* const> plans,
                                     std::span<const Module* const> modules, double rival, bool patient,
                                     bool winner) {
  times_winner_ = winner;
  std::vector<Heat> heats;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    if (job_.mep.workloads[i].launches > 0) {
      Heat& heat = heats.emplace_back(Heat{&course(i), modules[i]});
      if (plans[i] != nullptr) {
        heat.ready = plans[i]->bind(device_, *heat.module, *heat.course->arena);
      }
    }
  }
  const auto turn = device_.take_turn();
  Result result;
  if (rival > 0 && !patient && !device_.observes() && dismisses(heats, rival, result)) {
    return result;
  }
  for (Heat& heat : heats) {
    if (!keeps_original(*heat.course)) {
      heat.course->original.clear();
      heat.variant.clear();
    }
  }
  const bool all_fresh =
      std::ranges::all_of(heats, [](const Heat& heat) { return heat.course->original.empty(); });
  const int fewest_rounds = winner && all_fresh ? least_rounds : 3;
  const auto began = std::chrono::steady_clock::now();
  for (int round = 1; round <= most_rounds; ++round) {
    for (Heat& heat : heats) {
      if (!device_.observes() && (round == 1 || heats.size() > 1)) {
        restore(heat);
      }
      if (!sample(heat, round % 2 == 1, result)) {
        return result;
      }
    }
    const Timing& timing = result.timing = timing_of(heats);
    const double spent = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
    const bool settled =
        timing.high < timing.low * (patient ? 1.01 : 1.02) && round >= (patient ? 4 : 2) * least_rounds;
    const bool beaten = round >= least_rounds && timing.high < 0.95 * rival;
    // On a busy machine, one disturbed sample among a few can hide even a large gain.
    const bool is_disturbed = round >= fewest_rounds && timing.speedup() > clear_lead &&
                              timing.low * clear_lead < std::min(timing.speedup(), clear_lead * clear_lead);
    if (device_.observes() || settled || beaten ||
        (round >= fewest_rounds && spent > (is_disturbed ? 2
                                            : patient    ? 0.25
                                                         : 0.05))) {
      break;
    }
    for (Heat& heat : heats) {
      if (is_disturbed && keeps_original(*heat.course)) {
        heat.course->original.push_back(sample_original(*heat.course));
      }
    }
  }
  return result;
}

double Stopwatch::original_seconds(std::size_t workload) {
  Course& known = course(workload);
  // A comparison that failed may have left no samples.
  if (known.original.empty()) {
    known.original.push_back(sample_original(known));
  }
  return estimate_of(known.original).mean;
}

std::optional<double> Stopwatch::variant_seconds(std::size_t workload, const Plan& plan,
                                                 const Module& module) {
  Heat heat{&course(workload), &module};
  heat.ready = plan.bind(device_, module, *heat.course->arena);
  const auto turn = device_.take_turn();
  restore(heat);
  Result result;
  for (int round = 0; round < 2 * least_rounds && (round == 0 || heat.variant[0] < longest_repeated);
       ++round) {
    if (!sample_variant(heat, result)) {
      return std::nullopt;
    }
  }
  return estimate_of(heat.variant).mean;
}

Stopwatch::Result Stopwatch::time_original() {
  std::vector<Heat> heats;
  for (std::size_t i = 0; i < job_.mep.workloads.size(); ++i) {
    if (job_.mep.workloads[i].launches > 0) {
      heats.push_back({&course(i)});
    }
  }
  return {.timing = timing_of(heats), .counts = heats.at(0).course->counts};
}

}  // namespace kernhone
