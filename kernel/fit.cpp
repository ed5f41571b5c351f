#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <limits>

#include "kernel/call_operator.hpp"
#include "kernel/opencl_plan.hpp"
#include "kernel/program.hpp"
#include "kernel/tokens.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// With no class in front of it, `operator()` is that of the kernel's own functor.
int replaced_operator(const Kernel& kernel, const OperatorText& text) {
  const std::string& functor = text.qualifier.empty() ? kernel.functor : text.qualifier;
  const auto found = std::ranges::find_if(kernel.functions, [&](const Function& function) {
    return function.call && function.call->functor == functor;
  });
  return found == kernel.functions.end() ? -1 : static_cast<int>(found - kernel.functions.begin());
}

int replaced_function(const Kernel& kernel, const Variant& variant, const Declaration& declaration) {
  if (const auto text = call_operator_in(declaration.range.in(variant.code))) {
    return replaced_operator(kernel, *text);
  }
  int found = -1;
  for (std::size_t i = 0; i < kernel.functions.size(); ++i) {
    const Function& function = kernel.functions[i];
    if (declaration.function.empty() || function.name != declaration.function) {
      continue;
    }
    const auto own = declarations_in(function.extracted.in(kernel.source), "kernel.cu");
    if (own.size() != 1 || own[0].function.empty() || own[0].parameter_count == declaration.parameter_count) {
      if (found >= 0) {
        throw InputError(
            fmt::format("variant.cu: `{}` is overloaded, so it is not clear which one is replaced\n"
                        "  give the new function another name, and call that",
                        function.name));
      }
      found = static_cast<int>(i);
    }
  }
  return found;
}

std::vector<std::string> known_names(const Kernel& kernel, const Variant& variant) {
  std::vector<std::string> names = {"grid.x", "grid.y", "grid.z", "block.x", "block.y", "block.z", "shared"};
  for (const auto& table :
       {DeviceInfo{}.names(), default_config(variant), kernel.instances.at(0).constants}) {
    for (const auto& [name, value] : table) {
      names.push_back(name);
    }
  }
  const Instance& instance = kernel.instances.at(0);
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    names.push_back(kernel.parameters[i].name);
    for (const Leaf& leaf : leaves_of(instance.types, instance.slots.at(i).type)) {
      names.push_back(kernel.parameters[i].name + leaf.path);
    }
  }
  return names;
}

void check_names(const Expression& expression, const std::vector<std::string>& known) {
  for (const std::string& name : names_in(expression)) {
    if (std::ranges::count(known, name) == 0) {
      throw InputError(fmt::format(
          "variant.cu: `{}` in `{}` is not a parameter, a tunable or an integer constant of the kernel's "
          "source\n"
          "  the closest is `{}`; a constant of the variant's own must be a `tune` line with one value",
          name, print(expression), closest(name, known)));
    }
  }
}

void check_directives(const Kernel& kernel, const Variant& variant) {
  std::vector<std::string> known = known_names(kernel, variant);
  std::vector<Expression> expressions = variant.requirements;
  expressions.insert(expressions.end(), variant.guards.begin(), variant.guards.end());
  for (const Scratch& scratch : variant.scratch) {
    expressions.push_back(scratch.count);
  }
  std::ranges::for_each(expressions, [&](const Expression& expression) { check_names(expression, known); });
  for (const Scratch& scratch : variant.scratch) {
    if (std::ranges::count(known, scratch.name) > 0) {
      throw InputError(
          fmt::format("variant.cu: the name `{}` is taken\n  rename the scratch buffer", scratch.name));
    }
    known.push_back(scratch.name);
  }
  for (const PlannedLaunch& launch : variant.plan) {
    expressions = launch.arguments;
    expressions.insert(expressions.end(), launch.grid.begin(), launch.grid.end());
    expressions.insert(expressions.end(), launch.block.begin(), launch.block.end());
    expressions.push_back(launch.shared);
    std::ranges::for_each(expressions, [&](const Expression& expression) { check_names(expression, known); });
    if (launch.kernel != kernel.name && !variant.defines(launch.kernel)) {
      throw InputError(
          fmt::format("variant.cu: the plan launches `{}`, which the variant does not define\n"
                      "  define it at the top level, outside any namespace",
                      launch.kernel));
    }
  }
}

