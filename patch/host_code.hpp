#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kernel/expression.hpp"
#include "kernel/language.hpp"

namespace kernhone {

// What C++ makes of a value, as far as that decides whether it must be widened.
enum class HostType {
  boolean,
  // Promotes to `int`.
  narrow,
  narrow_unsigned,
  wide,
  // An integer of any other or unknown type, or a macro that may lack parentheses.
  other,
  pointer,
  void_pointer,
};

struct HostName {
  std::string text;
  HostType type = HostType::other;
  std::optional<std::int64_t> constant;
  bool positive = false;
};

// Prints a variant's expressions as host C++ that gives what evaluate() gives, and collects the helpers that
// the printed code calls.
class HostCode {
 public:
  // No helper gets one of the `taken` names.
  explicit HostCode(std::set<std::string> taken) : taken_(std::move(taken)) {}

  void declare(const std::string& name, HostName meaning) { names_[name] = std::move(meaning); }

  std::string value(const Expression& expression);
  std::string condition(const Expression& expression);
  // Its value, if that is the same in every launch and every build.
  std::optional<std::int64_t> constant(const Expression& expression) const;
  // What must hold, in this order, for it neither to divide by zero nor to shift out of range.
  std::vector<Expression> preconditions(const Expression& expression) const;

  // The name of a helper: int64, is_valid, can_launch, Scratch, or another of host_helpers.cpp.
  std::string helper(const std::string& name);
  // Of the helpers that have been used, each followed by an empty line.
  std::string definitions(Language language = Language::cuda);

 private:
  struct Typed {
    Expression code;
    HostType type;
  };

  Typed translate(const Expression& expression);
  Typed binary(const Expression& expression);
  Typed comparison(const std::string& sign, Typed left, Typed right);
  Typed call(const Expression& expression);
  Typed operand(const Expression& expression);
  Typed widened(Typed typed);
  Expression truth(const Expression& expression);
  bool is_positive(const Expression& expression) const;

  std::set<std::string> taken_;
  std::map<std::string, HostName> names_;
  std::map<std::string, std::string> helpers_;
};

Expression name_expression(std::string text);
Expression binary_expression(Expression left, std::string sign, Expression right);

}  // namespace kernhone
