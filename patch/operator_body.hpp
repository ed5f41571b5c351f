#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "patch/editor.hpp"

namespace kernhone {

// For a lambda or a functor: why no variant could become a patch.
std::optional<std::string> functor_obstacle(const Kernel& kernel);

// For a Function that is an `operator()`: why the parameters and body of `definition` cannot be written in
// place of its own. `placement` has the helpers that it may call.
std::optional<std::string> operator_obstacle(const Kernel& kernel, const Function& function,
                                             const Placement& placement, std::string_view definition);

void add_operator_body(Editor& editor, const Function& function, std::string_view definition);

// The declaration at namespace scope that an editable Function is, or is a part of.
const SourceRange& declaration_around(const Function& function);

}  // namespace kernhone
