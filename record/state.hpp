#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernel/bottleneck.hpp"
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
  // For one candidate.
  int repairs = 2;
  // Under way at once.
  int requests = 4;
  // 0 is no limit: for one reply, and for the whole run.
  int reply_tokens = 0;
  std::int64_t max_tokens = 0;
  double max_cost = 0;
  // Of a million tokens: input, output and, if it is cheaper, cached input.
  std::vector<double> prices;
  // The folder of the user's own prompts, from the project's root, or "".
  std::string prompts;
  // Whether prompts may hold other projects' code from the pattern store.
  bool share_code = false;
  // For each run of the application, in seconds; 0 is none.
  double app_time_limit = 0;
  // The most that captured snapshots may take; 0 is half of what is free on their disk.
  double snapshot_gib = 0;
  // sbatch's options, if the work that needs a device goes out as jobs.
  std::optional<std::string> slurm;
  // Kernels that are searched at once on each GPU.
  int jobs = 1;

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
  // It has passed in one configuration, and waits for the rest of its round.
  bool untuned = false;
  // From a model: as in a Pattern, and the best speedup before its round.
  std::string idea;
  std::vector<std::string> drawn_from;
  double rival = 0;
  // Once it has been a parent.
  std::optional<Bottleneck> bottleneck;

  // The last word on it. It must have a trial.
  const Trial& standing() const;
  // 0 if it has failed.
  double speedup() const { return standing().passed() ? standing().timing.speedup() : 0; }
};

// Of a model, by one request or by a whole run.
struct Usage {
  int calls = 0;
  // The cached ones are part of the input.
  std::int64_t input_tokens = 0;
  std::int64_t cached_tokens = 0;
  std::int64_t output_tokens = 0;
  // Some were worked out from the length of the text.
  bool estimated = false;
  // At the prices that were set when each reply came.
  double cost = 0;
  // Why the run asked no more, or "".
  std::string stopped;
  // A request failed, and `resume` would send it again.
  bool incomplete = false;

  std::int64_t tokens() const { return input_tokens + output_tokens; }
  void add(const Usage& other);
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

// What a run found for a kernel on a device that it has since left.
struct Elsewhere {
  DeviceInfo device;
  // Empty if the original was the best there.
  std::optional<Improvement> improvement;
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
  // The original's, on the run's device.
  std::optional<Bottleneck> bottleneck;
  // Why it had fewer of the model's rounds than it might have, or "".
  std::string left;
  std::vector<Elsewhere> elsewhere;

  // The file's name in the run's patches/, or "". It may hold only other devices' code.
  std::string patch() const {
    for (const Elsewhere& other : elsewhere) {
      if (other.improvement && !other.improvement->patch.empty()) {
        return other.improvement->patch;
      }
    }
    return improvement ? improvement->patch : "";
  }
};

struct ApplicationResult {
  bool verified = false;
  std::optional<double> kernel_speedup;
  std::optional<double> wall_speedup;
  // Why it is not verified, or "".
  std::string reason;
  // The time limit ended its checks, so `resume` has more to do.
  bool was_cut_short = false;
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
  Usage usage;
  // What the application is built for.
  Language platform = Language::cuda;
  // It was made by --dry-run and has gone no further, so a new run may take its place.
  bool is_only_planned = false;
  // In seconds: how long its patches are likely to take to verify.
  double verifying_time = 0;
  // Though it is finished, `resume` has more to search: the time limit came first, or a request failed.
  bool can_go_further = false;
  // In the application, at any time. Patches that have not been verified are then never written.
  bool a_patch_has_failed = false;

  // The name of the winner's file in each MEP.
  const char* variant_file() const { return platform == Language::opencl ? "variant.cl" : "variant.cu"; }
};

inline constexpr const char* root_mark = "@ROOT@";

}  // namespace kernhone
