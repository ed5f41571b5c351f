#pragma once

#include <string>
#include <vector>

#include "patch/demands.hpp"
#include "patch/message.hpp"
#include "support/process.hpp"

// The project's compile commands, as far as verifying a patch reads them or runs them by itself.
namespace kernhone {

// The words that start a compiler of the winner's sources, or none. OpenCL's host code has no known command.
std::vector<std::string> compiler_for(const Winner& winner);

// The command with that compiler, writing nothing.
Command trial_compilation(const CompileCommand& command, const std::vector<std::string>& start);

std::string first_error(const Finished& compiler);

// Whether its words leave it open that it compiles for an architecture that the demands admit.
bool may_meet(const CompileCommand& command, const Demands& demands);

}  // namespace kernhone
