#include "kernel/trial.hpp"

#include <array>

namespace kernhone {

std::string_view outcome_name(Outcome outcome) {
  constexpr std::array names = {"passed",     "malformed", "broken rule", "compile error",
                                "bad launch", "fault",     "hang",        "wrong result",
                                "unclean",    "never ran", "unsupported"};
  return names.at(static_cast<std::size_t>(outcome));
}

Verdict verdict_of(const Trial& trial) {
  // Two builds of the same code differ by a percent or so, from where each happens to lie in memory.
  constexpr double margin = 1.02;
  if (!trial.passed()) {
    return Verdict::rejected;
  }
  if (trial.timing.low > margin) {
    return Verdict::faster;
  }
  return trial.timing.samples > 0 && trial.timing.high < 1 / margin ? Verdict::slower : Verdict::inconclusive;
}

std::string_view verdict_name(Verdict verdict) {
  constexpr std::array names = {"faster", "slower", "inconclusive", "rejected"};
  return names.at(static_cast<std::size_t>(verdict));
}

}  // namespace kernhone
