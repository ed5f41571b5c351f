#include "llm/reply.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::size_t longest_strategy = 100;

// Text that was copied from a chat's web page has no-break spaces, and a command's output may have colours.
std::string plain_text(std::string_view reply) {
  std::string text = replace_all(clean_text(reply), "\xC2\xA0", " ");
  for (std::size_t at = text.find("\x1B["); at != std::string::npos; at = text.find("\x1B[", at)) {
    text.erase(at, std::min(text.find_first_not_of("0123456789;?", at + 2), text.size()) + 1 - at);
  }
  return text;
}

// Some servers leave out the opening tag, and a reply that is cut off lacks the closing one.
std::string without_thinking(std::string_view reply) {
  std::string text = plain_text(reply);
  for (const std::string tag : {"think>", "thinking>"}) {
    for (std::size_t end = text.find("</" + tag); end != std::string::npos; end = text.find("</" + tag)) {
      const std::size_t opening = text.rfind("<" + tag, end);
      const std::size_t begin = opening == std::string::npos ? 0 : opening;
      text.erase(begin, end + tag.size() + 2 - begin);
    }
    text.erase(std::min(text.find("<" + tag), text.size()));
  }
  return text;
}

// The run of backticks or tildes with which the line opens a block, or "".
std::string_view opening_fence(std::string_view line) {
  if (!line.starts_with("```") && !line.starts_with("~~~")) {
    return "";
  }
  const std::string_view fence = line.substr(0, line.find_first_not_of(line[0]));
  return contains(line.substr(fence.size()), "`") ? "" : fence;
}

struct Parts {
  std::vector<std::string> prose;
  std::vector<std::string> blocks;
};

Parts parts_of(std::string_view reply) {
  Parts parts;
  std::string fence;
  std::size_t margin = 0;
  for (const std::string& line : lines_of(without_thinking(reply))) {
    const std::string_view bare = trim(line);
    const std::size_t indented = std::min(line.find_first_not_of(" \t"), line.size());
    if (fence.empty()) {
      fence = opening_fence(bare);
      margin = indented;
      (fence.empty() ? parts.prose : parts.blocks).emplace_back(fence.empty() ? bare : "");
      continue;
    }
    std::string_view code = std::string_view(line).substr(std::min(margin, indented));
    // Small models close a block on its last line of code.
    const std::string_view before = bare.substr(0, bare.find_last_not_of(fence[0]) + 1);
    if (bare.ends_with(fence) && (before.empty() || before.ends_with('}'))) {
      code = code.substr(0, code.rfind('}') + 1);
      fence.clear();
    }
    if (!fence.empty() || !code.empty()) {
      parts.blocks.back().append(code).push_back('\n');
    }
  }
  std::erase_if(parts.blocks, [](const std::string& block) { return trim(block).empty(); });
  return parts;
}

std::string without_markup(std::string_view line) {
  std::string text = replace_all(replace_all(line, "**", ""), "`", "");
  std::ranges::replace_if(text, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return std::string(trim(text.erase(0, text.find_first_not_of("#>-* "))));
}

bool is_strategy_label(std::string_view line) {
  const std::string_view label = trim(line.substr(0, line.find(':')));
  return std::ranges::equal(label, std::string_view("strategy"),
                            [](unsigned char a, char b) { return std::tolower(a) == b; });
}

std::string as_clause(std::string_view sentence) {
  std::string text(trim(sentence.substr(0, sentence.find(". "))));
  if (text.size() > longest_strategy) {
    const std::size_t space = text.rfind(' ', longest_strategy);
    text.erase(space == std::string::npos ? 0 : space);
  }
  text.erase(text.find_last_not_of(".,:; ") + 1);
  if (text.size() > 1 && std::islower(static_cast<unsigned char>(text[1])) != 0) {
    text[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(text[0])));
  }
  return text;
}

}  // namespace

std::optional<std::string> last_code_block(std::string_view reply) {
  Parts parts = parts_of(reply);
  return parts.blocks.empty() ? std::nullopt : std::optional(std::move(parts.blocks.back()));
}

std::string strategy_of(std::string_view reply) {
  std::vector<std::string> lines = parts_of(reply).prose;
  std::ranges::transform(lines, lines.begin(), without_markup);
  std::erase(lines, "");
  const auto label = std::ranges::find_if(lines, is_strategy_label);
  if (label == lines.end()) {
    return lines.empty() ? "" : as_clause(lines.front());
  }
  const std::size_t colon = label->find(':');
  if (colon != std::string::npos && colon + 1 < label->size()) {
    return as_clause(label->substr(colon + 1));
  }
  return label + 1 == lines.end() ? "" : as_clause(label[1]);
}

}  // namespace kernhone
