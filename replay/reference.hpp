#pragma once

#include <map>

#include "replay/arena.hpp"
#include "replay/expectation.hpp"

namespace kernhone {

// What the user demands of a kernel's results.
struct Accuracy {
  bool exact = false;
  bool lower_precision = false;
  // By the allocation's name, and under "" for all the others.
  std::map<std::string, Tolerance> tolerances;
};

// What the original makes of an Arena, and the check of any other run against that.
class Reference {
 public:
  // The original has just run on the arena, from `module`.
  Reference(Arena& arena, const Types& types, const Module& module);

  // The original has just run again. Returns whether all that is not floating point is the same.
  bool learn(const Module& module);
  void learn_from_wider(std::size_t allocation, const Bytes& wider);
  // Moves each floating-point value in the restored arena up or down by about `steps` in its last place.
  // Returns whether there was any.
  bool nudge(const Module& module, std::uint64_t seed, double steps = 1);

  // In place of a nudge. Where floats and doubles are mixed, doubles may then round as floats do.
  void assume_coarsest_rounding();
  void apply(const Accuracy& accuracy);
  void excuse_unstable_values();

  bool is_output(std::size_t allocation) const { return outputs_.contains(allocation); }
  std::size_t changed() const;
  std::size_t telling() const;
  bool has_reals() const;

  // Every allocation, inputs too.
  Comparison compare(const Module& module) const;
  Comparison compare(std::size_t allocation, const Bytes& actual) const;
  // With what the application's own launch left.
  Comparison compare_with_captured(const std::function<Bytes(const Allocation&)>& after) const;

 private:
  // Whether its memory holds both floats and doubles, so that a double may be no more exact than a float.
  bool mixes_precisions() const;

  Arena& arena_;
  const Types& types_;
  std::map<std::size_t, Expectation> outputs_;
};

}  // namespace kernhone
