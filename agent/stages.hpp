#pragma once

#include "agent/run.hpp"
#include "patterns/store.hpp"

// The parts of a run that need a device. Each may throw Waiting, and goes on from the record.
namespace kernhone {

// Whether a finished run has nothing left to do on its device.
bool is_complete(const RunState& state);

// Chooses the device, and finds and captures the kernels. The state stays `finished` if nothing is left to
// do. If it `adds_device`, what the finished run found stays in the patches, for the device that it was found
// on.
void prepare(Run& run, bool adds_device);

inline constexpr double least_share = 0.01;

// Whether the kernel has that share of the time that is left once the rewrites have made the larger ones
// faster.
bool is_worth_searching(const Run& run, const KernelState& kernel);
void pass_over(KernelState& kernel);

// Rewrites, patterns and the model's rounds: for each kernel that is worth it, or for only the one.
void search_kernels(Run& run, PatternStore& patterns, const std::string& only = "");

// Verifies the winners in the application, and writes the patches.
void finish(Run& run, PatternStore& patterns);

}  // namespace kernhone
