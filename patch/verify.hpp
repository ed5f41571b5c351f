#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "patch/message.hpp"
#include "patch/resolution.hpp"
#include "patch/workspace.hpp"

namespace kernhone {

struct Verification {
  // With what was learnt added to their evidence.
  std::vector<Winner> kept;
  // Why each of the others was dropped, by Kernel::id.
  std::map<std::string, std::string> dropped;
  bool verified = false;
  // Why not, or "".
  std::string reason;
  std::optional<double> kernel_speedup;
  std::optional<double> wall_speedup;
  // By the workspace's deadline.
  bool was_cut_short = false;
};

struct VerifyOptions {
  // Whether the device is one that the application can run on.
  bool has_gpu = false;
  // With the project's paths. They build the patched sources where there is no build command.
  std::vector<CompileCommand> commands;
  // A bit-exact winner for the kernel of one that fails the check.
  std::function<std::optional<Winner>(const Winner&)> fallback;
  std::function<void(const std::string&)> progress;
  // Other architectures' winners, which are built with the rest and never dropped.
  std::vector<Winner> elsewhere;
  // Called as soon as any patch is seen to fail in the application, or not to help there.
  std::function<void()> on_failure = [] {};
  Rereader reread = [](const auto&...) { return std::vector<Kernel>(); };
};

// Step 7, as far as this machine and the project's commands allow.
Verification verify(Workspace& workspace, std::vector<Winner> winners, const VerifyOptions& options);

}  // namespace kernhone
