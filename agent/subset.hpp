#pragma once

#include <string>
#include <vector>

#include "agent/run.hpp"

namespace kernhone {

// Throws InputError if one of these kernels has no patch, or the project's sources have changed.
void require_subset(const Run& run, const std::vector<std::string>& ids);

// Leaves in the run's patches/ a series for just those, and puts the whole one, which must be there, aside.
void write_subset(const Run& run, const std::vector<std::string>& ids);

// Brings the whole series back, if it was put aside. That needs no sources.
void restore_series(const fs::path& run_folder);

}  // namespace kernhone
