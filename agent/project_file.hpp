#pragma once

#include <map>
#include <string>

#include "record/state.hpp"
#include "replay/reference.hpp"
#include "support/files.hpp"

namespace kernhone {

inline constexpr const char* project_file_name = "kernhone.toml";

// The limits of settings, in files and on the command line.
inline constexpr int most_rounds = 1000;
inline constexpr int most_candidates = 100;
inline constexpr int most_configurations = 1000000;
inline constexpr int most_repairs = 10;
inline constexpr int most_requests = 64;
inline constexpr int most_jobs = 64;
inline constexpr int most_reply_tokens = 1000000;
inline constexpr std::int64_t most_tokens = 1000000000000;
inline constexpr double most_cost = 1000000;
inline constexpr double most_snapshot_gib = 1000000;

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

// "3,15" or "3,15,0.3". Throws InputError.
std::vector<double> parse_prices(const std::string& text);

// "8h", "30m", "90s" or "1.5h" in seconds. Throws InputError.
double parse_duration(const std::string& text);

}  // namespace kernhone
