#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace kernhone {

// The words that can only be a program's own names, such as `flux_y`. A plain one such as `tile` gives
// nothing away, and in prose is likely meant as English.
std::vector<std::string_view> coined_words(std::string_view text);

std::string replace_coined(std::string_view text, const std::function<std::string(const std::string&)>& by);

}  // namespace kernhone
