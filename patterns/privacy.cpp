#include <algorithm>
#include <cctype>
#include <set>

#include "patterns/pattern.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

bool is_in_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// Runs of a name's characters, and the runs between them.
std::vector<std::string_view> pieces_of(std::string_view text) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const auto* end = std::ranges::find(text, !is_in_name(text[0]), is_in_name);
    pieces.emplace_back(text.begin(), end);
    text.remove_prefix(pieces.back().size());
  }
  return pieces;
}

// A plain word such as `tile` gives nothing away, and is likely meant as English.
bool looks_coined(std::string_view word) {
  const bool is_cudas = word.starts_with("__") || word.ends_with("Idx") || word.ends_with("Dim") ||
                        word.starts_with("atomic") || word == "warpSize" || word == "size_t";
  return word.size() > 2 && is_in_name(word[0]) && !is_cudas &&
         std::ranges::any_of(word.substr(1),
                             [](unsigned char c) { return c == '_' || std::isupper(c) != 0; });
}

std::string in_general_terms(std::string_view text, const Pattern& pattern) {
  const std::vector<std::string_view> pieces = pieces_of(pattern.source);
  const std::set<std::string_view> names(pieces.begin(), pieces.end());
  std::string general;
  for (const std::string_view piece : pieces_of(text)) {
    general += looks_coined(piece) && names.contains(piece) ? "[a name]" : piece;
  }
  return general;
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
