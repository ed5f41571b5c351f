#pragma once

#include <string>
#include <string_view>

namespace kernhone {

// What the code indents a function's statements by, or "" if it does not show.
std::string indentation_unit(std::string_view code);

// The code with `unit` for each of its levels. It stays as it is if either unit is unknown.
std::string with_indentation(std::string_view code, const std::string& unit);

}  // namespace kernhone
