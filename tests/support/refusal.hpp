#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>

#include "support/error.hpp"

namespace kernhone {

// The message of the InputError that `work` throws, or "" if it throws nothing.
inline std::string refusal_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

// A message that names this cause, and then on an indented line what to do.
inline testing::Matcher<std::string> explains(const std::string& cause) {
  return testing::AllOf(testing::HasSubstr(cause), testing::HasSubstr("\n  "));
}

}  // namespace kernhone
