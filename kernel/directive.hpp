#pragma once

#include <span>
#include <string>
#include <string_view>

#include "kernel/expression.hpp"
#include "kernel/tokens.hpp"

namespace kernhone {

// On one line, without comments or a last semicolon.
std::string spell(std::span<const Token> tokens);

// What follows the keyword of a `#pragma kernhone`, and how it should have been written. Its calls throw
// InputError.
class Directive {
 public:
  Directive(std::string_view text, std::string_view form);

  // What stands before `sign`, which is taken too.
  std::string take_until(std::string_view sign);
  // All that is left, which must end in `closing`.
  std::string take_rest(std::string_view closing = "") const;
  std::string identifier(const std::string& text) const;
  Expression expression(const std::string& text) const;
  [[noreturn]] void fail(const std::string& what) const;

 private:
  std::string_view text_;
  std::string_view form_;
};

}  // namespace kernhone
