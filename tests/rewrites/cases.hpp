#pragma once

#include <gmock/gmock.h>

#include "rewrites/rewrites.hpp"
#include "support/text.hpp"
#include "tests/extractor/fixture.hpp"
#include "tests/rewrites/launches.hpp"

namespace kernhone::rewrites {

// With one multiprocessor, launches that the emulator finishes quickly count as large.
inline std::vector<Proposal> proposals_for(const Kernel& kernel, const Call& call) {
  const Workload workload = workload_of(kernel, call);
  return propose_rewrites(kernel, {&workload, 1}, {.arch = 90, .sms = 1});
}

// The text of the first proposal whose strategy has these words, or "".
inline std::string offer(std::string_view source, const Call& call, std::string_view words) {
  for (const Proposal& proposal : proposals_for(kernel_from(source), call)) {
    if (contains(proposal.strategy, words)) {
      return proposal.text;
    }
  }
  return "";
}

enum class Bits { same, regrouped };

// Runs that proposal against the original, in its first and last configuration. The first call is the sample.
inline void expect_right(std::string_view source, const std::vector<Call>& calls, std::string_view words,
                         Bits bits) {
  const Kernel kernel = kernel_from(source);
  const std::vector<Proposal> proposals = proposals_for(kernel, calls.front());
  const auto found =
      std::ranges::find_if(proposals, [&](const Proposal& each) { return contains(each.strategy, words); });
  ASSERT_NE(found, proposals.end()) << "nothing offers to " << words;
  for (const Config& config : extreme_configs(*found)) {
    EXPECT_EQ(difference(kernel, *found, config, calls, bits == Bits::same), "") << found->text;
  }
}

// The same call with other arguments, or another grid.
inline Call with(Call call, const std::map<std::string, double>& arguments) {
  for (const auto& [name, value] : arguments) {
    call.arguments.at(name) = value;
  }
  return call;
}

inline Call with_grid(Call call, Dim3 grid) {
  call.grid = grid;
  return call;
}

}  // namespace kernhone::rewrites
