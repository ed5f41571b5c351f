#pragma once

#include <string>
#include <string_view>
#include <vector>

// Pieces of HTML. An argument is text, and stays text, unless it is called `html`.
namespace kernhone::markup {

std::string escaped(std::string_view text);
std::string paragraph(std::string_view text);
// "" for no items.
std::string titled_list(std::string_view title, const std::vector<std::string>& items);
std::string folded(std::string_view title, std::string_view html);
std::string block(std::string_view text);
// With colours for C++.
std::string code_block(std::string_view code);
// The part of a `git am` patch that comes after its message.
std::string diff_block(std::string_view patch);

}  // namespace kernhone::markup
