#pragma once

#include <vector>

#include "patterns/store.hpp"

namespace kernhone {

// What PatternStore::recall answers, given all that is stored. It withholds nothing.
std::vector<Recalled> rank(const std::vector<Pattern>& patterns, const Situation& situation,
                           const RecallOptions& options);

}  // namespace kernhone
