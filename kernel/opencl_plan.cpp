#include "kernel/opencl_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "kernel/tokens.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

[[noreturn]] void refuse(const std::string& what, const std::string& advice) {
  throw InputError(fmt::format("variant.cu: {}\n  {}", what, advice));
}

Type integer_type(const std::string& declaration) {
  std::vector<std::string> words = split(declaration, ' ');
  std::erase(words, "const");
  words.resize(std::max<std::size_t>(words.size(), 1) - 1);
  const std::string name = join(words, " ");
  const bool is_wide = name == "long" || name == "ulong" || name == "unsigned long";
  if (!is_wide && name != "int" && name != "uint" && name != "unsigned" && name != "unsigned int") {
    refuse(fmt::format("`{}` is added to the original's parameters, and is no integer", declaration),
           "add only `int`, `uint`, `long` and `ulong`, at the end");
  }
  return name.starts_with('u')
             ? Type{TypeKind::unsigned_integer, is_wide ? "ulong" : "uint", is_wide ? 8U : 4U}
             : Type{TypeKind::signed_integer, name, is_wide ? 8U : 4U};
}

// A host cannot see the kernel's constants, but an #if can keep the new kernel to the values of macros.
void check_name(const Kernel& kernel, const Variant& variant, const std::string& name) {
  const bool is_launchs = name.starts_with("grid.") || name.starts_with("block.");
  if (name == "shared" || (name.find_first_of(".[") != name.npos && !is_launchs && name != "device.sms" &&
                           name != "device.shared")) {
    refuse(
        fmt::format("an OpenCL plan cannot use `{}`", name),
        "use the kernel's integer and pointer parameters, `grid`, `block`, `device.sms` and `device.shared`");
  }
  const auto defines = [&](const Token& token) {
    const std::vector<Token> words = tokenize(token.text.substr(1));
    return token.kind == Token::Kind::directive && words.size() > 2 && words[0].text == "define" &&
           words[1].text == name;
  };
  if (kernel.instances.at(0).constants.contains(name) && !default_config(variant).contains(name) &&
      !(variant.defines(variant.plan[0].kernel) && std::ranges::any_of(tokenize(kernel.source), defines))) {
    refuse(fmt::format("the host cannot know the constant `{}`", name),
           "an OpenCL plan may name only macros, and only if it launches a new kernel");
  }
}

std::ptrdiff_t uses_of(std::string_view code, std::string_view name) {
  std::ptrdiff_t count = 0;
  for (const Token& token : tokenize(code)) {
    count += token.kind == Token::Kind::directive ? uses_of(replace_all(token.text, "#", " "), name)
                                                  : static_cast<int>(token.text == name);
  }
  return count;
}

// A global id counts from the range's offset, and a group's id does not. No launch with one is checked.
void check_ids(const Kernel& kernel, const Variant& variant) {
  for (const char* id : {"get_global_id", "get_global_offset", "get_group_id"}) {
    if (uses_of(variant.code, id) > 0 && uses_of(kernel.source, id) == 0) {
      refuse(
          fmt::format("it calls `{}` and the original does not, which matters if a range has an offset", id),
          "keep the original's calls, or add a launch plan");
    }
  }
}

// The application sizes that memory for its own work-group.
void check_local_memory(const Kernel& kernel, const Variant& variant) {
  const PlannedLaunch& launch = variant.plan[0];
  const Instance& instance = kernel.instances.at(0);
  for (std::size_t i = 0; i < instance.slots.size() && launch.block != plan_of(kernel, {})[0].block; ++i) {
    if (is_local_memory(instance.types.at(instance.slots[i].type)) &&
        (!variant.defines(launch.kernel) ||
         uses_of(variant.code, split(parameters_of(variant, launch.kernel).at(i), ' ').back()) > 1)) {
      refuse(
          fmt::format("it changes the work-group, and still uses the application's `{}`",
                      kernel.parameters[i].name),
          "launch with `block`, or leave that parameter unused and declare a `__local` array in the kernel");
    }
  }
}

}  // namespace

std::vector<std::string> parameters_of(const Variant& variant, const std::string& name) {
  const std::string_view text =
      std::ranges::find(variant.declarations, name, &Declaration::function)->range.in(variant.code);
  const std::vector<Token> tokens = tokenize(text);
  auto token = std::ranges::adjacent_find(
      tokens, [&](const Token& one, const Token& next) { return one.text == name && next.text == "("; });
  std::string list;
  token += token != tokens.end() ? 1 : 0;
  for (int depth = 0; token != tokens.end(); ++token) {
    depth += static_cast<int>(token->text == "(") - static_cast<int>(token->text == ")");
    if (depth == 0) {
      break;
    }
    list.append(token->text) += ' ';
  }
  return list == "( void " ? std::vector<std::string>() : split_arguments(list.erase(0, 1));
}

std::vector<Type> added_parameters(const Kernel& kernel, const Variant& variant) {
  std::vector<Type> types;
  if (!variant.plan.empty() && variant.defines(variant.plan[0].kernel)) {
    const std::vector<std::string> parameters = parameters_of(variant, variant.plan[0].kernel);
    for (std::size_t i = kernel.parameters.size(); i < parameters.size(); ++i) {
      types.push_back(integer_type(parameters[i]));
    }
  }
  return types;
}

std::vector<std::string> names_in_opencl_plan(const Kernel& kernel, const Variant& variant) {
  const PlannedLaunch& launch = variant.plan.at(0);
  Expression all{.kind = Expression::Kind::call, .operands = variant.guards};
  for (const std::span<const Expression> part :
       {std::span(variant.requirements), std::span<const Expression>(launch.grid),
        std::span<const Expression>(launch.block),
        std::span(launch.arguments).subspan(kernel.parameters.size())}) {
    all.operands.insert(all.operands.end(), part.begin(), part.end());
  }
  return names_in(all);
}

void check_opencl_plan(const Kernel& kernel, const Variant& variant) {
  if (!variant.includes.empty()) {
    refuse("OpenCL C has no header " + variant.includes[0], "remove the #include");
  }
  if (variant.plan.empty()) {
    check_ids(kernel, variant);
    return;
  }
  const PlannedLaunch& launch = variant.plan[0];
  if (variant.plan.size() > 1 || !variant.scratch.empty() || !launch.template_arguments.empty() ||
      (launch.shared != Expression() && print(launch.shared) != "shared")) {
    refuse("an OpenCL plan has one launch, and no scratch, template or dynamic shared memory",
           "do the work in one kernel, and declare its `__local` arrays inside it");
  }
  std::vector<std::string> names(kernel.parameters.size());
  std::ranges::transform(kernel.parameters, names.begin(), &Parameter::name);
  const auto text_of = [](const Expression& argument) { return print(argument); };
  if (launch.arguments.size() != names.size() + added_parameters(kernel, variant).size() ||
      !std::ranges::equal(std::span(launch.arguments).first(names.size()), names, {}, text_of) ||
      (variant.defines(launch.kernel) && parameters_of(variant, launch.kernel).size() < names.size())) {
    refuse(fmt::format("the launch must pass `{}` first, and then one value for each added parameter",
                       join(names, ", ")),
           "keep the original's parameters, in their order");
  }
  check_local_memory(kernel, variant);
  for (const std::string& name : names_in_opencl_plan(kernel, variant)) {
    check_name(kernel, variant, name);
  }
}

}  // namespace kernhone
