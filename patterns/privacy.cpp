#include <algorithm>
#include <cctype>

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

std::string without_spaces(std::string text) {
  std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
  return text;
}

// Words have no brackets, nor a run of the code's characters with an operator among them.
bool quotes_code(const std::string& words, const Pattern& pattern) {
  constexpr std::size_t run_length = 6;
  const std::string code = without_spaces(pattern.source + pattern.variant);
  const std::string text = without_spaces(words);
  for (std::size_t at = 0; at + run_length <= text.size(); ++at) {
    if (const std::string run = text.substr(at, run_length);
        run.find_first_of("=+*/%^&|<>(;") != run.npos && contains(code, run)) {
      return true;
    }
  }
  return !pattern.source.empty() && words.find_first_of("{[") != words.npos;
}

}  // namespace

Pattern without_code(const Pattern& pattern) {
  const Situation& where = pattern.situation;
  return {.id = pattern.id,
          .situation = {.device = where.device, .traits = where.traits, .bottleneck = where.bottleneck},
          .strategy = quotes_code(pattern.strategy, pattern) ? "[its words quote code]"
                                                             : in_general_terms(pattern.strategy, pattern),
          .gain = pattern.gain,
          .measured = pattern.measured,
          .failure = pattern.failure,
          .idea = quotes_code(pattern.idea, pattern) ? "" : in_general_terms(pattern.idea, pattern),
          .lead = pattern.lead,
          .built_in = pattern.built_in,
          .drawn_from = pattern.drawn_from};
}

}  // namespace kernhone
