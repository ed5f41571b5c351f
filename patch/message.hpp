#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernel/kernel.hpp"
#include "kernel/trial.hpp"

namespace kernhone {

// The variant that won for a kernel, and what is known about it.
struct Winner {
  Kernel kernel;
  Proposal proposal;
  // Holds the winning configuration.
  Trial trial;
  DeviceInfo device;
  // Of this kernel's time in the patched application, where that was measured.
  std::optional<double> application_speedup;
  // Whether the inputs were synthesised from the source, not captured from a run.
  bool synthesised = false;
  // Why no GPU compiler has built the patched sources, or "".
  std::string why_not_built;
  // Whether the kernel was searched on other architectures too, so that this is for its device's alone.
  bool exclusive = false;
};

struct Message {
  // One line.
  std::string subject;
  // No line of it can end the message or pass for a header in `git am`.
  std::string body;
};

Message commit_message(const Winner& winner, const std::vector<std::string>& sites_left);

// For a patch that holds one winner for each of several architectures.
Message commit_message(std::span<const Winner> winners, const std::vector<std::string>& sites_left);

}  // namespace kernhone
