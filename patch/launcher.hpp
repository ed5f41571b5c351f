#pragma once

#include <set>
#include <string>
#include <string_view>

#include "kernel/program.hpp"

namespace kernhone {

// A variant's plan as a host function, which takes a launch's grid, block, shared memory and stream, and then
// the kernel's arguments. It belongs in Placement::space, after the variant's code.
struct Launcher {
  std::string name;
  // With the helpers that it calls.
  std::string definition;
};

// `macros` are the project's, as far as they are known. `defaults` says whether the definition carries the
// parameters' default values.
Launcher make_launcher(const Kernel& kernel, const Variant& variant, const Config& config,
                       const std::set<std::string>& macros, bool defaults);

// In the words of one of the kernel's own declarations, which may spell the types differently.
std::string launcher_declaration(const Kernel& kernel, const Launcher& launcher,
                                 std::string_view declaration);

// Whether the kernel has template parameters, which an explicit specialisation has not.
bool is_generic(const Kernel& kernel);

// Whether its definition may be compiled into one program several times.
bool may_repeat(const Kernel& kernel);

}  // namespace kernhone
