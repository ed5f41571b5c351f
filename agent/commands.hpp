#pragma once

#include "agent/run.hpp"

namespace kernhone {

// What the project is built for. Builds its copy if there is a build command.
Language find_platform(Run& run);

// How the kernels for RunState::platform are compiled, with the project's own paths. For OpenCL it runs the
// application if it can. Throws InputError if a build compiles none.
std::vector<CompileCommand> learn_commands(Run& run);

// With the paths under one folder put under another.
std::string moved(const std::string& text, const std::string& from, const std::string& to);
std::vector<CompileCommand> moved(std::vector<CompileCommand> commands, const std::string& from,
                                  const std::string& to);

}  // namespace kernhone
