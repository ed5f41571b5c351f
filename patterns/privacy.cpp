#include <algorithm>

#include "patterns/coined.hpp"
#include "patterns/pattern.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// A variant's own names, such as `flux_y_tiled`, are often made from the source's.
std::string in_general_terms(std::string_view text, const Pattern& pattern) {
  const std::vector<std::string_view> names = coined_words(pattern.source);
  return replace_coined(text, [&](const std::string& word) {
    const auto is_in_word = [&](std::string_view name) { return contains(word, name); };
    return std::ranges::any_of(names, is_in_word) ? "[a name]" : word;
  });
}

}  // namespace

Pattern without_code(const Pattern& pattern) {
  const Situation& where = pattern.situation;
  // An idea that holds a statement is quoting code.
  const bool quotes = contains(pattern.idea, "{") || contains(pattern.idea, "[");
  return {.id = pattern.id,
          .situation = {.device = where.device, .traits = where.traits, .bottleneck = where.bottleneck},
          .strategy = in_general_terms(pattern.strategy, pattern),
          .gain = pattern.gain,
          .measured = pattern.measured,
          .failure = pattern.failure,
          .idea = quotes && !pattern.source.empty() ? "" : in_general_terms(pattern.idea, pattern),
          .lead = pattern.lead,
          .built_in = pattern.built_in,
          .drawn_from = pattern.drawn_from};
}

}  // namespace kernhone
