#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "patch/editor.hpp"

// A splice's new names share a scope with all the project's code, of which the variant's author saw only a
// part.
namespace kernhone {

// What each new name that is taken becomes.
std::map<std::string, std::string> renamings(Editor& editor, const std::vector<Placement::Piece>& replaced,
                                             std::string_view added_before);

// A new overload of a built-in function would take the project's calls, and under another name it would take
// the variant's calls of the built-in one.
std::optional<std::string> overload_obstacle(const Kernel& kernel, const Placement& placement);

}  // namespace kernhone
