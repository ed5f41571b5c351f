#pragma once

#include <optional>
#include <string>
#include <vector>

#include "extractor/uses.hpp"
#include "kernel/kernel.hpp"
#include "kernel/variant.hpp"

namespace kernhone {

// What must be refused before a preprocessor sees the variant, as it would read a file or confuse the
// account of which lines are the variant's. It is found with Clang's lexer, so no spelling hides a directive.
std::optional<Use> forbidden_directive(const Kernel& kernel, const Variant& variant);

// The variant once for each way through its #if branches, as another compiler, architecture or project
// file could choose any of them. Empty if there are more than `limit`.
std::vector<Variant> branches_of(const Kernel& kernel, const Variant& variant, std::size_t limit);

}  // namespace kernhone
