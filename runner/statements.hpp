#pragma once

#include "kernel/kernel.hpp"
#include "kernel/variant.hpp"

namespace kernhone {

// Whether each of the variant's functions has the types and the body of one of the kernel's, but for hints to
// the compiler and the new names of such copies.
bool has_same_statements(const Kernel& kernel, const Variant& variant);

}  // namespace kernhone
