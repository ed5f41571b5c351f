#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "devices/device.hpp"

namespace kernhone {

// nvcc cannot be asked for the symbol of an expression. These lines store the address of each kernel and
// variable, which also instantiates templates, and the PTX then names them.
std::string anchor_lines(const std::vector<std::string>& entries, const std::vector<std::string>& globals);

// Fills in Binary::entries and Binary::globals.
void read_anchors(std::string_view ptx, Binary& binary);

}  // namespace kernhone
