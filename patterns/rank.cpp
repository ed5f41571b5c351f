#include "patterns/rank.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "support/hash.hpp"

namespace kernhone {
namespace {

constexpr double least_similarity = 0.4;
// What a lesson keeps of its worth under another bottleneck, on another device, or as an estimate.
constexpr double other_bottleneck = 0.8;
constexpr double other_device = 0.7;
constexpr double estimated = 0.7;
// A gain of a few percent over a good rival is worth knowing too.
constexpr double least_worth = 0.3;

double similarity(const std::vector<std::string>& one, const std::vector<std::string>& other) {
  const std::set<std::string> first(one.begin(), one.end());
  const std::set<std::string> second(other.begin(), other.end());
  const auto both = static_cast<double>(
      std::ranges::count_if(first, [&](const auto& tag) { return second.contains(tag); }));
  return both == 0 ? 0 : both / (static_cast<double>(first.size() + second.size()) - both);
}

Match match_of(const Situation& stored, const Situation& wanted) {
  if (stored.project.empty() || stored.project != wanted.project) {
    return Match::another_project;
  }
  if (stored.source_digest == wanted.source_digest) {
    return Match::same_kernel;
  }
  return stored.repository.empty() || stored.repository == wanted.repository ? Match::same_project
                                                                             : Match::another_project;
}

// First come those whose code may fit as it is: the kernel's own, then those of its likely twins.
std::tuple<bool, bool, double> promise_of(const Recalled& answer, const Situation& wanted) {
  const Pattern& pattern = answer.pattern;
  const double record = (answer.wins + 1.0) / (answer.tries + 2.0);
  const double worth = least_worth + std::log(std::max(pattern.lead > 0 ? pattern.lead : pattern.gain, 1.0));
  const double payoff = pattern.won() ? record * std::min(worth, 2.0) : 1 - record;
  const double trust = (answer.same_device ? 1 : other_device) * (pattern.measured ? 1 : estimated) *
                       (pattern.situation.bottleneck == wanted.bottleneck ? 1 : other_bottleneck);
  return {answer.match == Match::same_kernel, answer.match == Match::same_project && answer.similarity == 1,
          answer.similarity * answer.similarity * payoff * trust};
}

}  // namespace

std::string strategy_key(const Pattern& pattern) { return digest(pattern.strategy); }

std::string match_text(const Recalled& recalled) {
  constexpr std::array names = {"same kernel", "same project", "another project"};
  return names.at(static_cast<std::size_t>(recalled.match)) +
         std::string(recalled.same_device ? "" : ", another device") +
         (recalled.same_warp ? "" : ", with warps of " + std::to_string(recalled.pattern.situation.warp));
}

std::vector<Recalled> rank(const std::vector<Pattern>& patterns, const Situation& situation,
                           const RecallOptions& options) {
  std::vector<Recalled> similar;
  std::map<std::string, std::pair<int, int>> records;
  for (const Pattern& pattern : patterns) {
    const Match match = match_of(pattern.situation, situation);
    const double likeness = similarity(pattern.situation.traits, situation.traits);
    const bool is_similar = match == Match::same_kernel || likeness >= least_similarity;
    if (is_similar && (!options.wanted || options.wanted(pattern))) {
      similar.push_back({.pattern = pattern,
                         .match = match,
                         .same_device = pattern.situation.device == situation.device,
                         .similarity = likeness,
                         .same_warp = pattern.situation.warp == situation.warp});
    }
    std::set<std::string> credited(pattern.drawn_from.begin(), pattern.drawn_from.end());
    credited.insert(is_similar ? strategy_key(pattern) : "");
    for (const std::string& key : credited) {
      auto& [wins, tries] = records[key];
      wins += static_cast<int>(pattern.won());
      ++tries;
    }
  }
  for (Recalled& answer : similar) {
    std::tie(answer.wins, answer.tries) = records[strategy_key(answer.pattern)];
  }
  std::ranges::stable_sort(similar, std::greater(),
                           [&](const Recalled& answer) { return promise_of(answer, situation); });

  std::vector<Recalled> answers;
  for (const bool won : {true, false}) {
    std::set<std::string> told;
    const std::size_t before = answers.size();
    for (const Recalled& answer : similar) {
      if (answer.pattern.won() == won && answers.size() - before < options.limit &&
          (told.insert(answer.pattern.strategy).second || answer.match != Match::another_project)) {
        answers.push_back(answer);
      }
    }
  }
  return answers;
}

}  // namespace kernhone
