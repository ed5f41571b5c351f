#include "patterns/coined.hpp"

#include <algorithm>
#include <cctype>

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

bool looks_coined(std::string_view word) {
  const bool is_cudas = word.starts_with("__") || word.ends_with("Idx") || word.ends_with("Dim") ||
                        word.starts_with("atomic") || word == "warpSize" || word == "size_t";
  return word.size() > 2 && is_in_name(word[0]) && !is_cudas &&
         std::ranges::any_of(word.substr(1),
                             [](unsigned char c) { return c == '_' || std::isupper(c) != 0; });
}

}  // namespace

std::vector<std::string_view> coined_words(std::string_view text) {
  std::vector<std::string_view> words = pieces_of(text);
  std::erase_if(words, std::not_fn(looks_coined));
  return words;
}

std::string replace_coined(std::string_view text, const std::function<std::string(const std::string&)>& by) {
  std::string replaced;
  for (const std::string_view piece : pieces_of(text)) {
    replaced += looks_coined(piece) ? by(std::string(piece)) : std::string(piece);
  }
  return replaced;
}

}  // namespace kernhone
