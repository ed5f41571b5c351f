#pragma once

#include <string>
#include <vector>

#include "kernel/program.hpp"
#include "patch/demands.hpp"

namespace kernhone {

// The functions that a variant defines again, with other code.
std::vector<const Function*> replaced_in(const Kernel& kernel, const Placement& placement);

// The functions that a variant stands in for: those that it defines again, and those that no longer run.
std::vector<const Function*> superseded_by(const Kernel& kernel, const Variant& variant);
std::string superseded_text(const Kernel& kernel, const Variant& variant);

// A variant was checked under one architecture and one set of macros. This adds the demands that keep it from
// the builds in which it, or the code that it stands in for, would be other code.
void keep_to_configuration(Demands& demands, const Kernel& kernel, const Variant& variant, int arch,
                           const Habits& habits);

}  // namespace kernhone
