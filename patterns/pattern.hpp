#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/kernel.hpp"
#include "kernel/variant.hpp"

namespace kernhone {

// Where a lesson was learnt, or where one is wanted.
struct Situation {
  // Any text that is the same in every run on one project, and differs between projects.
  std::string project;
  // DeviceInfo::name.
  std::string device;
  // Kernel::name, and the digest of Kernel::source.
  std::string kernel;
  std::string source_digest;
  // Tags that hold none of the project's own words: "atomics", "axes:1", "reduction".
  std::vector<std::string> traits;
  // Bottleneck::limit of the original, or "".
  std::string bottleneck;
  // Tells apart the projects that have had one path, as in containers. "" if it is not known.
  std::string repository;
  // DeviceInfo::warp. Releases that stored none ran only on NVIDIA.
  int warp = 32;
};

// With the traits that the kernel's features, parameters and tokens show. The caller may add others.
Situation situation_of(const Kernel& kernel, const std::string& project, const std::string& device);

struct Pattern {
  // Given by the store.
  std::int64_t id = 0;
  Situation situation;
  std::string strategy;
  // The speedup, or 0 if the variant was rejected.
  double gain = 0;
  // False if the gain is an estimate.
  bool measured = true;
  // For a dead end, why, in a few words that quote no code: "wrong result", "slower". "" for a win.
  std::string failure;
  Config config;
  // The project's code: Kernel::source, and the variant's text.
  std::string source;
  std::string variant;
  // How the change works, in its author's words, or "".
  std::string idea;
  // The gain over the best variant before it, or 0 if there was none to beat.
  double lead = 0;
  // A rewrite made it.
  bool built_in = false;
  // The strategy_key of each pattern that its author drew on. Its result counts for them too.
  std::vector<std::string> drawn_from;

  bool won() const { return failure.empty(); }
};

// The same for patterns of one strategy, and holds none of its words.
std::string strategy_key(const Pattern& pattern);

// Only what may be shown outside its project: no code, and none of the code's own names in its words.
Pattern without_code(const Pattern& pattern);

// With its code and its words in this kernel's names, if that is the kernel that it was written for, or one
// whose tokens are the same up to a consistent renaming. Nothing for a dead end, or for a pattern that came
// without its code.
std::optional<Pattern> adapt(const Pattern& pattern, const Kernel& kernel);

}  // namespace kernhone
