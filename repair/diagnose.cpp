#include "repair/diagnose.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <set>

#include "kernel/program.hpp"
#include "kernel/tokens.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::size_t most_messages = 10;
constexpr std::size_t most_lines = 30;
constexpr std::size_t longest_line = 400;

struct Advice {
  Outcome outcome;
  std::string_view headline;
  std::string_view checks;
};

constexpr Advice advice[] = {
    {Outcome::malformed, "The reply is not a valid variant.",
     "Put the whole variant in the last fenced code block. Either keep the kernel's name and parameters and "
     "write no `launch`, `when` or `scratch` line, or give the new kernels new names and launch them with "
     "`#pragma kernhone launch`. Each directive is one line."},
    {Outcome::broken_rule, "The variant breaks a rule.",
     "Write device code only, with toolkit headers only and no new mutable globals. Use no narrower "
     "floating-point type or approximate intrinsic than the original does. A `when` may not pin a size."},
    {Outcome::compile_error, "The variant does not compile.",
     "The kernel's source is already in scope: use its types, macros and helpers, and do not define them "
     "again. Its macros also expand in your code. Tunables are `constexpr` integers that are declared for "
     "you."},
    {Outcome::bad_launch, "The device refused the launch.",
     "A block has at most 1,024 threads, within any `__launch_bounds__` and the registers that there are; "
     "grid.y and grid.z are at most 65,535; shared memory is at most `device.shared`. Rule out "
     "configurations "
     "with `require`, and sizes with `when`."},
    {Outcome::fault, "The variant faulted.",
     "Check every index at the edges, where a size is no multiple of the tile; the alignment of vector "
     "loads, "
     "which needs `when aligned(p, 16)` and a row length that keeps it; the sizes of shared and scratch "
     "memory; and 32-bit overflow in indices."},
    {Outcome::hang, "The variant did not end.",
     "Check that every thread of a block reaches each `__syncthreads()`, that each mask names exactly the "
     "lanes that arrive, that every loop advances, and that no block waits for another."},
    {Outcome::wrong_result, "The variant's result differs from the original's.",
     "The original is the reference, even where it looks mistaken. Check that you keep what it does with an "
     "output's old value; that you write exactly the elements that it writes, which its own grid may limit; "
     "sizes that are small, odd or unequal; transposed operands; and a barrier before shared memory is read, "
     "and again before it is reused."},
    {Outcome::unclean, "The variant has a race, an uninitialised read or an access out of bounds.",
     "Shared and scratch memory start uninitialised. Threads need `__syncthreads()` or `__syncwarp()` "
     "between "
     "a write and another's read, even in one warp, and blocks can meet only through atomics or a second "
     "launch. Guard loads as well as stores, and never store an unchanged value back."},
    {Outcome::never_ran, "The variant never ran: a `when` guard was false on every launch.",
     "Compare each guard with the launches shown. Arguments may be the same buffer, and the counts in "
     "`disjoint` are of elements. Handle a remainder in the kernel rather than guarding against it."},
    {Outcome::unsupported, "This device cannot run the variant.",
     "Write it in plain CUDA C++, without inline PTX, tensor cores or libraries."},
};

// nvcc and NVRTC write "FILE(7)", and Clang and kernhone "FILE:7".
std::set<int> lines_named(std::string_view text, std::string_view file) {
  std::set<int> lines;
  for (std::size_t at = text.find(file); at != std::string_view::npos; at = text.find(file, at + 1)) {
    const std::string_view rest = text.substr(at + file.size());
    int line = 0;
    if ((rest.starts_with(':') || rest.starts_with('(')) &&
        std::from_chars(rest.data() + 1, rest.data() + rest.size(), line).ec == std::errc{}) {
      lines.insert(line);
    }
  }
  return lines;
}

// The errors and what explains them, without warnings, echoed source or repeats.
std::string errors_in(std::string_view log) {
  std::vector<std::string> kept;
  int explanations = 0;
  for (const std::string& line : lines_of(log)) {
    const bool error = contains(line, "error:") || contains(line, "error #") || contains(line, "error   :");
    const bool explains =
        contains(line, "note:") || contains(line, "argument types are") || contains(line, "instantiation of");
    explanations = error ? 2 : contains(line, "warning") ? 0 : explanations;
    if ((error || (explains && explanations-- > 0)) && std::ranges::count(kept, trim(line)) == 0) {
      kept.emplace_back(trim(line));
    }
  }
  return kept.empty() ? std::string(log) : first_lines(join(kept, "\n"), most_messages);
}

