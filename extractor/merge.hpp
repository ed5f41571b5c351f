#pragma once

#include <vector>

#include "extractor/extract.hpp"
#include "extractor/summary.hpp"

namespace kernhone {

// One Kernel for each definition, with its id, and with the instances and launches of every summary.
Extraction merge(const std::vector<Summary>& summaries);

// Whether `source` has every line of `other`.
bool has_lines_of(const std::string& source, const std::string& other);

}  // namespace kernhone
