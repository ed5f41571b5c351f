#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/range.hpp"

// What the text of some code, with LF line ends, says about its #if lines and what they choose between.
namespace kernhone {

// Each #if, #ifdef, #ifndef and #elif, as its tokens after the `#`.
std::vector<std::vector<std::string>> conditions_in(std::string_view code);
std::set<std::string> macros_tested_in(std::string_view code);

// Whether it is named as the compiler's and the toolkit's macros are.
bool is_predefined(std::string_view macro);

// `code` without the outermost blocks, from #if to #endif, that `other` has too, token for token.
std::string without_common_blocks(std::string_view code, std::string_view other);

// `code` with each block around `offset` replaced by the branch that holds it.
std::string without_blocks_around(std::string_view code, std::size_t offset);

struct Branch {
  TextRange range;
  // Holds where the branch is taken, and can stand beside `&&`.
  std::string condition;
  // Whether the condition means the same at the end of the code, and for host and device alike. That of a
  // header guard does not.
  bool is_lasting = false;
  // Whether its block has an #else or an #elif.
  bool has_rival = false;

  bool holds(std::size_t offset) const { return range.begin <= offset && offset < range.end; }
};

// Each comes before those around it.
std::vector<Branch> branches_in(std::string_view code);
// The lasting ones that only the project's own macros choose.
std::vector<Branch> project_branches_in(std::string_view code);

// A #define, a typedef, an alias, or a constant or enumerator outside functions.
struct Definition {
  std::string name;
  // The tokens of all of it. A constant has "const" in place of its type.
  std::vector<std::string> words;
  std::size_t offset = 0;
};

std::vector<Definition> definitions_in(std::string_view code);

}  // namespace kernhone
