#pragma once

#include <map>
#include <string>

#include "record/state.hpp"
#include "replay/reference.hpp"
#include "support/files.hpp"

namespace kernhone {

inline constexpr const char* project_file_name = "kernhone.toml";

// What kernhone.toml says, but for workloads, which mep/hints.hpp reads.
struct ProjectFile {
  // The user's own file first, then the project's over it.
  Settings settings;
  Accuracy accuracy;
  std::map<std::string, Accuracy> kernels;

  Accuracy accuracy_of(const std::string& kernel, bool exact) const;
};

// Either file may be absent. Throws InputError, naming the line, for a key that is unknown or of the wrong
// type.
ProjectFile read_project_file(const fs::path& root);

// "8h", "30m", "90s" or "1.5h" in seconds. Throws InputError.
double parse_duration(const std::string& text);

}  // namespace kernhone
