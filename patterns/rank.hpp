#pragma once

#include <cstddef>
#include <vector>

#include "patterns/store.hpp"

namespace kernhone {

// What PatternStore::recall answers, given all that is stored.
std::vector<Recalled> rank(const std::vector<Pattern>& patterns, const Situation& situation,
                           std::size_t limit);

// Only what may be shown outside its project.
Pattern without_code(Pattern pattern);

}  // namespace kernhone
