#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "patch/message.hpp"
#include "support/files.hpp"

namespace kernhone {

class ProjectText;

struct Patch {
  // Kernel::id.
  std::string kernel;
  // "0001-row_dot.patch".
  std::string name;
  // For `git am --keep-cr`, on top of the patches before it.
  std::string text;
  // The bytes of every file that this patch or an earlier one changes, once they are all applied, by path
  // from the project's root.
  std::map<std::string, std::string> files;
};

struct Series {
  std::vector<Patch> patches;
  // Why a winner has no patch, by Kernel::id.
  std::map<std::string, std::string> refused;
};

// One patch for each kernel, in order. It has several winners if they are exclusive. `root` holds the
// original files, is only read, and need not be in a repository. `prefix` goes in front of each path in the
// diffs.
Series make_series(const fs::path& root, std::span<const Winner> winners, const std::string& prefix = "");
// The same, for a caller that makes many series of one project.
Series make_series(const fs::path& root, const ProjectText& project, std::span<const Winner> winners,
                   const std::string& prefix = "");

// The way from the top of the git repository that holds `root` down to it: "apps/heat/", or "".
std::string repository_prefix(const fs::path& root);

// Leaves exactly these patches in `folder`.
void write_series(const fs::path& folder, const Series& series);

}  // namespace kernhone
