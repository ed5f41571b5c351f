#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernel/kernel.hpp"
#include "kernel/trial.hpp"

namespace kernhone {

// What the user asked for.
struct Settings {
  // The project's root, from the run folder.
  std::string root;
  std::vector<std::string> sources;
  std::string database;
  std::string build;
  std::vector<std::string> extra_args;
  std::string check;
  std::vector<std::string> application;
  std::vector<std::string> kernels;
  std::string model = "none";
  // "" is the best that is present.
  std::string device;
  std::string target_gpu;
  int rounds = 3;
  int candidates = 3;
  // For one variant; 0 leaves it to the device.
  int configurations = 0;
  // In seconds; 0 is none.
  double time_limit = 0;
  bool exact = false;

  bool operator==(const Settings&) const = default;
};

// One Proposal, and how it fared on one device.
struct Attempt {
  std::string id;
  // 0 for rewrites and patterns.
  int round = 0;
  Proposal proposal;
  std::vector<Trial> trials;
  // Its best configuration under every check, once it would have taken the lead,
  std::optional<Trial> examined;
  // and in a fresh process, once it had won.
  std::optional<Trial> confirmed;

  // The last word on it. It must have a trial.
  const Trial& standing() const;
};

// Stored by number: add at the end.
enum class Status { waiting, improved, unchanged, skipped };

// The variant that a kernel's patch holds.
struct Improvement {
  Proposal proposal;
  Trial trial;
  std::optional<double> application_speedup;
  // The file's name in the run's patches/.
  std::string patch;
};

struct KernelState {
  std::string id;
  std::string name;
  std::string file;
  int line = 0;
  // Of the time of all kernels, measured or estimated.
  double share = 0;
  bool has_mep = false;
  Status status = Status::waiting;
  std::string reason;
  // What to put in kernhone.toml so that a workload can be made, or "".
  std::string stanza;
  // The original's mean time, and facts about it.
  double seconds = 0;
  std::vector<std::string> notes;
  std::optional<Improvement> improvement;
};

struct ApplicationResult {
  bool verified = false;
  std::optional<double> kernel_speedup;
  std::optional<double> wall_speedup;
  // Why it is not verified, or "".
  std::string reason;
};

struct RunState {
  DeviceInfo device;
  bool discovered = false;
  bool synthesised = false;
  bool finished = false;
  // With the project's root spelled as root_mark.
  std::vector<CompileCommand> commands;
  // Of the files that patches may change, by path from the root.
  std::map<std::string, std::string> digests;
  // The one with the largest share first.
  std::vector<KernelState> kernels;
  ApplicationResult application;
};

inline constexpr const char* root_mark = "@ROOT@";

}  // namespace kernhone
