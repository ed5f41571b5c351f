#include "repair/fixes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "kernel/tokens.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

struct Case {
  const Kernel& kernel;
  const Trial& trial;
  const Variant& variant;

  std::string_view text_of(const Declaration& declaration) const {
    return TextRange{in_text(declaration.range.begin), in_text(declaration.range.end)}.in(variant.text);
  }

  Edit replace(const Declaration& declaration, std::string text) const {
    return {{in_text(declaration.range.begin), in_text(declaration.range.end)}, std::move(text)};
  }

  // Variant::code has the same lines as the text, though some are emptied.
  std::size_t in_text(std::size_t offset) const {
    const std::string_view before = std::string_view(variant.code).substr(0, offset);
    std::size_t start = 0;
    for (auto lines = std::ranges::count(before, '\n'); lines > 0; --lines) {
      start = variant.text.find('\n', start) + 1;
    }
    return start + offset - (before.rfind('\n') + 1);
  }
};

// A directive's words stand for it, after its `#`.
std::vector<std::string_view> words_of(std::string_view code) {
  std::vector<std::string_view> words;
  for (const Token& token : tokenize(code)) {
    if (token.kind == Token::Kind::directive) {
      words.emplace_back("#");
      std::ranges::transform(tokenize(token.text.substr(1)), std::back_inserter(words), &Token::text);
      words.emplace_back("\n");
    } else {
      words.push_back(token.text);
    }
  }
  return words;
}

// nvcc does not name a namespace that it does not know, but echoes its line.
bool is_unknown(std::string_view log, std::string_view word) {
  return contains(log, fmt::format("\"{}\"", word)) || contains(log, fmt::format("'{}'", word)) ||
         (contains(log, "namespace name") && contains(log, word));
}

std::vector<Edit> add_includes(const Case& given) {
  struct Header {
    std::string name;
    // Names, and the starts of names, which end in `*`.
    std::string_view declares;
  };
  static const Header headers[] = {
      {"<cuda_bf16.h>", "__nv_bfloat16* __float2bfloat16* __bfloat16*"},
      {"<cuda_fp16.h>", "half half2 __half* __float2half* __floats2half2*"},
      {"<cooperative_groups.h>", "cooperative_groups"},
      {"<cuda_pipeline.h>", "__pipeline_*"},
      {"<math_constants.h>", "CUDART_INF* CUDART_NAN* CUDART_PI*"},
      {"<mma.h>", "nvcuda"},
      {"<cfloat>", "FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN DBL_EPSILON"},
      {"<climits>", "INT_MAX INT_MIN UINT_MAX LLONG_MAX LLONG_MIN ULLONG_MAX CHAR_BIT"},
      {"<cstdint>", "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t"},
  };
  std::vector<Edit> edits;
  const std::vector<std::string_view> words = words_of(given.variant.code);
  for (const Header& header : headers) {
    const std::vector<std::string> names = split(header.declares, ' ');
    const auto is_missed = [&](std::string_view word) {
      const auto is_word = [&](std::string_view name) {
        return name.ends_with('*') ? word.starts_with(name.substr(0, name.size() - 1)) : word == name;
      };
      return std::ranges::any_of(names, is_word) && is_unknown(given.trial.detail, word);
    };
    if (given.trial.outcome == Outcome::compile_error && std::ranges::any_of(words, is_missed) &&
        std::ranges::count(given.variant.includes, header.name) == 0) {
      edits.push_back({{}, "#include " + header.name + "\n"});
    }
  }
  return edits;
}

std::set<std::string> names_in_directives(const Variant& variant) {
  std::set<std::string> names;
  for (const Token& token : tokenize(variant.text)) {
    const std::vector<std::string_view> words = words_of(token.text);
    if (token.kind == Token::Kind::directive && words.size() > 3 && words[2] == "kernhone") {
      names.insert(words.begin() + 4, words.end());
    }
  }
  return names;
}

struct Constant {
  std::string name;
  std::string value;
};

// From `#define NAME VALUE` or `constexpr int NAME = VALUE;`.
std::optional<Constant> constant_in(std::string_view declaration) {
  const std::vector<std::string_view> words = words_of(declaration);
  const auto sign = std::ranges::find(words, "=");
  const bool macro = words.size() > 4 && words[1] == "define";
  const bool variable = sign != words.end() && sign - words.begin() > 2 && words.back() == ";" &&
                        (words[0].starts_with("const") || words[1].starts_with("const"));
  if (!macro && !variable) {
    return std::nullopt;
  }
  const auto first = macro ? words.begin() + 3 : sign + 1;
  return Constant{std::string(macro ? words[2] : sign[-1]),
                  first >= words.end() - 1 ? "" : std::string(first->begin(), words.end()[-2].end())};
}

