#pragma once

#include <vector>

#include "patch/message.hpp"
#include "patch/workspace.hpp"

namespace kernhone {

// The seconds of each winner's kernel, then those of all kernels. Noise only adds time, so each is the least
// of its runs.
struct KernelTimes {
  std::vector<double> before;
  std::vector<double> after;
  // The part of the first unpatched run's kernel time that was compared.
  double coverage = 1;
};

// If a run was ended early, only as many launches of each kernel count as every run made.
KernelTimes compare(const std::vector<const Workspace::Recording*>& unpatched,
                    const std::vector<const Workspace::Recording*>& patched,
                    const std::vector<Winner>& winners);

}  // namespace kernhone
