#pragma once

#include <deque>
#include <set>
#include <vector>

#include "agent/run.hpp"
#include "patterns/store.hpp"

namespace kernhone {

// What one kernel's search takes from the pattern store, and gives to it.
class Lessons {
 public:
  Lessons(const Run& run, const Mep& mep, const KernelState& state, PatternStore& patterns);

  // Those worth telling a model of: not the built-in rewrites' own, nor what it has just `tried`.
  std::vector<Recalled> recall(const std::deque<Attempt>& tried) const;
  // Stored variants that fit the kernel as they are, or once renamed. They have no id yet.
  std::vector<Attempt> inherited(const std::deque<Attempt>& tried) const;
  // The configurations with which its strategy has won.
  std::vector<Config> seeds(const Attempt& attempt) const;
  // The strategies of the patterns whose numbers the text gives, as Pattern::drawn_from holds them. Only
  // those that the prompt listed count, since L1 and L2 are also caches.
  std::vector<std::string> cited_in(std::string_view text, std::string_view prompt) const;

  // `failure` is "" for a win.
  void remember(const Attempt& attempt, const std::string& failure);

 private:
  Situation situation() const;

  const Run& run_;
  const Kernel& kernel_;
  const KernelState& state_;
  PatternStore& patterns_;
  Situation situation_;
  // The ids of the attempts that it has stored.
  std::set<std::string> stored_;
};

}  // namespace kernhone
