#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/range.hpp"

namespace kernhone {

// One declaration or directive at the top level of some code.
struct Declaration {
  // Without the comments before it.
  TextRange range;
  // Set if it defines a function.
  std::string function;
  std::size_t parameter_count = 0;
};

// By brackets alone, so that no compiler is needed. Throws InputError as "NAME:LINE: ..." if they do not
// match.
std::vector<Declaration> declarations_in(std::string_view code, std::string_view name);

}  // namespace kernhone