bool is_plain_integer(const std::string& text) {
  try {
    return names_in(parse_expression(text)).empty();
  } catch (const ExpressionError&) {
    return false;
  }
}

// A tunable is declared for the variant, and a directive can see no other constant of the variant's.
std::vector<Edit> fix_constants(const Case& given) {
  const std::set<std::string> named = names_in_directives(given.variant);
  const std::vector<Declaration>& declarations = given.variant.declarations;
  std::vector<Edit> edits;
  for (std::size_t i = 0; i < declarations.size(); ++i) {
    const auto constant = constant_in(given.text_of(declarations[i]));
    if (!constant || !declarations[i].function.empty()) {
      continue;
    }
    const bool tuned = std::ranges::count(given.variant.tunables, constant->name, &Tunable::name) > 0;
    if (!tuned && !(named.contains(constant->name) && is_plain_integer(constant->value))) {
      continue;
    }
    edits.push_back(given.replace(
        declarations[i],
        tuned ? "" : fmt::format("#pragma kernhone tune {} = {}", constant->name, constant->value)));
    if (i > 0 && i + 1 < declarations.size() &&
        trim(given.text_of(declarations[i - 1])) == "#ifndef " + constant->name &&
        given.text_of(declarations[i + 1]).starts_with("#endif")) {
      edits.push_back(given.replace(declarations[i - 1], ""));
      edits.push_back(given.replace(declarations[i + 1], ""));
    }
  }
  return edits;
}

std::vector<Edit> add_sync(const Case& given) {
  constexpr std::string_view retired[] = {"__shfl",   "__shfl_up", "__shfl_down", "__shfl_xor",
                                          "__ballot", "__any",     "__all"};
  const std::vector<Token> tokens = tokenize(given.variant.text);
  std::vector<Edit> edits;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (std::ranges::count(retired, tokens[i].text) > 0 && tokens[i + 1].text == "(") {
      edits.push_back({{tokens[i].range.end, tokens[i + 1].range.end}, "_sync(0xffffffffu, "});
    }
  }
  return edits;
}

std::vector<Edit> remove_copies(const Case& given) {
  const std::vector<std::string_view> original = words_of(given.kernel.source);
  std::vector<Edit> edits;
  for (const Declaration& declaration : given.variant.declarations) {
    const std::vector<std::string_view> words = words_of(given.text_of(declaration));
    // A conditional has a partner, which need not be a copy.
    const bool alone = words[0] != "#" || words[1] == "define";
    if (alone && !std::ranges::search(original, words).empty()) {
      edits.push_back(given.replace(declaration, ""));
    }
  }
  // With nothing left, the first failure says more than the next would.
  return edits.size() == given.variant.declarations.size() && given.variant.plan.empty() ? std::vector<Edit>()
                                                                                         : edits;
}

// With no plan, a launcher is all that says how the kernel was meant to be launched.
std::vector<Edit> remove_host_code(const Case& given) {
  std::vector<Edit> edits;
  for (const Declaration& declaration : given.variant.declarations) {
    const std::string_view text = given.text_of(declaration);
    const std::string_view head = text.substr(0, text.find('{'));
    const bool launcher = !declaration.function.empty() && contains(text, "<<<") &&
                          !contains(head, "__global__") && !contains(head, "__device__");
    if (declaration.function == "main" || (launcher && !given.variant.plan.empty())) {
      edits.push_back(given.replace(declaration, ""));
    }
  }
  return edits;
}

}  // namespace

std::optional<std::string> mechanical_fix(const Kernel& kernel, std::string_view variant,
                                          const Trial& trial) {
  if (trial.outcome != Outcome::malformed && trial.outcome != Outcome::broken_rule &&
      trial.outcome != Outcome::compile_error) {
    return std::nullopt;
  }
  const std::string given = clean_text(variant);
  std::string text = given;
  try {
    for (const auto fix : {remove_host_code, remove_copies, fix_constants, add_sync, add_includes}) {
      const Variant parsed = parse_variant(text);
      text = apply_edits(parsed.text, fix({kernel, trial, parsed}));
    }
  } catch (const InputError&) {
    return std::nullopt;
  }
  return text == given ? std::nullopt : std::optional(std::string(trim(text)) + "\n");
}

}  // namespace kernhone
