#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace kernhone {

// Byte offsets; the end is excluded.
struct TextRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::string_view in(std::string_view text) const { return text.substr(begin, end - begin); }
  bool operator==(const TextRange&) const = default;
};

// A place in a project's file as it is on disk, so a byte-order mark and carriage returns count.
struct SourceRange {
  // Relative to the project's root.
  std::string file;
  TextRange bytes;
  int line = 0;
};

struct Edit {
  TextRange range;
  std::string text;
};

// The edits may come in any order, but not overlap. Insertions at one place keep their order.
std::string apply_edits(std::string_view text, std::vector<Edit> edits);

}  // namespace kernhone
