#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "agent/lessons.hpp"
#include "agent/prompts.hpp"
#include "agent/run.hpp"
#include "patch/message.hpp"

namespace kernhone {

// 1 if none is faster. With a round, of the attempts up to it.
double best_speedup_of(const auto& attempts, std::optional<int> round = std::nullopt) {
  double best = 1;
  for (const Attempt& attempt : attempts) {
    best = std::max(best, attempt.round <= round.value_or(attempt.round) ? attempt.speedup() : 0);
  }
  return best;
}

// The search for one kernel's best variant. All that it learns is in the record, so none of it is done twice.
class Search {
 public:
  Search(Run& run, KernelState& state, PatternStore& patterns);

  KernelState& state() { return state_; }
  // Whether variants of it can be judged. If not, the kernel is marked as skipped.
  bool open();
  // Gives up the worker process and the device's memory.
  void rest() { runner_.reset(); }

  // Each tries those that are new. Stored patterns include what has just won for this run's other kernels.
  void try_rewrites();
  void try_patterns();
  // Screens it, mends what needs no model, and measures its first configuration. If it is, or is mended into,
  // the code of an earlier attempt, it is not kept, and that one is returned.
  const Attempt* try_first(Attempt attempt);
  // Tunes those that have been tried since the last call, and checks the best in full until one holds up.
  void settle();

  const std::deque<Attempt>& attempts() const { return attempts_; }
  const Attempt* find(const std::string& id) const;
  bool is_amid_a_round() const;
  // Of all attempts, or of those up to a round.
  double best_speedup(std::optional<int> round = std::nullopt) const;
  // What this round of the model's builds on, the best first, each with its bottleneck. None while nothing
  // beats the original.
  std::vector<const Attempt*> parents(int round);
  // Gives them every check, so that one that fails can still be repaired in its own round.
  std::vector<Attempt*> examine_parents();
  Briefing briefing() const;
  const Lessons& lessons() const { return lessons_; }

  // The best variant that holds up in a fresh process; with `exact`, the best that changes no bit. Past the
  // run's deadline, the best that is known to.
  std::optional<Winner> conclude(bool exact = false);
  std::string why_unchanged() const;

 private:
  Runner& runner();
  void save(const Attempt& attempt);
  void try_if_new(Attempt attempt);
  std::vector<Trial> evaluate(Attempt& attempt, const Variant& variant, std::span<const Config> configs);
  void judge_as_written(Attempt& attempt);
  void tune_further(Attempt& attempt, std::size_t budget);
  std::size_t configurations() const;
  bool is_faster(const Trial& trial) const;
  Attempt* best(bool exact);
  void examine(Attempt& attempt);
  void crown(bool exact);
  void end_tuning(Attempt& attempt);
  void note_checks(const Attempt& attempt);
  void remember(const Attempt& attempt);
  void announce(const Attempt& attempt) const;

  Run& run_;
  KernelState& state_;
  const Mep mep_;
  Lessons lessons_;
  std::deque<Attempt> attempts_;
  std::unique_ptr<Runner> runner_;
  // Whether this process has asked the GPU for the original's.
  bool has_counters_ = false;
};

}  // namespace kernhone
