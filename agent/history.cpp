#include "agent/history.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "repair/diagnose.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::size_t fastest_shown = 6;
constexpr std::size_t latest_shown = 12;
constexpr std::size_t longest_failure = 160;
constexpr std::size_t longest_example = 12000;

std::string attempt_text(const Attempt& attempt) {
  const Trial& trial = attempt.standing();
  if (!trial.passed()) {
    return fmt::format("{}: {}: {}", attempt.proposal.strategy, outcome_name(trial.outcome),
                       trim(first_lines(trial.detail, 1)).substr(0, longest_failure));
  }
  return fmt::format("{}: {}, {:.2f}x{}{}", attempt.proposal.strategy, duration_text(trial.timing.variant),
                     attempt.speedup(), trial.config.empty() ? "" : " with " + config_text(trial.config),
                     trial.registers > 0 ? fmt::format(" ({} registers, {} bytes spilled)", trial.registers,
                                                       trial.spilled_bytes)
                                         : "");
}

std::vector<std::string> tuning_lines(const Attempt& attempt) {
  std::map<std::string, std::map<std::int64_t, double>> best;
  for (const Trial& trial : attempt.trials) {
    for (const auto& [name, value] : trial.passed() ? trial.config : Config()) {
      best[name][value] = std::max(best[name][value], trial.timing.speedup());
    }
  }
  std::vector<std::string> lines;
  for (const auto& [name, speedups] : best) {
    std::vector<std::string> parts;
    for (const auto& [value, speedup] : speedups) {
      parts.push_back(fmt::format("{:.2f}x at {}", speedup, value));
    }
    if (parts.size() > 1) {
      lines.push_back(fmt::format("`{}` gave at best {}.", name, join(parts, ", ")));
    }
  }
  return lines;
}

std::string lesson_line(const Recalled& lesson) {
  const Pattern& pattern = lesson.pattern;
  std::string result = pattern.won()
                           ? fmt::format("{:.2f}x{}", pattern.gain, pattern.measured ? "" : " (estimated)")
                           : "a dead end: " + pattern.failure;
  result += pattern.lead > 0 ? fmt::format(", {:.2f}x of the best before it", pattern.lead) : "";
  result += pattern.config.empty() || !pattern.won() ? "" : ", with " + config_text(pattern.config);
  return fmt::format(
      "L{} ({}{}): {}: {}.{}{}{}", pattern.id, match_text(lesson),
      pattern.situation.bottleneck.empty() ? "" : "; its limit was " + pattern.situation.bottleneck,
      pattern.strategy, result,
      lesson.tries > 1 ? fmt::format(" It has paid off in {} of {} tries.", lesson.wins, lesson.tries) : "",
      pattern.idea.empty() ? "" : " ", pattern.idea);
}

}  // namespace

std::string bullets(const std::vector<std::string>& items) {
  return items.empty() ? "None." : "- " + join(items, "\n- ");
}

std::string bottleneck_text(const std::optional<Bottleneck>& bottleneck) {
  if (!bottleneck || bottleneck->facts.empty()) {
    return "Its bottleneck is not known.";
  }
  return (bottleneck->limit.empty() ? "" : fmt::format("Its likely limit: {}.\n\n", bottleneck->limit)) +
         bullets(bottleneck->facts);
}

std::string tried_text(const std::deque<Attempt>& attempts) {
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < attempts.size(); ++i) {
    const auto faster = std::ranges::count_if(
        attempts, [&](const Attempt& other) { return other.speedup() > attempts[i].speedup(); });
    if (i + latest_shown >= attempts.size() ||
        (attempts[i].speedup() > 0 && static_cast<std::size_t>(faster) < fastest_shown)) {
      lines.push_back(attempt_text(attempts[i]));
    }
  }
  return bullets(lines);
}

std::string parent_text(const Attempt& parent) {
  const std::vector<std::string> tuning = tuning_lines(parent);
  return fmt::format("{}\n\n{}\n\n{}{}", attempt_text(parent), fenced(parent.proposal.text, "cuda"),
                     bottleneck_text(parent.bottleneck), tuning.empty() ? "" : "\n" + bullets(tuning));
}

std::string lessons_text(std::span<const Recalled> lessons, std::size_t turn) {
  std::vector<std::string> lines;
  std::vector<const Pattern*> examples;
  for (const Recalled& lesson : lessons) {
    lines.push_back(lesson_line(lesson));
    if (const Pattern& pattern = lesson.pattern;
        pattern.won() && !pattern.variant.empty() && pattern.variant.size() <= longest_example) {
      examples.push_back(&pattern);
    }
  }
  if (examples.empty()) {
    return bullets(lines);
  }
  const Pattern& example = *examples[turn % examples.size()];
  return fmt::format("{}\n\nThe code of L{}, which was written for the kernel `{}`:\n\n{}", bullets(lines),
                     example.id, example.situation.kernel, fenced(example.variant, "cuda"));
}

}  // namespace kernhone
