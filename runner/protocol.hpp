#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "devices/backends.hpp"
#include "extractor/rules.hpp"
#include "kernel/json.hpp"
#include "kernel/mep.hpp"
#include "replay/reference.hpp"

// What a Runner and its worker process say to each other. The worker answers a Job with its DeviceInfo and
// is then sent the Originals. After that it answers each Question.
namespace kernhone {

struct Job {
  std::string backend;
  DeviceOptions device;
  Mep mep;
  Accuracy accuracy;
  // As in RunnerOptions.
  int jobs = 1;
  // Steps in which the original crashed or hung an earlier worker.
  std::set<std::string> failed_steps;
};

// One for each Instance. Those with no workload, and those that cannot be widened, are not `ok`.
struct Originals {
  std::vector<Binary> plain;
  std::vector<Binary> widened;
  // By instance, what `halves_of` gives. Only a device that cannot see races has them.
  std::map<std::size_t, std::vector<Binary>> halves;
};

enum class Depth {
  // The workloads that the search sees, and fresh data.
  quick,
  // Those and the workloads that it never saw, timed for longer.
  final,
  // Every workload and probe, with all that the device can find.
  thorough,
};

struct Question {
  enum class Kind { baseline, judge, survey, exercise_variant, exercise_original, observe };

  Kind kind = Kind::baseline;
  std::string variant;
  Config config;
  // For each Instance.
  std::vector<Binary> binaries;
  Depth depth = Depth::quick;
  bool timed = true;
  // The speedup to beat. A trial that is clearly behind it is cut short.
  double rival = 0;
  // For each Instance, with Depth::thorough.
  std::vector<Restrictions> restrictions;
  // With Kind::observe, where no variant means the original: an index in Mep::workloads.
  std::size_t workload = 0;
};

struct ObservedLaunch {
  Geometry geometry;
  Resources resources;
};

// The original or a variant, on one workload at its full size.
struct Reading {
  // None if it did not run.
  std::vector<ObservedLaunch> launches;
  double seconds = 0;
  // What the device gives for a launch that does nothing.
  double idle_seconds = 0;
  // From a device that observes; the Demand only for the original.
  std::optional<Counts> counts;
  std::optional<Demand> demand;
};

// What is known of the original before any variant is tried.
struct Baseline {
  // Why no variant of it can be judged, or "".
  std::string obstacle;
  // Whether replay gave what the application's own launches gave.
  bool reproduced = false;
  // Small numerical faults do not show in its output.
  bool hides_errors = false;
  // The mean over its launches.
  double seconds = 0;
  int registers = 0;
  std::optional<Counts> counts;
  // Sentences about the user's code.
  std::vector<std::string> notes;
};

// Sent before and after each run on the device, so that a crash or a hang is blamed on the right code.
struct Step {
  // "" between runs.
  std::string name;
  double time_limit = 0;
};

inline constexpr const char* variant_step = "the variant";

struct Compilation {
  std::string backend;
  Program program;
  DeviceInfo device;
  Compiler compiler = Compiler::quickest;
};

KERNHONE_JSON_DECLARE(Accuracy);
KERNHONE_JSON_DECLARE(Baseline);
KERNHONE_JSON_DECLARE(Binary);
KERNHONE_JSON_DECLARE(Compilation);
KERNHONE_JSON_DECLARE(Job);
KERNHONE_JSON_DECLARE(Originals);
KERNHONE_JSON_DECLARE(Reading);
KERNHONE_JSON_DECLARE(Question);
KERNHONE_JSON_DECLARE(Step);
KERNHONE_JSON_DECLARE(Survey);

}  // namespace kernhone
