#pragma once

#include <cstdint>
#include <string>

#include "support/files.hpp"

namespace kernhone {

// Stands for an installed file, which is too large to read each time, and changes only by an update.
std::string stamp_of(const fs::path& file);

// Removes the files that were touched longest ago, until the rest fit.
void trim_folder(const fs::path& folder, std::uintmax_t most_bytes);

}  // namespace kernhone
