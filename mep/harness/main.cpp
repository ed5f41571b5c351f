// Replays a kernel on its recorded launches, checks it, and times it. Given the folder of an edited kernel
// as well, it checks and times that against the original.

#include <cstdio>

#include "mep/harness/platform.hpp"
#include "mep/harness/recorded.hpp"
#include "replay/reference.hpp"
#include "replay/snapshots.hpp"
#include "replay/statistics.hpp"
#include "support/error.hpp"

namespace kernhone {
namespace {

class Replay {
 public:
  Replay(Device& device, Snapshots& snapshots, const Workload& workload)
      : device_(device),
        snapshots_(snapshots),
        workload_(workload),
        form_(recorded_forms().at(workload.instance)),
        arena_(device, workload, [&](std::size_t i) {
          return snapshots.read(workload.allocations[i].before, workload.allocations[i].size);
        }) {}

  // Returns whether every check passed.
  bool play(const std::vector<std::string>& builds) {
    const auto original = load(builds[0]);
    run(*original);
    Reference reference(arena_, form_.types, *original);
    run(*original);
    reference.learn(*original);
    arena_.restore(*original);
    reference.nudge(*original, 1);
    launch(*original, RunOptions::Purpose::result);
    reference.learn(*original);

    const Comparison captured = reference.compare_with_captured(
        [&](const Allocation& each) { return snapshots_.read(each.after, each.size); });
    const double seconds = time(*original);
    std::printf("%s\n  original: %.2f us; %s\n", workload_.name.c_str(), seconds * 1e6,
                workload_.synthesised    ? "its inputs were synthesised"
                : workload_.has_result() ? verdict(captured, "the application's output").c_str()
                                         : "its output in the application was not seen");
    if (builds.size() == 1) {
      return captured.agrees();
    }
    const auto edited = load(builds[1]);
    run(*edited);
    const Comparison comparison = reference.compare(*edited);
    const double edited_seconds = time(*edited);
    std::printf("  edited:   %.2f us, %.2fx; %s\n", edited_seconds * 1e6, seconds / edited_seconds,
                verdict(comparison, "the original").c_str());
    return comparison.agrees();
  }

 private:
  static std::string verdict(const Comparison& comparison, const std::string& other) {
    if (!comparison.agrees()) {
      return "it DIFFERS from " + other + ": " + comparison.difference;
    }
    return "it matches " + other + (comparison.bit_exact ? " bit for bit" : " within rounding");
  }

  std::unique_ptr<Module> load(const std::string& build) {
    return device_.load(binary_at(build + "/entry_" + std::to_string(workload_.instance)));
  }

  double launch(const Module& module, RunOptions::Purpose purpose) {
    const std::vector launches = {launch_of(
        module, workload_.geometry, arena_.relocate(module, workload_.arguments), form_.types, form_.slots)};
    const Execution execution = device_.run(launches, {.purpose = purpose});
    if (execution.status != Execution::Status::ok) {
      throw Error("the kernel failed: " + execution.detail);
    }
    return execution.seconds;
  }

  void run(const Module& module) {
    arena_.restore(module);
    launch(module, RunOptions::Purpose::result);
    if (const auto overrun = arena_.overrun()) {
      throw Error("the kernel failed: " + *overrun);
    }
  }

  double time(const Module& module) {
    std::vector<double> samples;
    arena_.restore(module);
    for (double spent = 0; samples.size() < 3 || (samples.size() < 50 && spent < 0.5);
         spent += samples.back()) {
      arena_.restore_outputs(module);
      samples.push_back(launch(module, RunOptions::Purpose::time));
    }
    return trimmed_mean(samples)->mean;
  }

  Device& device_;
  Snapshots& snapshots_;
  const Workload& workload_;
  const Form form_;
  Arena arena_;
};

bool replay_all(const std::vector<std::string>& builds) {
  const std::vector<Workload> workloads = recorded_workloads();
  const std::unique_ptr<Device> device = open_device();
  const std::unique_ptr<Memory> mapping = map_addresses(*device, workloads);
  Snapshots snapshots("snapshots", workloads);
  std::printf("on %s\n", device->info().name.c_str());
  bool passed = true;
  for (const Workload& workload : workloads) {
    passed = Replay(*device, snapshots, workload).play(builds) && passed;
  }
  return passed;
}

}  // namespace
}  // namespace kernhone

int main(int count, char** words) {
  try {
    return count > 1 && kernhone::replay_all({words + 1, words + count}) ? 0 : 1;
  } catch (const kernhone::AddressesTaken&) {
    std::fputs("this process could not get the addresses that the application had; run it again\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  return 1;
}
