#include "kernel/program.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/tokens.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// The numbers are those of TypeKind. It uses no library, because NVRTC has none.
constexpr const char* plan_prelude = R"(namespace kernhone_types {
template <class T> struct kind { static constexpr unsigned value = __is_enum(T) ? 2 : 0; };
template <class T> struct kind<T*> { static constexpr unsigned value = 6; };
#define KERNHONE_KIND(T, V) template <> struct kind<T> { static constexpr unsigned value = V; };
KERNHONE_KIND(bool, 1) KERNHONE_KIND(char, 2) KERNHONE_KIND(signed char, 2) KERNHONE_KIND(short, 2)
KERNHONE_KIND(int, 2) KERNHONE_KIND(long, 2) KERNHONE_KIND(long long, 2) KERNHONE_KIND(unsigned char, 3)
KERNHONE_KIND(unsigned short, 3) KERNHONE_KIND(unsigned, 3) KERNHONE_KIND(unsigned long, 3)
KERNHONE_KIND(unsigned long long, 3) KERNHONE_KIND(float, 4) KERNHONE_KIND(double, 4)
template <class T> struct fact { static constexpr unsigned value = sizeof(T) * 16 + kind<T>::value; };
template <int I, class... A> struct nth { using type = int; };
template <class T, class... A> struct nth<0, T, A...> { using type = T; };
template <int I, class T, class... A> struct nth<I, T, A...> : nth<I - 1, A...> {};
template <class F> struct signature;
template <class... A> struct signature<void(A...)> {
  template <int I> using parameter = typename nth<I, A...>::type;
  static __device__ void launch_with_arguments(A...) {}
};
template <class F> struct signature<F*> : signature<F> {};
template <class... A> __device__ long long integer(A...) { return 0; }
}
)";

std::string in_scope(const std::vector<std::string>& scope, const std::string& code) {
  std::string text;
  for (const std::string& space : scope) {
    text += "namespace " + space + " { ";
  }
  return text + "\n" + code + "\n" + std::string(scope.size(), '}') + "\n";
}

std::string variant_part(const Placement::Piece& piece) {
  return fmt::format("\n#line {} \"variant.cu\"\n{}\n", piece.line, piece.text);
}

std::string spliced_source(const Kernel& kernel, const Placement& placement) {
  std::vector<Edit> edits;
  std::string additions = "\n" + placement.constants;
  std::size_t first = kernel.source.size();
  for (const Placement::Piece& piece : placement.pieces) {
    if (piece.replaces < 0) {
      additions += variant_part(piece);
      continue;
    }
    const Function& function = kernel.functions.at(piece.replaces);
    const TextRange range = function.extracted;
    first = std::min(first, function.call ? function.call->preamble : range.begin);
    edits.push_back({range, fmt::format("{}#line {} \"kernel.cu\"\n", variant_part(piece),
                                        line_at(kernel.source, range.end))});
  }
  additions += fmt::format("#line {} \"kernel.cu\"\n", line_at(kernel.source, first));
  edits.insert(edits.begin(), {{first, first}, additions});
  return apply_edits(kernel.source, std::move(edits));
}

// What the names in a plan's template arguments stand for, at global scope.
std::map<std::string, std::string> meanings(const Instance& instance, const Config& config) {
  std::map<std::string, std::string> names;
  for (const auto& [name, value] : instance.constants) {
    names[name] = std::to_string(value);
  }
  for (const TemplateArgument& argument : instance.template_arguments) {
    names[argument.name] = argument.text;
  }
  for (const auto& [name, value] : config) {
    names[name] = std::to_string(value);
  }
  return names;
}

// An argument as C++ of the same type, where only parameters and scratch buffers have names.
std::string typed_argument(const Kernel& kernel, const Variant& variant, const Expression& argument) {
  return print(argument, [&](const Expression& part) -> std::string {
    const std::string root = part.text.substr(0, part.text.find_first_of(".["));
    if (part.kind == Expression::Kind::number) {
      return std::to_string(part.number);
    }
    if (part.kind == Expression::Kind::call) {
      return "::kernhone_types::integer";
    }
    const bool named = std::ranges::count(kernel.parameters, root, &Parameter::name) > 0 ||
                       std::ranges::count(variant.scratch, root, &Scratch::name) > 0;
    return named ? part.text : "::kernhone_types::integer()";
  });
}

