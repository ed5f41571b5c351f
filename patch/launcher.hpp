#pragma once

#include <set>
#include <string>
#include <string_view>

#include "kernel/program.hpp"
#include "patch/demands.hpp"

namespace kernhone {

// A variant's plan as a host function, which takes a launch's grid, block, shared memory and stream, and then
// the kernel's arguments. It belongs in Placement::space, after the variant's code.
struct Launcher {
  std::string name;
  // Those that it calls, each followed by an empty line. Only a build that meets the demands needs them.
  std::string helpers;
  std::string definition;
};

struct LauncherOptions {
  // The project's, as far as they are known.
  std::set<std::string> macros;
  // Whether the definition carries the parameters' default values.
  bool defaults = true;
  std::string stream_type = "cudaStream_t";
  Demands demands;
  // Whether a launch into a graph stays the original's.
  bool spares_graphs = false;
  // What the new kernels take over from the original: its carveout, and this cudaFuncCache unless it is "".
  bool copies_carveout = false;
  std::string cache_config;
  // As in Chain.
  std::string next;
};

Launcher make_launcher(const Kernel& kernel, const Variant& variant, const Config& config,
                       const LauncherOptions& options);

// In the words of one of the kernel's own declarations, which may spell the types differently.
std::string launcher_declaration(const Kernel& kernel, const Launcher& launcher, std::string_view declaration,
                                 std::string_view stream_type);

// Whether the kernel has template parameters, which an explicit specialisation has not.
bool is_generic(const Kernel& kernel);

// Whether its definition may be compiled into one program several times.
bool may_repeat(const Kernel& kernel);

}  // namespace kernhone
