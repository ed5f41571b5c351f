#pragma once

#include <optional>
#include <string>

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

}  // namespace kernhone
