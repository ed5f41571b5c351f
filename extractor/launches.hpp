#pragma once

#include "extractor/outline.hpp"
#include "extractor/summary.hpp"

namespace kernhone {

// Every launch in the project's code, once for each instantiation of the code around it.
std::vector<FoundLaunch> find_launches(const Outline& outline);

}  // namespace kernhone
