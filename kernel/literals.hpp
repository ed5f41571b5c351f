#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernel/range.hpp"

namespace kernhone {

// Text that a C or C++ file holds in neighbouring string literals, as an OpenCL program may be.
struct Literal {
  // Of the first opening quote or prefix.
  std::size_t start = 0;
  // Without quotes and escapes. Empty lines come first, so that it starts on the line that it has in the
  // file.
  std::string text;
  // For each byte of the text, and for its end: where it is in the file, and whether that is in a raw
  // literal.
  std::vector<std::size_t> offsets;
  std::vector<bool> is_raw;
};

// Those with an escape that gives a character by its number are left out.
std::vector<Literal> literals_in(std::string_view file);
// Throws InputError if none starts there.
Literal literal_at(std::string_view file, std::size_t start);

// An edit of the literal's text as one of the file. Throws InputError if it cannot be written there.
Edit in_file(const Literal& literal, std::string_view file, const Edit& edit);

}  // namespace kernhone
