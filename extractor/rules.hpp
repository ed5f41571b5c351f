#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernel/kernel.hpp"
#include "kernel/variant.hpp"

namespace kernhone {

struct RuleOptions {
  bool allow_lower_precision = false;
};

// Why the variant is not allowed, as "variant.cu:LINE: the fault" and an indented line with what to do.
// Code that merely fails to compile breaks no rule. Throws InputError if the variant does not fit the kernel.
std::optional<std::string> broken_rule(const Kernel& kernel, const Variant& variant,
                                       const RuleOptions& options = {});

struct PointerParameter {
  // The Program's entry that has it, and its place among that kernel's parameters.
  std::size_t entry = 0;
  std::size_t index = 0;
  // It is `__restrict__`, or the kernel hands it on to a variable or a helper's parameter that is.
  bool restricted = false;
  bool to_const = false;
};

// What each side promises its compiler about aliasing. Only a workload can show whether that is true.
struct Restrictions {
  std::vector<PointerParameter> original;
  std::vector<PointerParameter> variant;
};

Restrictions restrictions_of(const Kernel& kernel, const Instance& instance, const Variant& variant,
                             const Config& config);

}  // namespace kernhone