void check_tunables(const Kernel& kernel, const Variant& variant) {
  const std::vector<Token> tokens = tokenize(variant.code);
  for (const Tunable& tunable : variant.tunables) {
    if (std::ranges::count(kernel.parameters, tunable.name, &Parameter::name) > 0) {
      throw InputError(
          fmt::format("variant.cu: the tunable `{}` hides a parameter\n  rename it", tunable.name));
    }
    for (const Token& token : tokens) {
      const auto words =
          token.kind == Token::Kind::directive ? tokenize(token.text.substr(1)) : std::vector<Token>();
      if (words.size() > 1 && (words[0].text.starts_with("if") || words[0].text == "elif") &&
          std::ranges::count(words, tunable.name, &Token::text) > 0) {
        throw InputError(
            fmt::format("variant.cu:{}: the preprocessor cannot see the tunable `{}`\n  use `if constexpr`",
                        line_at(variant.code, token.range.begin), tunable.name));
      }
    }
  }
}

// The generic kernel and its launch serve other functors too, which the workloads do not cover.
void check_functor_fit(const Kernel& kernel, const Variant& variant) {
  std::vector<int> replaced;
  for (const Declaration& declaration : variant.declarations) {
    replaced.push_back(replaced_function(kernel, variant, declaration));
  }
  std::string fault;
  if (!variant.plan.empty()) {
    fault =
        fmt::format("a launch plan cannot be used, as the launch of `{}` serves any functor", kernel.name);
  } else if (std::ranges::count(replaced, 0) > 0) {
    fault = fmt::format("`{}` cannot be changed, as it serves any functor", kernel.name);
  } else if (std::ranges::all_of(replaced, [](int index) { return index < 0; })) {
    fault = "it defines neither the functor's `operator()` nor one of its helpers again";
  }
  if (!fault.empty()) {
    throw InputError(
        fmt::format("variant.cu: {}\n  define `{}::operator()` again, outside its struct, with no `#pragma "
                    "kernhone launch`",
                    fault, kernel.functor));
  }
}

// The id tells apart kernels of one name.
std::string stem_of(const Kernel& kernel) {
  std::string stem;
  for (const char c : kernel.id.empty() ? kernel.name : kernel.id) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      stem += c;
    } else if (!stem.empty() && !stem.ends_with('_')) {
      stem += '_';
    }
  }
  return stem.ends_with('_') ? stem : stem + '_';
}

Placement::Piece renamed_piece(const Variant& variant, TextRange range, const Placement& placement) {
  const std::string_view text = range.in(variant.code);
  const std::size_t begin = range.begin + std::min(text.find_first_not_of(" \t\n;"), text.size());
  return {rename_identifiers(trim(TextRange{begin, range.end}.in(variant.code)), placement.names),
          line_at(variant.code, begin)};
}

// OpenCL C has no namespaces, so a plan's functions take the name of its space.
std::map<std::string, std::string> function_names(const Variant& variant, const std::string& space) {
  std::map<std::string, std::string> names;
  for (const Declaration& declaration : variant.declarations) {
    if (const std::string& name = declaration.function; !name.empty() && !variant.plan.empty()) {
      names[name] = name == variant.plan[0].kernel ? space : space + "_" + name;
    }
  }
  return names;
}

// Not every OpenCL compiler takes a name there.
std::string with_unroll_counts(std::string code, const Placement& placement, const Config& config) {
  for (const auto& [name, value] : config) {
    code = replace_all(code, fmt::format("#pragma unroll {}\n", placement.names.at(name)),
                       fmt::format("#pragma unroll {}\n", value));
  }
  return code;
}

}  // namespace

