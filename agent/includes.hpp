#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "kernel/kernel.hpp"
#include "support/files.hpp"

namespace kernhone {

// Tells from the text alone which of a project's files a compilation may read, in any #if branch.
class Includes {
 public:
  // Include folders outside `top` hold libraries, which differ from one machine to the next.
  explicit Includes(fs::path top) : top_(std::move(top)) {}

  // Each by the path that reaches it, and by the one without links.
  std::set<fs::path> files_of(const CompileCommand& command);

 private:
  const std::vector<std::string>& names_in(const fs::path& file);

  fs::path top_;
  std::map<fs::path, std::vector<std::string>> names_;
};

}  // namespace kernhone
