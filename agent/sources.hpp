#pragma once

#include <string>
#include <vector>

#include "agent/run.hpp"

namespace kernhone {

// The project's kernels with these unqualified names, or all of them. Builds the project's copy if there is a
// build command, and fills in RunState::commands. Throws InputError if there is no source.
std::vector<Kernel> find_kernels(Run& run, const std::vector<std::string>& names = {});

// Those with these names, as they are once `files` have the given bytes.
std::vector<Kernel> patched_kernels(Run& run, const std::vector<std::string>& names,
                                    const std::map<std::string, std::string>& files);

// All of them, as far as list_kernels() tells.
std::vector<Kernel> list_kernels(Run& run);

// Each instance in one Kernel only. A generic kernel that has settings of its own does not give way to its
// functors, to which they would not apply.
std::vector<Kernel> distinct_kernels(const Run& run, std::vector<Kernel> kernels);

// RunState::commands, for the project at `root`.
std::vector<CompileCommand> commands_at(const RunState& state, const fs::path& root);

// Notes the files that the kernels are compiled from, and those that their patches would change,
void note_sources(Run& run, const std::vector<const Kernel*>& kernels);
// and throws InputError if one of those has changed since.
void require_same_sources(const Run& run);

}  // namespace kernhone
