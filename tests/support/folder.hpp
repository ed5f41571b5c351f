#pragma once

#include <map>
#include <string>

#include "support/files.hpp"

namespace kernhone {

// By path from a folder.
using FileTexts = std::map<std::string, std::string>;

inline void write_files(const fs::path& folder, const FileTexts& files) {
  fs::create_directories(folder);
  for (const auto& [path, text] : files) {
    write_file(folder / path, text);
  }
}

inline FileTexts files_under(const fs::path& folder) {
  FileTexts files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) {
      files[entry.path().lexically_relative(folder).string()] = read_file(entry);
    }
  }
  return files;
}

}  // namespace kernhone
