#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <span>
#include <string>

#include "kernel/workload.hpp"

namespace kernhone {

// The files that hold some workloads' bytes. All are opened at once, as a confined process can open none.
class Snapshots {
 public:
  // Throws InputError if one is missing.
  Snapshots(const std::filesystem::path& folder, std::span<const Workload> workloads);

  // At most `size` bytes of it; none of the snapshot "".
  Bytes read(const std::string& name, std::size_t size);

 private:
  std::map<std::string, std::ifstream> files_;
};

}  // namespace kernhone
