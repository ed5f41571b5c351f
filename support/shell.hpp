#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kernhone {

// Splits as a POSIX shell does, with quotes and backslashes but no expansion.
std::vector<std::string> split_words(std::string_view line);

}  // namespace kernhone
