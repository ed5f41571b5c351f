#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kernel/kernel.hpp"

namespace kernhone {

// The parts of a definition of `operator()`, as ranges of its text.
struct OperatorText {
  // The unqualified class in `Class<T>::operator()`, or "".
  std::string qualifier;
  // Between the parentheses.
  TextRange parameters;
  // With its braces.
  TextRange body;
};

// Empty if the text defines something else.
std::optional<OperatorText> call_operator_in(std::string_view definition);

// The function's own definition, with the parameters' names and the body of `definition`. Its other words
// stay, as they belong to the class or the lambda. Throws InputError if a lambda could not be so written.
std::string with_new_body(const Kernel& kernel, const Function& function, std::string_view definition);

// The blanks that start the line which holds `offset`.
std::string_view indentation_at(std::string_view text, std::size_t offset);

// A block, moved sideways until its closing brace has this indentation.
std::string reindented(std::string_view block, std::string_view indentation);

}  // namespace kernhone
