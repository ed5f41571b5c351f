#pragma once

#include <set>
#include <string>
#include <string_view>

#include "kernel/kernel.hpp"
#include "kernel/variant.hpp"
#include "patch/source_text.hpp"

// A variant is judged with only the macros that its kernel uses. In the project, another one could change its
// meaning: a `max` that is a macro evaluates a shuffle or an atomic in its argument twice.
namespace kernhone {

// The project's macros that would change `code`, which comes from the variant.
std::set<std::string> intruding_macros(const Kernel& kernel, const Variant& variant, std::string_view code);

// Whole lines, kept from those macros: mostly by directives that hide them and bring them back.
std::string shielded(std::string lines, const Kernel& kernel, const Variant& variant);

// The same for the text of an edit, which may start or end within a line.
Edit shielded_edit(const SourceFile& file, const Edit& edit, const Kernel& kernel, const Variant& variant);

}  // namespace kernhone
