#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kernel/trial.hpp"
#include "kernel/variant.hpp"

namespace kernhone {

// Whether a configuration is worth compiling. It is asked at most once about each.
using Admissible = std::function<bool(const Config&)>;

// A Trial for each configuration, in their order. Fewer ends the search, as when time has run out.
using Evaluate = std::function<std::vector<Trial>(std::span<const Config>)>;

struct TuneOptions {
  // The most configurations to evaluate. A space with no more admissible ones than this is searched whole.
  std::size_t budget = 64;
  // The most in one call of Evaluate.
  std::size_t batch = 8;
  // The same, where it is more, for a space that is searched whole: no result changes what comes next there.
  std::size_t whole_batch = 0;
  std::uint64_t seed = 1;
  // Configurations that won before. Each tunable takes the nearest value that it has, or its default.
  std::vector<Config> seeds;
};

// Every Trial in the order of evaluation; none if nothing is admissible. The default configuration goes
// first and alone, and the search ends there if it is malformed, breaks a rule or is unsupported. It also
// ends when the first few configurations have all failed.
std::vector<Trial> tune(const Variant& variant, const Admissible& admissible, const Evaluate& evaluate,
                        const TuneOptions& options = {});

// The one with the greatest speedup among those that passed, or null.
const Trial* best_trial(std::span<const Trial> trials);

}  // namespace kernhone
