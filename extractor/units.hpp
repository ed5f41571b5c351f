#pragma once

#include <string>
#include <vector>

#include "extractor/mentions.hpp"
#include "extractor/summary.hpp"

namespace kernhone {

// The translation units of a project, parsed as they turn out to be needed.
class Units {
 public:
  // `names` holds the kernels that are wanted, or nothing for all.
  Units(const fs::path& root, const std::vector<CompileCommand>& commands, std::vector<std::string> names);

  // One for each command. Those that were not parsed are empty.
  const std::vector<Summary>& summaries() const { return summaries_; }
  bool defines_kernel(const std::string& name) const;

  // All of them if there are no words.
  void parse_those_mentioning(const std::vector<std::string>& words);
  // All of them, for their kernels' names, places and launch sites alone.
  void list(const fs::path& cache_folder);

  // Gives each kernel the device functions that other units define for it, as with -rdc, or else a warning.
  void link();
  // Takes each helper that a unit which was not parsed could call for one that other kernels reach.
  void note_unseen_callers();

 private:
  void parse(const std::vector<std::size_t>& units);
  Summary summary_of(const CompileCommand& command, HostCodeWanted host_code) const;
  std::vector<std::size_t> units_defining(const std::set<std::string>& functions,
                                          const std::vector<std::size_t>& besides);
  void link(std::size_t unit);

  fs::path root_;
  const std::vector<CompileCommand>& commands_;
  std::vector<std::string> names_;
  std::vector<Summary> summaries_;
  std::vector<bool> parsed_;
  Mentions mentions_;
};

}  // namespace kernhone
