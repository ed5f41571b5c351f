#pragma once

#include "kernel/description.hpp"
#include "kernel/mep.hpp"
#include "support/files.hpp"

namespace kernhone {

// Takes the snapshots from Mep::snapshots, and replaces an MEP that is already in the folder.
void write_mep(const fs::path& folder, const Mep& mep, const std::vector<std::string>& gaps = {});

// Throws InputError if the folder holds no MEP, one from a newer release, or one whose kernel was edited.
Mep read_mep(const fs::path& folder);

// What its workloads leave unchecked, as Synthesis::gaps.
std::vector<std::string> read_gaps(const fs::path& folder);

}  // namespace kernhone