// Has the compiler check each launch's arguments as it will in a patch, and write down plan_facts_name.
std::string plan_part(const Kernel& kernel, const Instance& instance, const Variant& variant,
                      const Program& program, const std::vector<std::string>& space, const Config& config) {
  const std::string prefix = "::" + join(space, "::") + "::";
  std::string types = fmt::format("using kernhone_original = ::kernhone_types::signature<decltype({})>;\n",
                                  instance.expression);
  std::vector<std::string> parameters;
  std::vector<std::string> facts;
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    parameters.push_back(fmt::format("::kernhone_original::parameter<{}> {}", i, kernel.parameters[i].name));
  }
  std::string local;
  for (const Scratch& scratch : variant.scratch) {
    local += fmt::format("using {}_element = {};\n", scratch.name,
                         rename_identifiers(scratch.type, meanings(instance, config)));
    parameters.push_back(fmt::format("{0}_element* {0}", scratch.name));
    facts.push_back(fmt::format("sizeof({}{}_element)", prefix, scratch.name));
  }
  std::string calls;
  const std::vector<PlannedLaunch> plan = plan_of(kernel, variant);
  for (std::size_t i = 0; i < plan.size(); ++i) {
    types += fmt::format("using kernhone_launch_{} = ::kernhone_types::signature<decltype({})>;\n", i,
                         program.entries[i]);
    std::vector<std::string> arguments;
    for (const Expression& argument : plan[i].arguments) {
      facts.push_back(fmt::format("::kernhone_types::fact<kernhone_launch_{}::parameter<{}>>::value", i,
                                  arguments.size()));
      arguments.push_back(typed_argument(kernel, variant, argument));
    }
    calls += fmt::format("  /* {} */ ::kernhone_launch_{}::launch_with_arguments({});\n", plan[i].kernel, i,
                         join(arguments, ", "));
  }
  facts.emplace_back("0");
  local += fmt::format("inline __device__ void kernhone_check({}) {{\n{}}}", join(parameters, ", "), calls);
  return fmt::format("\n#line 1 \"launch-plan\"\n{}{}{}__device__ unsigned {}[] = {{{}}};\n", plan_prelude,
                     types, in_scope(space, local), plan_facts_name, join(facts, ",\n  "));
}

Program opencl_program(const Kernel& kernel, const Variant& variant, const Placement& placement,
                       Program program) {
  if (variant.plan.empty()) {
    program.source = "#line 1 \"kernel.cu\"\n" + spliced_source(kernel, placement);
  } else {
    program.source +=
        "\n#line 1 \"launch-plan\"\n" + placement.constants + variant_part(placement.pieces.at(0));
    program.entries = {rename_identifiers(variant.plan[0].kernel, placement.names)};
  }
  return program;
}

}  // namespace

Program original_program(const Kernel& kernel, const Instance& instance) {
  Program program{.source = "#line 1 \"kernel.cu\"\n" + kernel.source,
                  .entries = {instance.expression},
                  .flags = kernel.flags};
  for (const Global& global : instance.globals) {
    program.globals.push_back(global.name);
  }
  return program;
}

std::vector<PlannedLaunch> plan_of(const Kernel& kernel, const Variant& variant) {
  if (!variant.plan.empty()) {
    return variant.plan;
  }
  const auto name = [](std::string text) { return Expression{Expression::Kind::name, std::move(text)}; };
  PlannedLaunch launch{.kernel = kernel.name,
                       .grid = {name("grid.x"), name("grid.y"), name("grid.z")},
                       .block = {name("block.x"), name("block.y"), name("block.z")},
                       .shared = name("shared")};
  for (const Parameter& parameter : kernel.parameters) {
    launch.arguments.push_back(name(parameter.name));
  }
  return {launch};
}

Program variant_program(const Kernel& kernel, const Instance& instance, const Variant& variant,
                        const Config& config) {
  check_fit(kernel, variant);
  const Placement placement = place(kernel, variant, config);
  Program program = original_program(kernel, instance);
  if (kernel.flags.language == Language::opencl) {
    return opencl_program(kernel, variant, placement, std::move(program));
  }
  std::string includes = "#line 1 \"variant.cu\"\n";
  for (const std::string& header : variant.includes) {
    includes += "#include " + header + "\n";
  }
  std::vector<std::string> space = kernel.scope;
  space.push_back(placement.space);
  if (variant.plan.empty()) {
    program.source = includes + "#line 1 \"kernel.cu\"\n" + spliced_source(kernel, placement);
  } else {
    const std::string code =
        placement.constants + variant_part(placement.pieces.at(0)) + "#line 1 \"launch-plan\"";
    program.source = includes + program.source + "\n#line 1 \"launch-plan\"\n" + in_scope(space, code);
    program.entries.clear();
  }
  for (const PlannedLaunch& launch : variant.plan) {
    const bool is_new = variant.defines(launch.kernel);
    const std::string name = is_new ? join(space, "::") + "::" + launch.kernel : qualified_name(kernel);
    if (launch.template_arguments.empty()) {
      program.entries.push_back(is_new ? name : instance.expression);
    } else {
      program.entries.push_back(
          name + "<" + rename_identifiers(launch.template_arguments, meanings(instance, config)) + ">");
    }
  }
  program.source += plan_part(kernel, instance, variant, program, space, config);
  program.globals.emplace_back(plan_facts_name);
  return program;
}

}  // namespace kernhone
