#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rewrites/analysis.hpp"

namespace kernhone::rewrites {

struct Index {
  int variable = -1;
  std::string marker;
};

// On the way to a thread's work: a statement that stores nothing, a test as written, or a fact to test.
struct Step {
  const Node* statement = nullptr;
  Test test;
  Polynomial fact;

  const Node* node() const { return statement != nullptr ? statement : test.node; }
};

// A kernel as "for each point of an index space, in any order, do this". Nothing in it refers to the launch,
// so a rewrite is free to lay the points out anew. Guards, early returns and grid-stride loops all look
// alike.
struct Frame {
  // The one along which memory is most nearly contiguous comes first.
  std::vector<Index> indices;
  // What is known of the indices, the limits of the original grid included. Whatever concerns a single index
  // has been taken out of `setup`, and is for `limits` to say.
  Facts facts;
  std::vector<Step> setup;
  // A declaration of several variables is here, and in `setup`, as one statement for each.
  Nodes work;
  Guards guards;
  bool needs_separation = false;
  // What has to run, in launches of its own, before and after it. At most one of each.
  std::vector<Frame> before;
  std::vector<Frame> after;
};

// Empty if threads cooperate, or use their position other than through their indices.
std::optional<Frame> frame_of(const Analysis& analysis);

// The frame with one more index, if its work is mainly a loop whose iterations are independent.
std::optional<Frame> lift_loop(const Analysis& analysis, const Frame& frame);

// The index is at least each of `begins` and less than each of `ends`.
struct Limits {
  std::vector<Polynomial> begins;
  std::vector<Polynomial> ends;
};
Limits limits(const Frame& frame, const Index& index);

// How many values an index takes in the sample, and how many points there are. Guesses if there is no sample.
std::int64_t length_of(const Analysis& analysis, const Frame& frame, const Index& index);
double points_of(const Analysis& analysis, const Frame& frame);

Nodes setup_statements(const Frame& frame);
bool has_tests(const Frame& frame);
bool has_loops(const Frame& frame);
bool has_returns(const Frame& frame);
Accesses accesses_of(const Analysis& analysis, const Nodes& statements);

// Whether consecutive values of the marker reach neighbouring elements.
bool is_contiguous(const Access& access, const std::string& marker);

}  // namespace kernhone::rewrites
