#include "kernel/variant.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "kernel/directive.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

void read_tune(Directive line, Variant& variant) {
  Tunable tunable{line.identifier(line.take_until("="))};
  if (std::ranges::count(variant.tunables, tunable.name, &Tunable::name) > 0) {
    line.fail(fmt::format("`{}` is tuned twice", tunable.name));
  }
  if (variant.tunables.size() == most_tunables) {
    line.fail(fmt::format("a variant has {} tunables at most", most_tunables));
  }
  const std::vector<std::string> values = split_arguments(line.take_rest());
  if (values.empty() || values.size() > 256) {
    line.fail("a tunable has from 1 to 256 values");
  }
  for (const std::string& text : values) {
    try {
      const std::int64_t value = evaluate(line.expression(text), [](auto&) { return std::nullopt; }).number;
      if (std::ranges::count(tunable.values, value) == 0) {
        tunable.values.push_back(value);
      }
    } catch (const ExpressionError&) {
      line.fail(fmt::format("`{}` is not a plain integer", text));
    }
  }
  variant.tunables.push_back(std::move(tunable));
}

void read_require(Directive line, Variant& variant) {
  variant.requirements.push_back(line.expression(line.take_rest()));
}

void read_when(Directive line, Variant& variant) {
  variant.guards.push_back(line.expression(line.take_rest()));
}

void read_scratch(Directive line, Variant& variant) {
  const std::string head = line.take_until("[");
  const std::size_t name = head.find_last_of(" *>") + 1;
  if (name == 0 || head.find_first_of(";{}()=\"'") != head.npos) {
    line.fail(fmt::format("`{}` is not a type and a name", head));
  }
  variant.scratch.push_back({std::string(trim(head.substr(0, name))), line.identifier(head.substr(name)),
                             line.expression(line.take_rest("]"))});
}

std::array<Expression, 3> read_extent(const Directive& line, const std::string& text) {
  std::vector<std::string> axes = {text};
  if (text == "grid" || text == "block") {
    axes = {text + ".x", text + ".y", text + ".z"};
  } else if (const auto tokens = tokenize(text); tokens.size() > 3 && tokens[0].text == "dim3") {
    axes = split_arguments(TextRange{tokens[1].range.end, tokens.back().range.begin}.in(text));
  }
  if (axes.size() > 3) {
    line.fail("a dim3 has three axes at most");
  }
  axes.resize(3, "1");
  return {line.expression(axes[0]), line.expression(axes[1]), line.expression(axes[2])};
}

void read_launch(Directive line, Variant& variant) {
  PlannedLaunch launch;
  const std::string callee = line.take_until("<<<");
  const std::size_t angle = callee.find('<');
  launch.kernel = line.identifier(std::string(trim(callee.substr(0, angle))));
  if (angle != callee.npos) {
    if (!callee.ends_with('>') || callee.find_first_of(";{}\"'") != callee.npos) {
      line.fail(fmt::format("`{}` is not a kernel with template arguments", callee));
    }
    launch.template_arguments = trim(callee.substr(angle + 1, callee.size() - angle - 2));
  }
  std::vector<std::string> configuration = split_arguments(line.take_until(">>>"));
  if (configuration.size() < 2 || configuration.size() > 3) {
    line.fail("a launch has a grid, a block and perhaps a size of shared memory, but no stream");
  }
  configuration.resize(3, "0");
  launch.grid = read_extent(line, configuration[0]);
  launch.block = read_extent(line, configuration[1]);
  launch.shared = line.expression(configuration[2]);
  if (!line.take_until("(").empty()) {
    line.fail("the arguments must follow `>>>`");
  }
  for (const std::string& argument : split_arguments(line.take_rest(")"))) {
    launch.arguments.push_back(line.expression(argument));
  }
  variant.plan.push_back(std::move(launch));
}

struct Keyword {
  std::string_view word;
  std::string_view form;
  void (*read)(Directive, Variant&);
};

