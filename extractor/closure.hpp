#pragma once

#include "extractor/parse.hpp"

namespace kernhone {

// A lambda's closure as the project's compiler lays it out, which for nvcc is not as Clang does.
struct Closure {
  struct Member {
    // Null for `*this`, and for the pointer that nvcc adds to a `__host__ __device__` lambda.
    const clang::ValueDecl* variable = nullptr;
    clang::QualType type;
    bool is_object = false;
    // False if it only takes up room, as a constant does whose value the compiler knows.
    bool is_read = true;
  };

  const clang::CXXRecordDecl* record = nullptr;
  std::vector<Member> members;
  // Why its layout cannot be given, or "".
  std::string obstacle;
  // Of the functor that it is lifted into, valid at global scope.
  std::string spelling;
};

Closure closure_of(const Unit& unit, const clang::CXXRecordDecl& record);

// For an enumerator, or a variable that is a number known to the compiler, that number as C++. Otherwise "".
std::string constant_text(const clang::ValueDecl& declaration);

// Whether the closure is the type, or a part of it.
bool holds_closure(clang::QualType type, const Closure& closure);

// Whether all that holds the closure in this type is laid out field after field, and in no other way.
bool has_plain_layout(clang::QualType type, const Closure& closure);

}  // namespace kernhone
