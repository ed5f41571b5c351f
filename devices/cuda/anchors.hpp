#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "devices/device.hpp"

namespace kernhone {

// nvcc and hipcc cannot be asked for the symbol of an expression. These lines store the address of each
// kernel and variable, which also instantiates templates, and the assembly then names them.
std::string anchor_lines(const std::vector<std::string>& entries, const std::vector<std::string>& globals);

// Fills in Binary::entries and Binary::globals.
void read_anchors(std::string_view assembly, Binary& binary);

}  // namespace kernhone
