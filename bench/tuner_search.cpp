// Replays the tuner on recorded search spaces, and prints how many evaluations it needs to come within 5% of
// the best. A space is a Kernel Tuner cache file or a T4 file in which every configuration was measured.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/json.hpp"
#include "tuner/tuner.hpp"

namespace kernhone {
namespace {

constexpr std::size_t seeds = 20;
constexpr std::size_t most_evaluations = 400;
constexpr double near_enough = 1.05;

// Each configuration's time, or 0 if it failed. One that is absent broke a constraint.
using Recording = std::map<Config, double>;

double time_in(const Json& value) { return value.is_number() ? value.get<double>() : 0; }

Recording read_recording(const fs::path& file) {
  const Json json = Json::parse(read_file(file));
  Recording times;
  if (json.contains("cache")) {
    for (const Json& result : json["cache"]) {
      Config config;
      for (const Json& name : json.at("tune_params_keys")) {
        config[name] = result.at(name.get<std::string>());
      }
      times[config] = time_in(result.value("time", Json()));
    }
    return times;
  }
  for (const Json& result : json.at("results")) {
    double& time = times[result.at("configuration").get<Config>()];
    for (const Json& measurement : result.value("measurements", Json::array())) {
      if (measurement.at("name") == "time" && result.at("invalidity") == "correct") {
        time = time_in(measurement.at("value"));
      }
    }
  }
  return times;
}

// A recording has no default configuration, so each seed draws one.
Variant variant_of(const Recording& times, std::uint64_t seed) {
  std::map<std::string, std::set<std::int64_t>> values;
  for (const auto& [config, time] : times) {
    for (const auto& [name, value] : config) {
      values[name].insert(value);
    }
  }
  const auto drawn = static_cast<std::ptrdiff_t>(std::mt19937_64(~seed)() % times.size());
  Variant variant;
  for (const auto& [name, first] : std::next(times.begin(), drawn)->first) {
    Tunable& tunable = variant.tunables.emplace_back(Tunable{name, {first}});
    std::ranges::remove_copy(values[name], std::back_inserter(tunable.values), first);
  }
  return variant;
}

// One more than the limit if it never got there. Failures count as evaluations.
std::size_t evaluations_needed(const Recording& times, double target, const TuneOptions& options) {
  std::size_t count = 0;
  bool reached = false;
  const auto evaluate = [&](std::span<const Config> configs) {
    std::vector<Trial> trials;
    for (const Config& config : configs) {
      const double time = times.at(config);
      ++count;
      if (time > 0 && time <= target) {
        reached = true;
        break;
      }
      trials.push_back({.outcome = time > 0 ? Outcome::passed : Outcome::bad_launch,
                        .timing = {.original = 1, .variant = time}});
    }
    return trials;
  };
  tune(
      variant_of(times, options.seed), [&](const Config& config) { return times.contains(config); }, evaluate,
      options);
  return reached ? count : options.budget + 1;
}

void replay(const fs::path& file, std::size_t batch) {
  const Recording times = read_recording(file);
  std::vector<double> passed;
  for (const auto& [config, time] : times) {
    if (time > 0) {
      passed.push_back(time);
    }
  }
  if (passed.empty()) {
    throw InputError(file.string() + ": no configuration in it has a time");
  }
  const double target = near_enough * std::ranges::min(passed);
  std::vector<std::size_t> counts;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    counts.push_back(
        evaluations_needed(times, target, {.budget = most_evaluations, .batch = batch, .seed = seed}));
  }
  std::ranges::sort(counts);
  fmt::print("| {} | {} | {} | {} | {:.0f} | {} |\n", file.stem().string(), times.size(),
             std::ranges::count_if(passed, [&](double time) { return time <= target; }),
             static_cast<double>(counts[seeds / 2 - 1] + counts[seeds / 2]) / 2,
             std::accumulate(counts.begin(), counts.end(), 0.0) / seeds,
             std::ranges::count(counts, most_evaluations + 1));
}

}  // namespace
}  // namespace kernhone

int main(int count, char** words) {
  const std::size_t batch = count > 2 ? std::strtoul(words[1], nullptr, 10) : 0;
  if (batch == 0) {
    fmt::print(stderr, "usage: tuner_search BATCH SPACE.json...\n  a run evaluates batches of 4 to 8\n");
    return 2;
  }
  fmt::print("| Space | Points | Within 5% | Median | Mean | Missed |\n|---|---|---|---|---|---|\n");
  for (int i = 2; i < count; ++i) {
    try {
      kernhone::replay(words[i], batch);
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}: {}\n", words[i], error.what());
      return 2;
    }
  }
  return 0;
}
