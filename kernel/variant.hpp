#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/declarations.hpp"
#include "kernel/expression.hpp"

namespace kernhone {

inline constexpr std::size_t variant_size_limit = std::size_t{1} << 20;
inline constexpr std::size_t most_tunables = 64;

struct Tunable {
  std::string name;
  // The first is the default.
  std::vector<std::int64_t> values;
};

// A value for each tunable.
using Config = std::map<std::string, std::int64_t>;

struct Scratch {
  std::string type;
  std::string name;
  Expression count;
};

struct PlannedLaunch {
  // "row_dot_warp", and the text between its angle brackets, or "".
  std::string kernel;
  std::string template_arguments;
  // The name `grid` or `block` alone has become its three fields; axes that are left out are 1.
  std::array<Expression, 3> grid;
  std::array<Expression, 3> block;
  Expression shared;
  std::vector<Expression> arguments;
};

struct Variant {
  // As it was given, with LF line ends.
  std::string text;
  // The same with each directive and #include emptied, so that lines keep their numbers.
  std::string code;
  // "<cuda_fp16.h>", with the brackets or quotes.
  std::vector<std::string> includes;
  // Of `code`.
  std::vector<Declaration> declarations;
  std::vector<Tunable> tunables;
  std::vector<Expression> requirements;
  std::vector<Expression> guards;
  std::vector<Scratch> scratch;
  std::vector<PlannedLaunch> plan;

  bool defines(std::string_view function) const;
};

// Throws InputError as "NAME:LINE: what is wrong", with what to write instead.
Variant parse_variant(std::string_view text, std::string_view name = "variant.cu");

Config default_config(const Variant& variant);

// Its text, with each tunable's value in that configuration moved to the front of its line.
std::string with_defaults(const Variant& variant, const Config& config);

// "ROWS=4, UNROLL=8".
std::string config_text(const Config& config);

// Stored by number: add at the end.
enum class Origin { rewrite, pattern, model };

std::string_view origin_name(Origin origin);

// A Variant's text as a proposer hands it over.
struct Proposal {
  Origin origin = Origin::rewrite;
  // What it does, as the end of a commit's subject: "keep the sum in a register".
  std::string strategy;
  std::string text;
  // A rewrite that prints the original's own statements again says so, since their text may differ.
  bool keeps_statements = false;
};

}  // namespace kernhone
