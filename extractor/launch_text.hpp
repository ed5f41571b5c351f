#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/kernel.hpp"

namespace kernhone {

struct MacroText {
  struct Word {
    // The white space in front of it.
    std::string gap;
    std::string text;
  };

  std::string name;
  // None if it takes no parentheses.
  std::optional<std::vector<std::string>> parameters;
  bool is_variadic = false;
  std::vector<Word> body;
};

// The text with its one use of the macro written out. Other macros stay as they are, in the arguments too.
// Nothing if there is no such use, or several.
std::optional<std::string> with_macro_written_out(std::string_view text, const MacroText& macro);

// Where the text's one `<<<>>>` launch is. A macro may give several of the `parts` of its configuration, so
// each has the range of them all.
std::optional<LaunchSyntax> launch_in(std::string_view text, std::size_t parts);

}  // namespace kernhone