void check_fit(const Kernel& kernel, const Variant& variant) {
  if (!kernel.functor.empty()) {
    check_functor_fit(kernel, variant);
  }
  check_directives(kernel, variant);
  check_tunables(kernel, variant);
  if (kernel.flags.language == Language::opencl) {
    check_opencl_plan(kernel, variant);
  }
  const auto replaces = [&](const Declaration& declaration) {
    return replaced_function(kernel, variant, declaration) >= 0;
  };
  if (variant.plan.empty() && std::ranges::none_of(variant.declarations, replaces)) {
    throw InputError(fmt::format(
        "variant.cu: with no launch plan, a variant must define `{}` or one of its helpers again\n"
        "  keep the name and the parameters, outside any namespace, or add `#pragma kernhone launch`",
        kernel.name));
  }
  place(kernel, variant, default_config(variant));
}

bool is_admissible(const Instance& instance, const Variant& variant, const Config& config,
                   const DeviceInfo& device) {
  Config names = config;
  names.merge(device.names());
  names.insert(instance.constants.begin(), instance.constants.end());
  const auto is_known = [&](const std::string& name) { return names.contains(name); };
  const auto holds = [&](const Expression& requirement) {
    try {
      return !std::ranges::all_of(names_in(requirement), is_known) ||
             evaluate(requirement, [&](const std::string& name) { return Value{names.at(name)}; }).number !=
                 0;
    } catch (const ExpressionError&) {
      return false;
    }
  };
  return std::ranges::all_of(variant.requirements, holds);
}

Placement place(const Kernel& kernel, const Variant& variant, const Config& config) {
  std::string stem = stem_of(kernel);
  Placement placement{.space = stem + "tuned"};
  const bool is_opencl = kernel.flags.language == Language::opencl;
  if (is_opencl) {
    placement.names = function_names(variant, placement.space);
  }
  const auto piece_of = [&](TextRange range) {
    Placement::Piece piece = renamed_piece(variant, range, placement);
    piece.text = is_opencl ? with_unroll_counts(piece.text, placement, config) : piece.text;
    return piece;
  };
  std::ranges::transform(stem, stem.begin(), [](unsigned char c) { return std::toupper(c); });
  for (const Tunable& tunable : variant.tunables) {
    const std::int64_t value = config.at(tunable.name);
    const bool small = value >= std::numeric_limits<int>::min() && value <= std::numeric_limits<int>::max();
    placement.names[tunable.name] = stem + tunable.name;
    placement.constants += is_opencl ? fmt::format("enum {{ {}{} = {} }};\n", stem, tunable.name, value)
                                     : fmt::format("constexpr {} {}{} = {};\n", small ? "int" : "long long",
                                                   stem, tunable.name, value);
  }
  if (!variant.plan.empty()) {
    placement.pieces.push_back(piece_of({0, variant.code.size()}));
    return placement;
  }
  std::size_t done = 0;
  for (const Declaration& declaration : variant.declarations) {
    Placement::Piece piece = piece_of({done, declaration.range.end});
    piece.replaces = replaced_function(kernel, variant, declaration);
    if (piece.replaces >= 0 && kernel.functions[piece.replaces].call) {
      const Function& function = kernel.functions[piece.replaces];
      const std::string text = with_new_body(kernel, function, piece.text);
      // So that the body's lines keep their numbers.
      const auto body_line = [](const std::string& of) {
        return line_at(of, call_operator_in(of).value_or(OperatorText()).body.begin);
      };
      piece.line = std::max(1, piece.line + body_line(piece.text) - body_line(text));
      piece.text = text;
    }
    if (piece.replaces >= 0 &&
        std::ranges::count(placement.pieces, piece.replaces, &Placement::Piece::replaces) > 0) {
      throw InputError(fmt::format("variant.cu:{}: `{}` is defined twice\n  keep one definition", piece.line,
                                   declaration.function));
    }
    placement.pieces.push_back(std::move(piece));
    done = declaration.range.end;
  }
  return placement;
}

}  // namespace kernhone
