#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernel/device_info.hpp"
#include "kernel/kernel.hpp"
#include "kernel/variant.hpp"

namespace kernhone {

// One translation unit of device code, ready for any device's compiler.
struct Program {
  // `#line` directives name its parts "kernel.cu", "variant.cu" and "launch-plan".
  std::string source;
  // Expressions for the kernels to launch, one for each line of the plan, and for the global variables:
  // those of the Instance in order, then plan_facts_name for a variant that is not OpenCL.
  std::vector<std::string> entries;
  std::vector<std::string> globals;
  Flags flags;
};

// An array of unsigned integers that the compiler fills in: the size of each scratch buffer's type, then
// for each launch, each of its kernel's parameters as `size * 16 + TypeKind`.
inline constexpr const char* plan_facts_name = "kernhone_plan_facts";

Program original_program(const Kernel& kernel, const Instance& instance);

// Throws InputError if the variant does not fit the kernel: see check_fit.
Program variant_program(const Kernel& kernel, const Instance& instance, const Variant& variant,
                        const Config& config);

// Throws InputError if a directive uses an unknown name, a tunable hides a parameter, or a variant with no
// plan defines none of the kernel's functions again.
void check_fit(const Kernel& kernel, const Variant& variant);

// The variant's plan, or for one that has none, the original launch.
std::vector<PlannedLaunch> plan_of(const Kernel& kernel, const Variant& variant);

// Whether the configuration meets every `require` that does not depend on the launch.
bool is_admissible(const Instance& instance, const Variant& variant, const Config& config,
                   const DeviceInfo& device);

// What a Program and a patch both make of a variant, so that the code that was judged is the code that ships.
struct Placement {
  // The namespace, inside the kernel's own, that holds the code of a variant with a plan: "row_dot_tuned".
  std::string space;
  // Each tunable's name in the project: ROWS is ROW_DOT_ROWS. In OpenCL, those of a plan's functions too.
  std::map<std::string, std::string> names;
  // One line for each tunable.
  std::string constants;

  struct Piece {
    // Renamed, with the comments before it.
    std::string text;
    // Where `text` starts in the variant.
    int line = 1;
    // The index in Kernel::functions of the definition that it replaces, or -1 if it is new.
    int replaces = -1;
  };
  // With a plan, one piece: all the code. Without, one for each declaration. A new piece goes in front of
  // the first replaced function, after the constants.
  std::vector<Piece> pieces;
};

Placement place(const Kernel& kernel, const Variant& variant, const Config& config);

}  // namespace kernhone
