#pragma once

#include "kernel/kernel.hpp"
#include "kernel/workload.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace kernhone {

// What an MEP's mep.json and kernel.cu hold.
struct Description {
  Kernel kernel;
  std::vector<Workload> workloads;
  // What the workloads leave unchecked.
  std::vector<std::string> gaps;
};

bool is_mep(const fs::path& folder);

void write_description(const fs::path& folder, const Description& description);

// Throws InputError if it is missing, damaged, edited or of a newer format.
Description read_description(const fs::path& folder);

InputError damaged_mep(const fs::path& folder, std::string_view cause);

}  // namespace kernhone