constexpr Keyword keywords[] = {
    {"tune", "tune NAME = 4, 2, 8", read_tune},
    {"require", "require EXPRESSION", read_require},
    {"when", "when EXPRESSION", read_when},
    {"scratch", "scratch TYPE NAME[COUNT]", read_scratch},
    {"launch", "launch KERNEL<<<GRID, BLOCK, SHARED>>>(ARGUMENTS)", read_launch},
};

// Returns whether the directive is one that Variant::code leaves out.
bool read_directive(std::string_view text, Variant& variant) {
  const std::vector<Token> tokens = tokenize(text.substr(1));
  const std::span<const Token> words = tokens;
  if (!words.empty() && words[0].text == "include") {
    const std::string header = spell(words.subspan(1));
    if (!header.starts_with('<') && !header.starts_with('"')) {
      throw InputError("an #include must name its header\n  write it as `#include <cuda_fp16.h>`");
    }
    variant.includes.push_back(header);
    return true;
  }
  if (words.size() < 2 || words[0].text != "pragma" || words[1].text != "kernhone") {
    return false;
  }
  const std::string_view word = words.size() > 2 ? words[2].text : "";
  const auto* keyword = std::ranges::find(keywords, word, &Keyword::word);
  if (keyword == std::end(keywords)) {
    throw InputError(fmt::format(
        "`#pragma kernhone {}` is not known\n  use tune, require, when, scratch or launch", word));
  }
  keyword->read(Directive(spell(words.subspan(3)), keyword->form), variant);
  return true;
}

}  // namespace

bool Variant::defines(std::string_view function) const {
  return std::ranges::count(declarations, function, &Declaration::function) > 0;
}

Variant parse_variant(std::string_view text, std::string_view name) {
  if (text.size() > variant_size_limit) {
    throw InputError(fmt::format("{}: a variant may be {} at most\n  keep it to one kernel and its helpers",
                                 name, size_text(variant_size_limit)));
  }
  Variant variant{.text = clean_text(text)};
  std::vector<Edit> emptied;
  for (const Token& token : tokenize(variant.text)) {
    try {
      if (token.kind == Token::Kind::directive && read_directive(token.text, variant)) {
        emptied.push_back({token.range, std::string(std::ranges::count(token.text, '\n'), '\n')});
      }
    } catch (const InputError& error) {
      throw InputError(
          fmt::format("{}:{}: {}", name, line_at(variant.text, token.range.begin), error.what()));
    }
  }
  variant.code = apply_edits(variant.text, std::move(emptied));
  variant.declarations = declarations_in(variant.code, name);
  if (variant.plan.empty() && (!variant.guards.empty() || !variant.scratch.empty())) {
    throw InputError(
        fmt::format("{}:1: `when` and `scratch` need a launch plan\n"
                    "  give the kernel a new name, and add `#pragma kernhone launch`",
                    name));
  }
  if (variant.plan.empty() && variant.declarations.empty()) {
    throw InputError(
        fmt::format("{}:1: there is no code and no launch plan\n"
                    "  define the kernel again, or add `#pragma kernhone launch`",
                    name));
  }
  return variant;
}

Config default_config(const Variant& variant) {
  Config config;
  for (const Tunable& tunable : variant.tunables) {
    config[tunable.name] = tunable.values.at(0);
  }
  return config;
}

std::string with_defaults(const Variant& variant, const Config& config) {
  std::vector<Edit> edits;
  for (const Token& token : tokenize(variant.text)) {
    if (Variant line;
        token.kind == Token::Kind::directive && read_directive(token.text, line) && !line.tunables.empty()) {
      auto& [name, values] = line.tunables[0];
      std::ranges::stable_partition(values,
                                    [first = config.at(name)](std::int64_t value) { return value == first; });
      edits.push_back(
          {token.range, fmt::format("#pragma kernhone tune {} = {}", name, fmt::join(values, ", "))});
    }
  }
  return apply_edits(variant.text, std::move(edits));
}

std::string config_text(const Config& config) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : config) {
    parts.push_back(fmt::format("{}={}", name, value));
  }
  return join(parts, ", ");
}

std::string_view origin_name(Origin origin) {
  constexpr std::array names = {"rewrite", "pattern", "model"};
  return names.at(static_cast<std::size_t>(origin));
}

}  // namespace kernhone