// In the variant's own words: the compiler saw each tunable under its name in the project.
std::string messages_of(const Kernel& kernel, std::string_view variant, const Trial& trial) {
  const std::string detail = clean_text(trial.detail);
  std::string text;
  for (const std::string& line : lines_of(
           first_lines(trial.outcome == Outcome::compile_error ? errors_in(detail) : detail, most_lines))) {
    text += line.substr(0, longest_line) + "\n";
  }
  try {
    const Variant parsed = parse_variant(variant);
    const Placement placement = place(kernel, parsed, default_config(parsed));
    for (const auto& [name, in_project] : placement.names) {
      text = replace_all(text, in_project, name);
    }
    return replace_all(text, placement.space + "::", "");
  } catch (const InputError&) {
    return text;
  }
}

std::string quotation(std::string_view title, std::string_view text, const std::set<int>& numbers) {
  const std::vector<std::string> lines = lines_of(clean_text(text));
  std::string quoted;
  for (const int number : numbers) {
    if (number >= 1 && static_cast<std::size_t>(number) <= lines.size()) {
      quoted += fmt::format("{:4} | {}\n", number,
                            lines[static_cast<std::size_t>(number) - 1].substr(0, longest_line));
    }
  }
  return quoted.empty() ? "" : fmt::format("{}\n\n{}\n\n", title, fenced(quoted));
}

// The directives that a failure with no line of its own must come from.
std::set<int> directive_lines(std::string_view variant, const Trial& trial) {
  const bool in_plan = trial.outcome == Outcome::bad_launch || contains(trial.detail, "launch-plan");
  const std::string_view word = trial.outcome == Outcome::never_ran ? "when" : in_plan ? "launch" : "";
  const std::string text = clean_text(variant);
  std::set<int> lines;
  for (const Token& token : tokenize(text)) {
    const auto words =
        token.kind == Token::Kind::directive ? tokenize(token.text.substr(1)) : std::vector<Token>();
    if (words.size() > 2 && words[1].text == "kernhone" && words[2].text == word) {
      lines.insert(line_at(text, token.range.begin));
    }
  }
  return lines;
}

// Without numbers, so that a fault that has only moved is still the same one.
std::string gist_of(const Trial& trial) {
  const std::string gist =
      first_lines(trial.outcome == Outcome::compile_error ? errors_in(trial.detail) : trial.detail, 1);
  std::string words;
  for (const std::string& word : split(gist, ' ')) {
    if (std::ranges::none_of(word, [](unsigned char c) { return std::isdigit(c) != 0; }) ||
        word.starts_with('"') || word.starts_with('\'') || word.starts_with('`')) {
      words += word + " ";
    }
  }
  return words;
}

}  // namespace

std::string fenced(std::string_view text, std::string_view language) {
  std::string fence = "```";
  while (contains(text, fence)) {
    fence += '`';
  }
  return fmt::format("{0}{1}\n{2}{3}{0}", fence, language, text, text.ends_with('\n') ? "" : "\n");
}

std::string diagnose(const Kernel& kernel, std::string_view variant, const Trial& trial) {
  const auto* found = std::ranges::find(advice, trial.outcome, &Advice::outcome);
  if (found == std::end(advice)) {
    return "";
  }
  const std::string messages = messages_of(kernel, variant, trial);
  std::set<int> lines = lines_named(messages, "variant.cu");
  lines.merge(directive_lines(variant, trial));
  return fmt::format(
      "{}{}\n\n{}{}{}{}{}\n", found->headline,
      trial.config.empty() ? "" : " The configuration was " + config_text(trial.config) + ".",
      trim(messages).empty() ? "" : fenced(messages) + "\n\n", quotation("In the variant:", variant, lines),
      quotation("In the kernel's source:", kernel.source, lines_named(messages, "kernel.cu")),
      contains(messages, "launch-plan") ? "A `launch` line's arguments must fit its kernel's parameters, and "
                                          "a template needs all its arguments. "
                                        : "",
      found->checks);
}

bool repeats_failure(const Trial& trial, std::span<const Trial> earlier) {
  return !trial.passed() && std::ranges::any_of(earlier, [&](const Trial& other) {
    return other.outcome == trial.outcome && gist_of(other) == gist_of(trial);
  });
}

}  // namespace kernhone
