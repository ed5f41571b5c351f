#include "kernel/range.hpp"

#include <algorithm>
#include <tuple>

#include "support/error.hpp"

namespace kernhone {

std::string apply_edits(std::string_view text, std::vector<Edit> edits) {
  std::ranges::stable_sort(edits, {},
                           [](const Edit& edit) { return std::tuple(edit.range.begin, edit.range.end); });
  std::string result;
  std::size_t done = 0;
  for (const Edit& edit : edits) {
    if (edit.range.begin < done || edit.range.end > text.size()) {
      throw Error("two edits overlap, or one lies past the end of its text");
    }
    result.append(text.substr(done, edit.range.begin - done)).append(edit.text);
    done = edit.range.end;
  }
  return result.append(text.substr(done));
}

}  // namespace kernhone
