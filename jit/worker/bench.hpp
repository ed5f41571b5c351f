#pragma once

#include <deque>
#include <map>

#include "jit/job.hpp"
#include "jit/steps.hpp"
#include "jit/worker/comparer.hpp"
#include "replay/arena.hpp"

namespace kernhone::jit {

// A Setting does not work. After a fault the device is unusable, and only a new process can go on.
struct Failure {
  Outcome outcome;
  std::string detail;
};

// Runs Settings on copies of a launch's buffers: as the application had them, and with fresh floating-point
// data, as the application's may be all zeros. Its calls throw Failure.
class Bench {
 public:
  struct Candidate {
    std::unique_ptr<Module> module;
    Steps steps;
  };

  Bench(const Source& source, const Job& job, const fs::path& folder, Device& device, Runtime& runtime);

  Candidate load(const Setting& setting, const Binary& binary) const;
  // Before the others are checked. Throws Error if no check could fail.
  void take_reference(const Candidate& reference);
  void check(const Candidate& candidate);
  double seconds_of(const Candidate& candidate);

 private:
  struct Tolerance {
    Lane lane;
    double relative = 0;
    double absolute = 0;
    // The reference gives mostly NaN, which a wrong configuration would too.
    bool is_blind = false;
  };
  struct Inputs {
    std::string name;
    Arena arena;
    // For each allocation. Empty for one that the reference leaves alone.
    std::vector<std::vector<Tolerance>> tolerances;

    bool can_tell() const;
  };

  Bytes contents(std::size_t index, bool is_fresh) const;
  void hide_results(const Candidate& reference, std::size_t allocation);
  void add_inputs(const Candidate& reference, bool is_fresh);
  std::vector<Tolerance> tolerances_of(const Allocation& allocation, const Bytes& expected) const;
  double run(const Candidate& candidate, const Arena& arena, RunOptions::Purpose purpose);
  std::optional<std::string> mismatch(const Candidate& candidate, const Inputs& inputs);

  const Source& source_;
  const Workload& workload_;
  const fs::path folder_;
  Device& device_;
  Runtime& runtime_;
  Comparer comparer_;
  std::deque<Inputs> inputs_;
  // By allocation: what its fresh data is made from, if not from the launch's.
  std::map<std::size_t, Bytes> without_results_;
  // Fresh data lies between this and 1.
  double least_ = -1;
  // Whether a launch changes what the next would compute.
  bool needs_restoring_ = true;
  // After this long, a launch is taken to hang.
  unsigned patience_ = 600;
};

}  // namespace kernhone::jit
