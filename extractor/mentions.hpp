#pragma once

#include <functional>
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
  // The same for one file. The word "##" stands for pasting tokens.
  bool any(const fs::path& file, const std::vector<std::string>& words);

  // The source and those headers, by their paths without links.
  std::set<fs::path> files_of(const CompileCommand& command);

  // The folders that the command would need as -I to find its headers. They are looked for from the file that
  // includes them up to `top`, and in the `include` folders on that way.
  std::vector<std::string> missing_folders(const CompileCommand& command, const fs::path& top);

 private:
  struct Include {
    std::string name;
    bool is_quoted = false;
  };
  // Gives another folder to search for a header that was not found, or "".
  using Search = std::function<std::string(const fs::path& includer, const std::string& name)>;

  std::set<fs::path> walk(const CompileCommand& command, const Search& search);
  const std::vector<Include>& includes_in(const fs::path& file);

  std::map<fs::path, std::vector<Include>> includes_;
  std::map<fs::path, std::set<std::string>> words_;
};

}  // namespace kernhone
