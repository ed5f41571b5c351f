#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runner/compilers.hpp"
#include "runner/nsight.hpp"
#include "runner/worker.hpp"

namespace kernhone {

struct RunnerOptions {
  std::string backend;
  std::string target_gpu;
  Accuracy accuracy;
  // How many runners use the device at once, and so share its memory.
  int jobs = 1;
};

// Judges variants of one Mep on one device. A variant's failure is a Trial; only a broken run throws.
class Runner {
 public:
  Runner(Mep mep, RunnerOptions options);
  ~Runner();

  const Mep& mep() const { return mep_; }
  const DeviceInfo& device() { return worker_->device(); }
  const Baseline& baseline();

  // Step 1. A failed Trial, or nothing if the text is a variant of this kernel that is allowed.
  // `keeps_statements` is as in a Proposal.
  std::optional<Trial> screen(const std::string& text, bool keeps_statements = false);

  // Whether the configuration meets the variant's `require` lines in every instance that is launched, and the
  // device's limits. The default one is spared the limits, so that a Trial says which it breaks.
  bool admits(const Variant& variant, const Config& config);

  // For a variant that passed `screen`: steps 2 and 6 on each configuration, while the later ones compile.
  // Those that are clearly behind the speedup `rival` are timed only roughly, and one with the code and the
  // launches of an earlier one takes that one's result. `judged` is told of each in turn.
  std::vector<Trial> measure(const Variant& variant, std::span<const Config> configs, double rival,
                             const std::function<void(const Trial&)>& judged = {});

  // Steps 2 to 6, for a configuration that would take the lead.
  Trial examine(const Variant& variant, const Config& config);

  // For a winner: built by the project's compiler, checked and timed in a fresh process, and run under
  // every other checker that this machine has.
  Trial confirm(const Variant& variant, Trial examined);

  // All of the above, on the default configuration.
  Trial check(const std::string& text);

  // What holds the code back, on the workload that takes the most time. Without a tool, or on code that the
  // emulator cannot run, they say less. `trial` is one that passed.
  // A GPU's counters take a process of their own, so the original's are read only when asked for.
  Bottleneck diagnose_original(bool with_counters = false);
  Bottleneck diagnose(const Variant& variant, const Trial& trial);

 private:
  std::unique_ptr<Worker> make_worker(const std::string& backend, std::vector<std::string> wrapper = {});
  Originals compile_originals(const std::string& backend, const DeviceInfo& device);
  // Compiling goes on in the background until the question is taken.
  std::future<Question> compiling(const std::string& backend, const DeviceInfo& device,
                                  const Variant& variant, const Config& config, Compiler compiler);
  Question compiled(const Variant& variant, const Config& config);
  void cross_check(const Variant& variant, Trial& trial);
  void sanitize(const Question& question, Trial& trial);
  const std::vector<Reading>& original_checkups();
  std::unique_ptr<Worker> make_emulator();
  std::optional<Counters> read_counters(Question question, double seconds);

  Mep mep_;
  RunnerOptions options_;
  Compilers compilers_;
  std::map<std::string, Originals> originals_;
  std::unique_ptr<Worker> worker_;
  std::optional<Baseline> baseline_;
  // By workload, once a diagnosis has asked.
  std::vector<Reading> original_checkups_;
  // Of the variant that was measured last: its text, its best configuration's compiled code, and its trials
  // by their fingerprint.
  struct Measured {
    std::string variant;
    std::optional<Question> compiled;
    std::map<std::string, Trial> trials;
    double best = 0;
  } measured_;
};

// The name of the device to use: `wanted`, or if that is "" the best that is present for the language. Throws
// if it cannot be used.
std::string choose_backend(const std::string& wanted, Language language);

// The GPU that the emulator estimates for: `wanted`, or if that is "" one that the platform's code is for.
std::string choose_target_gpu(const std::string& wanted, Language platform);

// What that device is, asked of a worker so that this process never holds a GPU's context.
DeviceInfo describe_device(const RunnerOptions& options);

// Runs the original under the emulator on each workload that it is given, compiling it only once.
std::function<Survey(const Workload&)> make_surveyor(const Kernel& kernel, const fs::path& snapshots,
                                                     const std::string& target_gpu);

}  // namespace kernhone
