#pragma once

#include "jit/job.hpp"

namespace kernhone::jit {

// From the cache, or compiled and then stored there.
Binary code_for(const Source& source, const Cache& cache, const Identity& identity, const Setting& setting);

// Tunes the job's launch and stores the Result, unless the cache has one from as good a search. It goes on
// from the trials that the folder has notes of, and ends the process after a fault.
void search(const Source& source, const Cache& cache, const Job& job, const fs::path& folder);

}  // namespace kernhone::jit
