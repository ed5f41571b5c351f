#pragma once

#include "extractor/host_code.hpp"
#include "extractor/outline.hpp"

namespace kernhone {

// The project's host functions in this translation unit, with the instances of its templates.
LoweredCode lower_host_code(const Outline& outline);

}  // namespace kernhone
