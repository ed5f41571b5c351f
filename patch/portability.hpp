#pragma once

#include <optional>
#include <string>

#include "patch/editor.hpp"

namespace kernhone {

// Why no patch of the variant could suit the project's other builds, with what to write instead. It knows
// only the kernel, so that a search can refuse the variant before it is judged.
std::optional<std::string> portability_obstacle(const Kernel& kernel, const Variant& variant);

// Puts a splice's edits behind the #if of its demands. Throws InputError if the project's files show that it
// could change other code, or take effect in part.
void fence_splices(Editor& editor);

}  // namespace kernhone
