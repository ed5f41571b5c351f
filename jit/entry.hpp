#pragma once

#include <optional>

#include "kernel/kernel.hpp"
#include "kernel/variant.hpp"

namespace kernhone::jit {

// A dense array as Hopper's copy engine takes it. The outermost axis comes first.
struct TensorMapLine {
  std::string name;
  std::string pointer;
  std::vector<Expression> sizes;
  std::vector<Expression> box;
};

struct EntryParameter {
  std::string name;
  // Of a number, or of what a pointer points to: as it is written, and its layout.
  std::string spelling;
  Type type;
  // For a pointer, in elements.
  std::optional<Expression> count;
};

// The directives that only the JIT library takes.
struct JitLines {
  // "" if there is no `entry` line.
  std::string entry;
  std::vector<EntryParameter> parameters;
  std::vector<TensorMapLine> tensor_maps;
  std::vector<Expression> shape;
  // 0 leaves it to each type.
  double tolerance = 0;
  // The text with those lines emptied, for parse_variant.
  std::string rest;
};

// Throws InputError as "NAME:LINE: what is wrong".
JitLines parse_jit_lines(std::string_view text, std::string_view name);

// The type of number that these words spell, whatever their qualifiers: "const unsigned short".
std::optional<Type> number_type(std::string_view words);

}  // namespace kernhone::jit
