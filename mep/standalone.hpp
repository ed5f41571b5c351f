#pragma once

#include "kernel/mep.hpp"
#include "support/files.hpp"

namespace kernhone {

// Writes what `make run` needs: the Makefile, kernhone's own replay code, and the workloads as C++.
void write_standalone(const fs::path& folder, const Mep& mep);

}  // namespace kernhone
