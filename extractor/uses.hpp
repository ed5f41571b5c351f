#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kernhone {

// Something that code does and that the rules for a variant speak of.
struct Use {
  enum class Kind {
    forbidden,
    // The rest are allowed where the original has a use with the same `what`.
    borrowed,
    // This one also in a kernel that is no functor, where the runner tests the promise.
    restriction,
    // These two also where the user permits lower precision, or the original has a type with no more digits.
    approximate,
    narrow_type,
  };

  Kind kind = Kind::forbidden;
  // The fault and the remedy, as the two lines of a message.
  std::string what;
  std::string advice;
  // The bits of a floating-point format's significand, or 0.
  int digits = 0;
  // In variant.cu, or 0.
  int line = 0;
};

// For `float`, `__half` and the other formats narrower than double, and for vectors of them.
std::optional<Use> use_of_type(std::string_view name);

// For timers, approximate intrinsics, the runtime API and the heap.
std::optional<Use> use_of_function(std::string_view name);

std::vector<Use> uses_in_assembly(std::string_view text);

// For a literal that is a float, and that would have another value as a double.
std::optional<Use> use_of_literal(std::string_view spelling);

}  // namespace kernhone
