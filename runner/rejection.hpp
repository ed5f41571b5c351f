#pragma once

#include <fmt/core.h>

#include <array>
#include <string>

#include "runner/protocol.hpp"

namespace kernhone {

// Thrown by a check that a variant fails; `judge` makes a Trial of it.
struct Rejection {
  Outcome outcome;
  std::string detail;
};

inline void require_success(const Execution& execution, const std::string& where) {
  constexpr std::array outcomes = {Outcome::passed, Outcome::bad_launch, Outcome::fault,
                                   Outcome::unsupported};
  if (execution.status != Execution::Status::ok) {
    throw Rejection{outcomes.at(static_cast<std::size_t>(execution.status)),
                    fmt::format("{} (on {})", execution.detail, where)};
  }
}

}  // namespace kernhone
