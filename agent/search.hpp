#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "agent/prompts.hpp"
#include "agent/run.hpp"
#include "patch/message.hpp"

namespace kernhone {

// The search for one kernel's best variant. All that it learns is in the record, so none of it is done twice.
class Search {
 public:
  Search(Run& run, KernelState& state, PatternStore& patterns);

  KernelState& state() { return state_; }
  // Whether variants of it can be judged. If not, the kernel is marked as skipped.
  bool open();
  // Gives up the worker process and the device's memory.
  void rest() { runner_.reset(); }

  // The built-in rewrites, and stored patterns that fit.
  std::vector<Attempt> first_proposals();
  // Screens, measures and tunes those that are new, and examines the best until one takes the lead.
  void judge(std::vector<Attempt> proposed);

  const Attempt* find(const std::string& id) const;
  double best_speedup() const;
  Briefing briefing() const;

  // The best variant that holds up in a fresh process; with `exact`, the best that changes no bit.
  std::optional<Winner> conclude(bool exact = false);
  std::string why_unchanged() const;

 private:
  Runner& runner();
  void save(const Attempt& attempt);
  std::vector<Trial> evaluate(Attempt& attempt, const Variant& variant, std::span<const Config> configs);
  void try_first(Attempt& attempt);
  void tune_further(Attempt& attempt, std::size_t budget);
  bool is_faster(const Trial& trial) const;
  Attempt* best(bool exact);
  const Attempt* leader() const;
  void examine_best(bool exact);
  void remember(const Attempt& attempt);
  void announce(const Attempt& attempt) const;

  Run& run_;
  KernelState& state_;
  PatternStore& patterns_;
  const Mep mep_;
  Situation situation_;
  std::vector<Recalled> lessons_;
  std::vector<Attempt> attempts_;
  std::unique_ptr<Runner> runner_;
};

}  // namespace kernhone
