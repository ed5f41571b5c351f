#pragma once

#include "kernel/kernel.hpp"
#include "support/files.hpp"

namespace kernhone {

// The project's C and C++ files that use OpenCL, by their paths from the root. OpenCL's host code names a
// kernel only in a string, and its compile commands are not known, so they are read as tokens.
class OpenClHosts {
 public:
  explicit OpenClHosts(const fs::path& root);

  const std::map<std::string, std::string>& files() const { return files_; }
  // The project's .cl files.
  const std::vector<std::string>& programs() const { return programs_; }

  // Its calls of clEnqueueNDRangeKernel, in the files that are nearest to its own. One can be rewritten only
  // if every call that may set the kernel's arguments is known.
  std::vector<LaunchSite> launches_of(const Kernel& kernel) const;

 private:
  std::map<std::string, std::string> files_;
  std::vector<std::string> programs_;
};

}  // namespace kernhone
