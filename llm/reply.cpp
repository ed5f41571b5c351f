#include "llm/reply.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::size_t longest_strategy = 100;
constexpr std::size_t longest_text = 800;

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

std::vector<std::string> prose_of(std::string_view reply) {
  std::vector<std::string> lines = parts_of(reply).prose;
  std::ranges::transform(lines, lines.begin(), without_markup);
  std::erase(lines, "");
  return lines;
}

// The last such line counts, as reasoning may come first. A label that stands alone names the next line.
std::optional<std::string> after_label(const std::vector<std::string>& lines, std::string_view label) {
  for (std::size_t i = lines.size(); i-- > 0;) {
    const std::size_t colon = std::min(lines[i].find(':'), lines[i].size());
    if (std::ranges::equal(trim(std::string_view(lines[i]).substr(0, colon)), label,
                           [](unsigned char a, char b) { return std::tolower(a) == b; })) {
      return colon + 1 < lines[i].size() ? lines[i].substr(colon + 1)
             : i + 1 < lines.size()      ? lines[i + 1]
                                         : "";
    }
  }
  return std::nullopt;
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
  const std::vector<std::string> lines = prose_of(reply);
  return lines.empty() ? "" : as_clause(after_label(lines, "strategy").value_or(lines.front()));
}

std::string labelled_text(std::string_view reply, std::string_view label) {
  const std::string text(trim(after_label(prose_of(reply), label).value_or("")));
  return text.size() <= longest_text ? text : text.substr(0, text.rfind(' ', longest_text) + 1) + "...";
}

}  // namespace kernhone
