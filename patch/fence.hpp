#pragma once

#include <set>
#include <string>
#include <string_view>

#include "patch/demands.hpp"
#include "patch/source_text.hpp"

namespace kernhone {

// nvcc registers such a variable from host code, so it cannot exist for some architectures alone.
bool is_device_variable(std::string_view declaration);

// Whole lines between `#if condition` and `#endif`, or as they are if the condition is "".
std::string fenced(const std::string& condition, std::string_view lines);

// The edit, made to take effect only where the condition holds. What it replaces stays, under `#else`.
Edit fenced_edit(const SourceFile& file, const Edit& edit, const std::string& condition);

// A plan's code, made to compile for the architectures that it is not for. A kernel must exist for all of
// them, so it keeps its head, with what that and the `wanted` names need, and loses its body.
std::string fence_device_code(const std::string& code, const Variant& variant, const Demands& demands,
                              std::set<std::string> wanted);

}  // namespace kernhone
