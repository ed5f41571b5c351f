#include "kernel/plan_facts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/opencl_plan.hpp"
#include "kernel/tokens.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// The numbers are those of TypeKind. It uses no library, because NVRTC has none. A project may have a macro
// of any plain name, so each `$` stands for a prefix.
constexpr const char* plan_prelude = R"(namespace kernhone_types {
template <class $T> struct $kind { static constexpr unsigned $value = __is_enum($T) ? 2 : 0; };
template <class $T> struct $kind<$T*> { static constexpr unsigned $value = 6; };
#define KERNHONE_KIND($T, $V) template <> struct $kind<$T> { static constexpr unsigned $value = $V; };
KERNHONE_KIND(bool, 1) KERNHONE_KIND(char, 2) KERNHONE_KIND(signed char, 2) KERNHONE_KIND(short, 2)
KERNHONE_KIND(int, 2) KERNHONE_KIND(long, 2) KERNHONE_KIND(long long, 2) KERNHONE_KIND(unsigned char, 3)
KERNHONE_KIND(unsigned short, 3) KERNHONE_KIND(unsigned, 3) KERNHONE_KIND(unsigned long, 3)
KERNHONE_KIND(unsigned long long, 3) KERNHONE_KIND(float, 4) KERNHONE_KIND(double, 4)
template <class $T> struct $fact { static constexpr unsigned $value = sizeof($T) * 16 + $kind<$T>::$value; };
template <int $I, class... $A> struct $nth { using $type = int; };
template <class $T, class... $A> struct $nth<0, $T, $A...> { using $type = $T; };
template <int $I, class $T, class... $A> struct $nth<$I, $T, $A...> : $nth<$I - 1, $A...> {};
template <class $F> struct $signature;
template <class... $A> struct $signature<void($A...)> {
  template <int $I> using $parameter = typename $nth<$I, $A...>::$type;
  static __device__ void launch_with_arguments($A...) {}
};
template <class $F> struct $signature<$F*> : $signature<$F> {};
template <class... $A> __device__ long long $integer($A...) { return 0; }
}
)";

// An argument as C++ of the same type, where only parameters and scratch buffers have names.
std::string typed_argument(const Kernel& kernel, const Variant& variant, const Expression& argument) {
  return print(argument, [&](const Expression& part) -> std::string {
    const std::string root = part.text.substr(0, part.text.find_first_of(".["));
    if (part.kind == Expression::Kind::number) {
      return std::to_string(part.number);
    }
    if (part.kind == Expression::Kind::call) {
      return "::kernhone_types::kernhone_integer";
    }
    const bool named = std::ranges::count(kernel.parameters, root, &Parameter::name) > 0 ||
                       std::ranges::count(variant.scratch, root, &Scratch::name) > 0;
    return named ? part.text : "::kernhone_types::kernhone_integer()";
  });
}

}  // namespace

std::string in_scope(const std::vector<std::string>& scope, const std::string& code) {
  std::string text;
  for (const std::string& space : scope) {
    text += "namespace " + space + " { ";
  }
  return text + "\n" + code + "\n" + std::string(scope.size(), '}') + "\n";
}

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

std::string plan_part(const Kernel& kernel, const Instance& instance, const Variant& variant,
                      const Program& program, const std::vector<std::string>& space, const Config& config) {
  const std::string prefix = "::" + join(space, "::") + "::";
  std::string types = fmt::format(
      "using kernhone_original = ::kernhone_types::kernhone_signature<decltype({})>;\n", instance.expression);
  std::vector<std::string> parameters;
  std::vector<std::string> facts;
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    parameters.push_back(
        fmt::format("::kernhone_original::kernhone_parameter<{}> {}", i, kernel.parameters[i].name));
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
    types += fmt::format("using kernhone_launch_{} = ::kernhone_types::kernhone_signature<decltype({})>;\n",
                         i, program.entries[i]);
    std::vector<std::string> arguments;
    for (const Expression& argument : plan[i].arguments) {
      facts.push_back(fmt::format(
          "::kernhone_types::kernhone_fact<kernhone_launch_{}::kernhone_parameter<{}>>::kernhone_value", i,
          arguments.size()));
      arguments.push_back(typed_argument(kernel, variant, argument));
    }
    calls += fmt::format("  /* {} */ ::kernhone_launch_{}::launch_with_arguments({});\n", plan[i].kernel, i,
                         join(arguments, ", "));
  }
  facts.emplace_back("0");
  local += fmt::format("inline __device__ void kernhone_check({}) {{\n{}}}", join(parameters, ", "), calls);
  return fmt::format("\n#line 1 \"launch-plan\"\n{}{}{}__device__ unsigned {}[] = {{{}}};\n",
                     replace_all(plan_prelude, "$", "kernhone_"), types, in_scope(space, local),
                     plan_facts_name, join(facts, ",\n  "));
}

std::uint32_t fact_of(const Type& type) {
  const bool is_scalar =
      is_integer(type.kind) || type.kind == TypeKind::floating || type.kind == TypeKind::pointer;
  return type.size * 16 + static_cast<std::size_t>(is_scalar ? type.kind : TypeKind::opaque);
}

std::vector<std::uint32_t> opencl_facts(const Kernel& kernel, const Instance& instance,
                                        const Variant& variant) {
  std::vector<std::uint32_t> facts;
  for (const Slot& slot : instance.slots) {
    facts.push_back(fact_of(instance.types.at(slot.type)));
  }
  std::ranges::transform(added_parameters(kernel, variant), std::back_inserter(facts), fact_of);
  return facts;
}

}  // namespace kernhone
