#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/range.hpp"

namespace kernhone {

// Those in directives too.
std::set<std::string> names_used_in(std::string_view code);
std::set<std::string> macros_defined_in(std::string_view code);
bool same_tokens(std::string_view one, std::string_view other);

// `name`, with underscores after it until it is not taken.
std::string fresh_name(std::string name, const std::set<std::string>& taken);

bool is_header(std::string_view file);
// Whether it is named as C, C++ or a kernel's code is, headers included.
bool is_source(std::string_view file);

// The parts of a function's declaration or definition, as written.
struct Head {
  // All before the name and its qualifiers, and the `template <...>` with which that starts, or "".
  std::string before;
  std::string template_header;
  std::vector<std::string> qualifiers;
  // Between the parentheses.
  std::string parameters;
};

std::optional<Head> head_of(std::string_view declaration, std::string_view name);

// The declaration with `static`, `inline` or `extern "C"` put where it may stand.
std::string with_specifier(std::string_view declaration, std::string_view specifier);

// The code with each of its functions made `inline`, and each kernel `static`, unless it is so already.
std::string fit_for_header(std::string_view code);

// Without blanks at the ends of lines, and with no two empty lines in a row.
std::string tidy(std::string_view code);

// A project's file, in which new text takes the line ends that it has.
class SourceFile {
 public:
  explicit SourceFile(std::string bytes) : bytes_(std::move(bytes)) {}

  const std::string& bytes() const { return bytes_; }
  Edit replace(TextRange range, std::string_view text) const;
  // Lines of their own after `offset`, and after a semicolon or comment that ends its line.
  Edit insert_after(std::size_t offset, std::string_view lines) const;
  // Lines of their own before `offset`, and before the comment that stands right above it.
  Edit insert_before(std::size_t offset, std::string_view lines) const;
  // Puts the #include ahead of the project's own macros, unless the file has it before `offset`.
  // `condition` is for an #if around it, or "".
  std::optional<Edit> include(const std::string& header, std::size_t offset, std::string condition) const;
  // The comment lines right above `offset`, or "".
  std::string comment_above(std::size_t offset) const;
  bool is_inside_function(std::size_t offset) const;

 private:
  std::size_t first_byte() const;
  std::size_t start_of_comment(std::size_t offset) const;

  std::string bytes_;
};

}  // namespace kernhone
