#include "patterns/rank.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

namespace kernhone {
namespace {

constexpr double least_similarity = 0.4;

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
  return stored.source_digest == wanted.source_digest ? Match::same_kernel : Match::same_project;
}

// First come those whose code may fit as it is: the kernel's own, then those of its likely twins.
std::tuple<bool, bool, double> promise_of(const Recalled& answer) {
  const Pattern& pattern = answer.pattern;
  const double record = (answer.wins + 1.0) / (answer.tries + 2.0);
  const double payoff = pattern.won() ? record * std::log1p(pattern.gain) : 1 - record;
  const double trust = (answer.same_device ? 1 : 0.7) * (pattern.measured ? 1 : 0.7);
  return {answer.match == Match::same_kernel, answer.match == Match::same_project && answer.similarity == 1,
          answer.similarity * answer.similarity * payoff * trust};
}

}  // namespace

Pattern without_code(Pattern pattern) {
  return {.id = pattern.id,
          .situation = {.device = std::move(pattern.situation.device),
                        .traits = std::move(pattern.situation.traits)},
          .strategy = std::move(pattern.strategy),
          .gain = pattern.gain,
          .measured = pattern.measured,
          .failure = std::move(pattern.failure)};
}

std::string match_text(const Recalled& recalled) {
  constexpr std::array names = {"same kernel", "same project", "another project"};
  return names.at(static_cast<std::size_t>(recalled.match)) +
         std::string(recalled.same_device ? "" : ", another device");
}

std::vector<Recalled> rank(const std::vector<Pattern>& patterns, const Situation& situation,
                           std::size_t limit) {
  std::vector<Recalled> similar;
  std::map<std::string, std::pair<int, int>> records;
  for (const Pattern& pattern : patterns) {
    const Match match = match_of(pattern.situation, situation);
    const double likeness = similarity(pattern.situation.traits, situation.traits);
    if (match == Match::same_kernel || likeness >= least_similarity) {
      similar.push_back({match == Match::another_project ? without_code(pattern) : pattern, match,
                         pattern.situation.device == situation.device, likeness});
      auto& [wins, tries] = records[pattern.strategy];
      wins += static_cast<int>(pattern.won());
      ++tries;
    }
  }
  for (Recalled& answer : similar) {
    std::tie(answer.wins, answer.tries) = records[answer.pattern.strategy];
  }
  std::ranges::stable_sort(similar, std::greater(), promise_of);

  std::vector<Recalled> answers;
  for (const bool won : {true, false}) {
    std::set<std::string> told;
    const std::size_t before = answers.size();
    for (const Recalled& answer : similar) {
      if (answer.pattern.won() == won && answers.size() - before < limit &&
          (told.insert(answer.pattern.strategy).second || answer.match != Match::another_project)) {
        answers.push_back(answer);
      }
    }
  }
  return answers;
}

}  // namespace kernhone
