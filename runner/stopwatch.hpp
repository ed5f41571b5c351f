#pragma once

#include <map>
#include <span>

#include "replay/plan.hpp"
#include "replay/statistics.hpp"
#include "runner/cases.hpp"

namespace kernhone {

// Times the original and a variant, turn about, on the workloads that the search sees.
class Stopwatch {
 public:
  Stopwatch(Supervised& device, const Job& job, Snapshots& snapshots, Cases& cases)
      : device_(device), job_(job), snapshots_(snapshots), cases_(cases) {}

  struct Result {
    Timing timing;
    // Of the workload that takes the most time.
    std::optional<Counts> counts;
    // Set if a run failed.
    std::optional<Execution> failure;
  };

  // `plans` and `modules` go by workload; where a plan is null, the original runs in the variant's place.
  // For a `winner`, even a slow original is timed afresh between the variant's runs.
  Result compare(std::span<const Plan* const> plans, std::span<const Module* const> modules, double rival,
                 bool patient, bool winner = false);
  Result time_original();
  // A rough time on one workload: the original's, or a variant's, which is nothing if a run fails.
  double original_seconds(std::size_t workload);
  std::optional<double> variant_seconds(std::size_t workload, const Plan& plan, const Module& module);

  // Of a workload that stands for launches: its memory at full size, and how much of that the original
  // changes.
  Arena& arena(std::size_t workload) { return *course(workload).arena; }
  double changed_bytes(std::size_t workload);

 private:
  // What L2 holds when a timed run starts: what the last run left, nothing, or all buffers freshly written.
  enum class Cache { kept, emptied, written };
  // One workload at its full size.
  struct Course {
    std::unique_ptr<Arena> own_arena;
    Arena* arena = nullptr;
    Cache cache = Cache::kept;
    double time_limit = 0;
    std::vector<double> original;
    std::optional<Counts> counts;
    std::optional<double> changed_bytes;
  };
  struct Heat {
    Course* course = nullptr;
    const Module* module = nullptr;
    std::optional<Plan::Ready> ready;
    std::vector<double> variant;
  };

  Course& course(std::size_t workload);
  static RunOptions line_up(Course& course, const Module& module, std::span<const Buffer> buffers);
  double sample_original(Course& course);
  void match_cache(Course& course);
  bool keeps_original(const Course& course) const;
  void restore(const Heat& heat);
  bool sample_variant(Heat& heat, Result& result);
  // Whether it has failed or clearly lost, so that `result` is final.
  bool dismisses(std::span<Heat> heats, double rival, Result& result);
  bool sample(Heat& heat, bool original_first, Result& result);
  Timing timing_of(std::span<const Heat> heats) const;

  Supervised& device_;
  const Job& job_;
  Snapshots& snapshots_;
  Cases& cases_;
  std::map<std::size_t, Course> courses_;
  bool times_winner_ = false;
};

}  // namespace kernhone
