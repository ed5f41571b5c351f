#pragma once

#include <span>

#include "patch/edits.hpp"

namespace kernhone {

// One change of a kernel's winners, each of which is for its own architecture if there are several. Plans
// pass a launch on from one to the next, and splices stand in each other's #else. Throws as make_change does.
Change joined_change(const fs::path& root, const Habits& habits, std::span<const Winner> winners,
                     std::string_view added_before);

}  // namespace kernhone
