#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kernhone {

// The contents of the last fenced code block outside the reply's thinking, with LF line ends.
std::optional<std::string> last_code_block(std::string_view reply);

// What the reply says that it does, as a short line that can end a commit's subject: its "Strategy:" line,
// else its first sentence, else "".
std::string strategy_of(std::string_view reply);

// The text of the reply's line "LABEL: text", cut to a few sentences, or "". `label` is in lower case.
std::string labelled_text(std::string_view reply, std::string_view label);

}  // namespace kernhone
