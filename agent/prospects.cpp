#include "agent/prospects.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "kernel/tokens.hpp"

namespace kernhone {
namespace {

constexpr double near_roofline = 0.85;
// A variant this far past the roofline does less work than the original, so the roofline says nothing of it.
constexpr double past_roofline = 1.5;
constexpr double least_stake = 0.01;
constexpr double least_gain = 1.02;
constexpr int least_patience = 2;

constexpr std::size_t most_parents = 3;
constexpr double worth_keeping = 0.6;
constexpr double too_alike = 0.6;

bool has_roofline(const Prospect& prospect) {
  return prospect.nearness > 0 && prospect.nearness < past_roofline;
}

using Phrases = std::set<std::array<std::string_view, 3>>;

Phrases phrases_of(std::string_view text) {
  const std::vector<Token> tokens = tokenize(text);
  Phrases phrases;
  for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
    phrases.insert({tokens[i].text, tokens[i + 1].text, tokens[i + 2].text});
  }
  return phrases;
}

bool are_alike(std::string_view one, std::string_view other) {
  const Phrases first = phrases_of(one);
  const Phrases second = phrases_of(other);
  const auto both = std::ranges::count_if(first, [&](const auto& phrase) { return second.contains(phrase); });
  return static_cast<double>(both) >= too_alike * static_cast<double>(std::max(first.size(), second.size()));
}

}  // namespace

double Prospect::stake() const { return share * (has_roofline(*this) ? std::max(1 - nearness, 0.0) : 0.5); }

int Prospect::idle_rounds() const {
  // Against the last, so that several small steps still add up to a gain.
  const auto reached =
      std::ranges::find_if(best, [&](double speedup) { return speedup * least_gain > best.back(); });
  return static_cast<int>(best.end() - reached) - 1;
}

std::optional<std::string> reason_to_leave(const Prospect& prospect, int rounds, bool chose) {
  if (has_roofline(prospect) && prospect.nearness >= near_roofline) {
    return fmt::format("it is at {:.0f}% of its roofline", 100 * std::min(prospect.nearness, 1.0));
  }
  if (prospect.idle_rounds() >= std::max(least_patience, rounds / 3)) {
    return fmt::format("{} rounds have gained under 2%", prospect.idle_rounds());
  }
  if (!chose && prospect.stake() < least_stake) {
    return "under 1% of the kernel time is left to gain from it";
  }
  return std::nullopt;
}

std::vector<std::size_t> diverse_best(std::span<const Contender> contenders) {
  std::vector<std::size_t> order(contenders.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return contenders[i].speedup; });
  std::vector<std::size_t> chosen;
  for (const std::size_t i : order) {
    const auto is_like = [&](std::size_t other) {
      return are_alike(contenders[i].text, contenders[other].text);
    };
    if (chosen.size() < most_parents &&
        contenders[i].speedup >= worth_keeping * contenders[order[0]].speedup &&
        std::ranges::none_of(chosen, is_like)) {
      chosen.push_back(i);
    }
  }
  return chosen;
}

}  // namespace kernhone
