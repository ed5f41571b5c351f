#include "agent/lessons.hpp"

#include <algorithm>
#include <charconv>

#include "rewrites/rewrites.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::size_t patterns_tried = 2;

// A shallow clone's first commit changes with each clone, so where it came from is tried first.
std::string repository_at(const fs::path& root) {
  Command git = shell_command("git config remote.origin.url || git rev-list --max-parents=0 HEAD");
  git.folder = root;
  const Finished finished = run(git);
  return finished.ok() ? digest(finished.output) : "";
}

}  // namespace

Lessons::Lessons(const Run& run, const Mep& mep, const KernelState& state, PatternStore& patterns)
    : run_(run),
      kernel_(mep.kernel),
      state_(state),
      patterns_(patterns),
      situation_(situation_of(kernel_, digest(run.root.string()), run.state.device.name)) {
  std::ranges::copy(traits_of(kernel_, mep.workloads), std::back_inserter(situation_.traits));
  situation_.repository = repository_at(run.root);
  situation_.warp = run.state.device.warp;
}

Situation Lessons::situation() const {
  Situation situation = situation_;
  situation.bottleneck = state_.bottleneck ? state_.bottleneck->limit : "";
  return situation;
}

std::vector<Recalled> Lessons::recall(const std::deque<Attempt>& tried) const {
  const auto is_news = [&](const Pattern& pattern) {
    const auto is_it = [&](const Attempt& attempt) {
      return attempt.round > 0 && attempt.proposal.strategy == pattern.strategy;
    };
    return !pattern.built_in && (pattern.situation.source_digest != situation_.source_digest ||
                                 std::ranges::none_of(tried, is_it));
  };
  return patterns_.recall(situation(), {.with_all_code = run_.settings.share_code, .wanted = is_news});
}

std::vector<Attempt> Lessons::inherited(const std::deque<Attempt>& tried) const {
  std::vector<Attempt> attempts;
  for (const Recalled& lesson : recall(tried)) {
    if (const auto adapted = adapt(lesson.pattern, kernel_); adapted && attempts.size() < patterns_tried) {
      attempts.push_back({.proposal = {Origin::pattern, adapted->strategy, adapted->variant},
                          .idea = adapted->idea,
                          .drawn_from = adapted->drawn_from});
    }
  }
  return attempts;
}

std::vector<Config> Lessons::seeds(const Attempt& attempt) const {
  const auto has_won = [&](const Pattern& pattern) {
    // A twin may have the strategy in other names.
    const bool is_inherited = attempt.proposal.origin == Origin::pattern &&
                              std::ranges::count(attempt.drawn_from, strategy_key(pattern)) > 0;
    return pattern.won() && (pattern.strategy == attempt.proposal.strategy || is_inherited);
  };
  std::vector<Config> configs;
  for (const Recalled& lesson :
       patterns_.recall(situation(), {.with_all_code = run_.settings.share_code, .wanted = has_won})) {
    if (!lesson.pattern.config.empty()) {
      configs.push_back(lesson.pattern.config);
    }
  }
  return configs;
}

std::vector<std::string> Lessons::cited_in(std::string_view text, std::string_view prompt) const {
  std::vector<std::string> keys;
  for (std::size_t at = text.find('L'); at != text.npos; at = text.find('L', at + 1)) {
    std::int64_t id = 0;
    std::from_chars(text.data() + at + 1, text.data() + text.size(), id);
    const bool was_listed = contains(prompt, "- L" + std::to_string(id) + " (");
    if (const std::optional<Pattern> pattern = was_listed ? patterns_.find(id) : std::nullopt) {
      keys.push_back(strategy_key(*pattern));
    }
  }
  return keys;
}

void Lessons::remember(const Attempt& attempt, const std::string& failure) {
  const double gain = attempt.speedup();
  const Pattern pattern{.situation = situation(),
                        .strategy = attempt.proposal.strategy,
                        .gain = gain,
                        .measured = run_.has_gpu(),
                        .failure = failure,
                        .config = attempt.standing().config,
                        .source = kernel_.source,
                        .variant = attempt.proposal.text,
                        .idea = attempt.idea,
                        .lead = attempt.rival > 0 ? gain / attempt.rival : 0,
                        .built_in = attempt.proposal.origin == Origin::rewrite,
                        .drawn_from = attempt.drawn_from};
  // A win that is tried again may fail for this run's settings or inputs, and still serve the next run.
  if (attempt.proposal.origin != Origin::pattern || stored_.contains(attempt.id) ||
      !patterns_.has_win_of(pattern)) {
    patterns_.remember(pattern);
    stored_.insert(attempt.id);
  }
}

}  // namespace kernhone
