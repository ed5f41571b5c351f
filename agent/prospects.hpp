#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Where a search should go next, from plain numbers.
namespace kernhone {

// How one kernel's search stands.
struct Prospect {
  // Of the kernel time that is left, with every kernel at its best so far.
  double share = 0;
  // Its roofline over its best time: 1 at the roofline, and 0 if that is not known.
  double nearness = 0;
  // Its best speedup before the model's first round, and after each one.
  std::vector<double> best = {1};

  // The part of the kernel time that reaching its roofline would save.
  double stake() const;
  // The rounds at the end that gained next to nothing.
  int idle_rounds() const;
  // Serving the kernel with the greatest claim gives each one rounds in proportion to its stake.
  double claim() const { return stake() / static_cast<double>(best.size()); }
};

// Why it should get no further round of the `rounds` that it may have, or nothing. A kernel that the user
// `chose` is never too small.
std::optional<std::string> reason_to_leave(const Prospect& prospect, int rounds, bool chose);

struct Contender {
  double speedup = 0;
  std::string_view text;
};

// The places of the best, and of a few others that are not far behind it and are written unlike each other.
std::vector<std::size_t> diverse_best(std::span<const Contender> contenders);

}  // namespace kernhone
