#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "kernel/kernel.hpp"
#include "support/files.hpp"

namespace kernhone {

// Tells from the text alone which translation units could name something, far quicker than parsing them.
class Mentions {
 public:
  // Whether one of the words is in the command's macros, its source, or any project header that this may
  // include.
  bool any(const CompileCommand& command, const std::vector<std::string>& words);

 private:
  struct File {
    // Its identifiers, and "##" if it pastes tokens.
    std::set<std::string> words;
    std::vector<std::string> includes;
  };

  const File& file_at(const fs::path& path);

  std::map<fs::path, File> files_;
};

}  // namespace kernhone
