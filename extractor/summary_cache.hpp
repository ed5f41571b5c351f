#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "extractor/summary.hpp"

namespace kernhone {

// Summaries without their host code, kept until the command, kernhone, or a path that the parser looked at
// changes. Threads and processes may share it. What is damaged is a miss, and what cannot be written is not
// kept.
class SummaryCache {
 public:
  SummaryCache(fs::path folder, fs::path root) : folder_(std::move(folder)), root_(std::move(root)) {}

  std::optional<Summary> find(const CompileCommand& command);
  void store(const CompileCommand& command, const Summary& summary);
  // Makes room, by removing what was used longest ago.
  void trim() const;

 private:
  fs::path file_of(const CompileCommand& command) const;
  // A digest of what is at these paths.
  std::string state_of(const std::vector<std::string>& paths);

  fs::path folder_;
  fs::path root_;
  fs::file_time_type began_ = fs::file_time_type::clock::now();
  std::mutex mutex_;
  std::map<std::string, std::string> contents_;
};

}  // namespace kernhone
