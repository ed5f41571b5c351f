#include "support/cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace kernhone {

std::string stamp_of(const fs::path& file) {
  std::error_code missing;
  return fmt::format("{} {} {}\n", file.string(), fs::file_size(file, missing),
                     fs::last_write_time(file, missing).time_since_epoch().count());
}

void trim_folder(const fs::path& folder, std::uintmax_t most_bytes) {
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  std::error_code gone;
  for (const auto& file : fs::directory_iterator(folder)) {
    files.emplace_back(file.last_write_time(gone), file.path());
  }
  std::ranges::sort(files, std::greater());
  std::uintmax_t bytes = 0;
  for (const auto& [used, file] : files) {
    const std::uintmax_t size = fs::file_size(file, gone);
    bytes += gone ? 0 : size;
    if (bytes > most_bytes) {
      fs::remove(file, gone);
    }
  }
}

}  // namespace kernhone
