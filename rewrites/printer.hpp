#pragma once

#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>

#include "rewrites/frame.hpp"

namespace kernhone::rewrites {

// A piece of the user's code cannot be quoted or changed, as a macro made it, or its type has no name that
// holds in every instance. The rewrite then offers nothing.
class Unprintable : public std::runtime_error {
 public:
  Unprintable() : std::runtime_error("the code cannot be written out") {}
};

using Replacements = std::map<const Node*, std::string>;
using Values = std::map<std::string, std::string>;

// Mixes the user's text with new text, in the user's indentation and without taking any of the user's names.
class Printer {
 public:
  explicit Printer(const Analysis& analysis);

  const Analysis& analysis() const { return analysis_; }

  // The same wish always gets the same name.
  std::string name(const std::string& wish);
  // A name that no other call gets, after an access's array or a variable: "tmp_part".
  std::string new_name(const Node& about, const std::string& suffix);

  // In a form, `@word` is name("word") and `$key` is a value, whose later lines are indented like its first.
  // A line that holds only an empty value is dropped. Two spaces are one level of indentation.
  std::string fill(std::string_view form, const Values& values = {});
  // `if (condition) { code }`, or just the code if the condition is "".
  std::string guarded(const std::string& condition, const std::string& code);

  std::string text(const Node& node, const Replacements& replacements = {}) const;
  // In parentheses if it needs them beside a `+` or a comparison.
  std::string operand(const Node& node, const Replacements& replacements = {}) const;
  // With the comments around them.
  std::string statements(const Nodes& nodes, const Replacements& replacements = {}) const;
  std::string comment_before(const Node& statement) const;
  std::string test(const Frame& frame, const Step& step) const;
  // The steps as nested statements, with the code innermost.
  std::string steps(const Frame& frame, std::span<const Step> steps, const std::string& code);
  // A frame's setup and work.
  std::string point(const Frame& frame, const Replacements& replacements = {});
  // A polynomial over the frame's indices, with their names or those given.
  Polynomial named(const Frame& frame, Polynomial value, const Values& names = {}) const;

  std::string type_of(const Node& node) const;
  std::string type_of(int variable) const;
  std::string name_of(int variable) const { return analysis_.variable(variable).name; }
  bool starts_line(const Node& node) const;

 private:
  std::string_view indentation_at(std::size_t offset) const;
  std::string spelling(const ValueType& type) const;
  std::string comment_after(const Node& statement) const;

  const Analysis& analysis_;
  std::string level_ = "  ";
  std::set<std::string> taken_;
  Values names_;
};

// The parts that are not empty.
std::string lines(const std::vector<std::string>& parts);
std::string all_of(const std::vector<std::string>& conditions);

}  // namespace kernhone::rewrites
