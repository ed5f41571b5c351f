#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/kernel.hpp"
#include "support/files.hpp"

namespace kernhone {

// What a project does that a kernel's patch has to fit in with. It is read from the text, as the files and
// the `#if` branches that say so need not be among those that were parsed.
struct Habits {
  // These are of the files that are compiled together with the kernel.
  bool builds_with_hip = false;
  // Its own name for cudaStream_t, or "", and the macros for CUDA's names in the file that has it.
  std::string stream_macro;
  std::set<std::string> api_macros;
  // The macros and types that a file defines in several ways under #if: by name, then by the definition's
  // tokens, the conditions that choose it.
  std::map<std::string, std::map<std::vector<std::string>, std::set<std::string>>> alternatives;
  // Every name in them.
  std::set<std::string> names;
  // The kernel's macros that a -D flag can set.
  std::set<std::string> settable;
  // The macros whose definition the architecture chooses, so that host and device code may see different
  // ones.
  std::set<std::string> by_arch;
  // For each file with a launch of the kernel: the macros that depend on a file which it does not include.
  std::map<std::string, std::set<std::string>> unseen_macros;

  // These are of any file.
  bool captures_graphs = false;
  bool sets_carveouts = false;
  // The names in each call of cudaFuncSetAttribute or cudaFuncSetCacheConfig, and of macros named like them.
  std::vector<std::set<std::string>> attribute_calls;
  std::vector<std::set<std::string>> cache_calls;
};

// One reading of all the project's sources.
class ProjectText {
 public:
  explicit ProjectText(const fs::path& root);

  Habits habits_around(const Kernel& kernel) const;

 private:
  using Edges = std::multimap<std::string, std::string>;

  struct File {
    // Between the quotes or the angle brackets.
    std::vector<std::string> includes;
    // What its calls and directives show.
    Habits habits;
  };

  struct Macros {
    std::set<std::string> names;
    std::set<std::string> defined;
    // Those of them that it does not test.
    std::set<std::string> fixed;
    // From each macro that an #if tests to those that are defined under it.
    Edges decides;
    // What its definitions show.
    Habits habits;
  };

  static File read(std::string_view code);
  const Macros& macros_of(const std::string& path) const;
  std::string resolve(const std::string& from, const std::string& include, const std::string& home) const;
  Edges includes_near(const std::string& home) const;

  fs::path root_;
  // By the path from the root, and those paths by their last part.
  std::map<std::string, File> files_;
  Edges paths_;
  // Read on demand, as most files are compiled with none of the kernels.
  mutable std::map<std::string, Macros> macros_;
};

// How a launcher in one of the project's files names the type of a stream.
struct StreamType {
  std::string name = "cudaStream_t";
  // The lines that declare that name, if the project does not.
  std::string declaration;
};

StreamType stream_type_in(const Habits& habits, std::string_view file);

// The cudaFuncCache values that the project sets on kernels of this name; "" stands for one that is computed.
std::set<std::string> cache_configs_of(const Habits& habits, const std::string& kernel);

bool sets_clusters_on(const Habits& habits, const std::string& kernel);

}  // namespace kernhone
