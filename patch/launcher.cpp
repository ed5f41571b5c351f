#include "patch/launcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "kernel/tokens.hpp"
#include "patch/host_code.hpp"
#include "patch/source_text.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::array<std::int64_t, 3> largest_grid = {2147483647, 65535, 65535};
constexpr std::int64_t deepest_block = 64;
constexpr std::string_view axes = "xyz";

// These mean something only to a kernel.
std::string for_host(std::string_view parameters) {
  std::string text(parameters);
  for (const std::string word : {"__restrict__", "__grid_constant__"}) {
    text = replace_all(replace_all(text, word + " ", ""), word, "");
  }
  return text;
}

std::string signature(const Kernel& kernel, std::string_view header, const std::string& name,
                      const std::set<std::string>& taken, std::string_view parameters,
                      std::string_view stream_type) {
  const std::string start = fmt::format("{}{}void {}(", kernel.internal ? "static " : "",
                                        may_repeat(kernel) && !is_generic(kernel) ? "inline " : "", name);
  const bool none = trim(parameters).empty() || trim(parameters) == "void";
  std::vector<std::string> lines = lines_of(for_host(trim(parameters)));
  for (std::string& line : lines) {
    line = "\n" + std::string(start.size(), ' ').append(trim(line));
  }
  return fmt::format("{}{}dim3 {}, dim3 {}, size_t {}, {} {}{})",
                     is_generic(kernel) ? std::string(header) + "\n" : "", start, fresh_name("grid", taken),
                     fresh_name("block", taken), fresh_name("shared", taken), stream_type,
                     fresh_name("stream", taken), none ? "" : "," + join(lines, ""));
}

HostType host_type(const Types& types, TypeId id, bool dependent) {
  const Type& type = types.at(id);
  if (type.kind == TypeKind::pointer) {
    return type.element == no_type || types.at(type.element).size == 0 ? HostType::void_pointer
                                                                       : HostType::pointer;
  }
  // By its spelling, since an enumeration is listed as its integer but need not convert to one.
  const std::string name = dependent ? "" : type.spelling;
  return name == "int" || name == "short"        ? HostType::narrow
         : name == "unsigned int"                ? HostType::narrow_unsigned
         : name == "bool"                        ? HostType::boolean
         : name == "long" || name == "long long" ? HostType::wide
                                                 : HostType::other;
}

// The names that the launcher's own must not hide.
std::set<std::string> names_in_use(const Kernel& kernel, const Variant& variant,
                                   std::set<std::string> names) {
  names.merge(names_used_in(kernel.template_header));
  names.merge(macros_defined_in(kernel.source + "\n" + variant.code));
  names.insert(kernel.name);
  for (const Parameter& parameter : kernel.parameters) {
    names.merge(names_used_in(parameter.declaration + " " + parameter.name));
  }
  for (const auto& [name, value] : kernel.instances.at(0).constants) {
    names.insert(name);
  }
  for (const Scratch& scratch : variant.scratch) {
    names.merge(names_used_in(scratch.type + " " + scratch.name));
  }
  for (const PlannedLaunch& launch : variant.plan) {
    names.merge(names_used_in(launch.kernel + " " + launch.template_arguments));
  }
  return names;
}

std::set<std::string> with_names_of(std::string_view code, std::set<std::string> names) {
  names.merge(names_used_in(code));
  return names;
}

class Printer {
 public:
  Printer(const Kernel& kernel, const Variant& variant, const Config& config, const LauncherOptions& options)
      : kernel_(kernel),
        variant_(variant),
        options_(options),
        renamed_(place(kernel, variant, config).names),
        taken_(names_in_use(kernel, variant, options.macros)),
        code_(with_names_of(variant.code, taken_)) {
    for (const auto& [name, value] : kernel.instances.at(0).constants) {
      code_.declare(name, {.text = name});
    }
    declare_launch();
    for (const auto& [name, project_name] : renamed_) {
      const std::int64_t value = config.at(name);
      code_.declare(name,
                    {project_name, std::in_range<int>(value) ? HostType::narrow : HostType::wide, value});
    }
    declare_parameters();
  }

  Launcher launcher() {
    add_guards();
    std::ranges::for_each(variant_.scratch, [&](const Scratch& scratch) { add_scratch(scratch); });
    for (std::size_t i = 0; i < variant_.plan.size(); ++i) {
      add_launch(variant_.plan[i], variant_.plan.size() > 1 ? std::to_string(i + 1) : "");
    }
    std::vector<std::string> declarations;
    std::vector<std::string> names;
    for (const Parameter& parameter : kernel_.parameters) {
      const bool named = names_used_in(parameter.declaration).contains(parameter.name);
      declarations.push_back(
          parameter.declaration + (named ? "" : " " + parameter.name) +
          (options_.defaults && !parameter.default_value.empty() ? " = " + parameter.default_value : ""));
      names.push_back(parameter.name);
    }
    const std::string name = code_.helper("launch");
    const std::string planned = locals_ + only_if(limits_, launches_ + "return;\n");
    const std::string condition = options_.demands.build_condition();
    const std::string faster = indent(only_if(guards_, planned), "  ");
    const std::string body =
        (condition.empty() ? faster : "#if " + condition + "\n" + faster + "#endif\n") + fallback(names);
    return {name, code_.definitions(kernel_.flags.language),
            fmt::format("// Does the work of {}, and launches that itself where the faster code does not "
                        "apply.\n{} {{\n{}}}",
                        kernel_.name,
                        signature(kernel_, kernel_.template_header, name, taken_, join(declarations, ", "),
                                  options_.stream_type),
                        body)};
  }

 private:
  static std::string only_if(const std::vector<std::string>& conditions, const std::string& statements) {
    return conditions.empty()
               ? statements
               : fmt::format("if ({}) {{\n{}}}\n", join(conditions, " &&\n    "), indent(statements, "  "));
  }

  static void add_once(std::vector<std::string>& conditions, std::string condition) {
    if (std::ranges::count(conditions, condition) == 0) {
      conditions.push_back(std::move(condition));
    }
  }

  std::string own(const std::string& name) const { return fresh_name(name, taken_); }

  std::string fallback(std::vector<std::string> arguments) const {
    const std::string launch = join({own("grid"), own("block"), own("shared"), own("stream")}, ", ");
    const std::string callee = original("");
    if (options_.next.empty()) {
      return fmt::format("  {}<<<{}>>>({});\n", callee, launch, join(arguments, ", "));
    }
    arguments.insert(arguments.begin(), launch);
    return fmt::format("  {}{}({});\n", options_.next,
                       is_generic(kernel_) ? callee.substr(callee.find('<')) : "", join(arguments, ", "));
  }

  void declare_launch() {
    for (const std::string extent : {"grid", "block"}) {
      for (const char axis : axes) {
        code_.declare(
            extent + "." + axis,
            {.text = own(extent) + "." + axis, .type = HostType::narrow_unsigned, .positive = true});
      }
    }
    code_.declare("shared", {.text = own("shared")});
  }

  void declare_parameters() {
    const Instance& instance = kernel_.instances.at(0);
    for (std::size_t i = 0; i < kernel_.parameters.size(); ++i) {
      const Parameter& parameter = kernel_.parameters[i];
      const std::set<std::string> words = names_used_in(parameter.declaration);
      const bool dependent =
          std::ranges::any_of(instance.template_arguments,
                              [&](const TemplateArgument& each) { return words.contains(each.name); });
      code_.declare(parameter.name, {.text = parameter.name});
      for (const Leaf& leaf : leaves_of(instance.types, instance.slots.at(i).type)) {
        const std::string name = parameter.name + leaf.path;
        code_.declare(name, {name, host_type(instance.types, leaf.type, dependent)});
      }
    }
  }

  // The device is asked only about what an expression names.
  void declare_device(const std::string& name) {
    const bool is_hip = kernel_.flags.language == Language::hip;
    const auto ask = [&](std::string_view attribute) {
      return fmt::format("{}({}{})", code_.helper("device_attribute"),
                         is_hip ? "hipDeviceAttribute" : "cudaDevAttr", attribute);
    };
    std::string text;
    if (is_hip && name == "device.arch") {
      text = code_.helper("device_arch") + "()";
    } else if (is_hip && name == "device.sms") {
      text = ask("MultiprocessorCount");
    } else if (is_hip && name == "device.shared") {
      text = fmt::format("int({}({}, {}))", code_.helper("larger"), ask("MaxSharedMemoryPerBlock"),
                         ask("SharedMemPerBlockOptin"));
    } else if (name == "device.arch") {
      text = fmt::format("(10 * {} + {})", ask("ComputeCapabilityMajor"), ask("ComputeCapabilityMinor"));
    } else if (name == "device.sms" || name == "device.warp" || name == "device.shared") {
      text = ask(name == "device.sms"    ? "MultiProcessorCount"
                 : name == "device.warp" ? "WarpSize"
                                         : "MaxSharedMemoryPerBlockOptin");
    }
    if (!text.empty()) {
      code_.declare(name, {.text = text, .type = HostType::narrow, .positive = true});
    }
  }

  // Makes the expression safe to evaluate once the guards so far have held.
  Expression prepared(const Expression& expression) {
    std::ranges::for_each(names_in(expression), [&](const std::string& name) { declare_device(name); });
    for (const Expression& need : code_.preconditions(expression)) {
      add_once(guards_, code_.condition(need));
    }
    return expression;
  }

  std::string same_type(const std::string& one, const std::string& other) {
    return fmt::format("{}<{}, {}>::value", code_.helper("IsSame"), one, other);
  }

  std::string is_known_instance() {
    std::vector<std::string> choices;
    for (const Instance& instance : kernel_.instances) {
      std::vector<std::string> tests;
      tests.reserve(instance.template_arguments.size());
      for (const auto& [name, text, is_type] : instance.template_arguments) {
        tests.push_back(is_type ? same_type(name, text) : fmt::format("{} == {}", name, text));
      }
      choices.push_back(join(tests, " && "));
    }
    return choices.size() == 1 ? choices[0] : "((" + join(choices, ") || (") + "))";
  }

  // A requirement that held when it was tuned may not hold on another device, or with other macros.
  void add_guards() {
    guards_.push_back(fmt::format("{}({}, {})", code_.helper("is_valid"), own("grid"), own("block")));
    for (const auto& [name, value] :
         {std::pair("device.arch", options_.demands.device_arch), {"device.warp", options_.demands.warp}}) {
      if (value > 0) {
        guards_.push_back(
            code_.condition(prepared(binary_expression(name_expression(name), "==", {.number = value}))));
      }
    }
    for (const auto& [macro, type] : options_.demands.types) {
      guards_.push_back(same_type(macro, type));
    }
    if (std::ranges::any_of(kernel_.launches,
                            [](const LaunchSite& site) { return site.syntax && site.launches_others; })) {
      guards_.push_back(is_known_instance());
    }
    if (options_.spares_graphs) {
      guards_.push_back(fmt::format("{}({})", code_.helper("runs_now"), own("stream")));
    }
    for (const auto* conditions : {&variant_.requirements, &variant_.guards}) {
      for (const Expression& condition : *conditions) {
        if (code_.constant(condition).value_or(0) == 0) {
          add_once(guards_, code_.condition(prepared(condition)));
        }
      }
    }
  }

  // A macro's value stood here when the variant was judged, and its text may lack parentheses.
  std::string in_project(const std::string& text) const {
    std::map<std::string, std::string> names = renamed_;
    if (text.find_first_of("+-*/%&|^") != std::string::npos) {
      for (const auto& [name, value] : kernel_.instances.at(0).constants) {
        names.try_emplace(name, "(" + name + ")");
      }
    }
    return rename_identifiers(text, names);
  }

  std::string original(const std::string& template_arguments) const {
    const bool hidden = names_used_in(variant_.code).contains(kernel_.name) ||
                        std::ranges::count(kernel_.parameters, kernel_.name, &Parameter::name) > 0;
    std::vector<std::string> arguments;
    for (const TemplateArgument& argument : kernel_.instances.at(0).template_arguments) {
      arguments.push_back(is_generic(kernel_) ? argument.name : argument.text);
    }
    const std::string list = template_arguments.empty() ? join(arguments, ", ") : template_arguments;
    return (hidden ? "::" + qualified_name(kernel_) : kernel_.name) + (list.empty() ? "" : "<" + list + ">");
  }

  // The project may have other functions of the kernel's name.
  std::string original_type() const {
    std::vector<std::string> types;
    types.reserve(kernel_.parameters.size());
    for (const Parameter& parameter : kernel_.parameters) {
      types.push_back("decltype(" + parameter.name + ")");
    }
    return "void(" + join(types, ", ") + ")";
  }

  void add_scratch(const Scratch& scratch) {
    const Expression count = local(scratch.name + "_count", scratch.count);
    locals_ += fmt::format("const {}<{}> {}({}, {});\n", code_.helper("Scratch"), in_project(scratch.type),
                           scratch.name, count.text, own("stream"));
    code_.declare(scratch.name, {scratch.name + ".data", HostType::pointer});
    limits_.push_back(scratch.name + ".data != nullptr");
  }

  Expression local(const std::string& wanted, const Expression& expression) {
    const std::string name = own(wanted);
    locals_ +=
        fmt::format("const {} {} = {};\n", code_.helper("int64"), name, code_.value(prepared(expression)));
    code_.declare(name, {name, HostType::wide});
    return name_expression(name);
  }

  // Each axis as it is if it is a positive constant or the original's own, and else in a variable.
  std::array<Expression, 3> extent(const std::array<Expression, 3>& planned, const std::string& original,
                                   const std::string& stem, std::vector<std::size_t>& computed) {
    std::array<Expression, 3> result = planned;
    for (std::size_t i = 0; i < 3; ++i) {
      if (code_.constant(planned[i]).value_or(0) <= 0 &&
          planned[i] != name_expression(original + "." + axes[i])) {
        result[i] = local(stem + "_" + axes[i], planned[i]);
        computed.push_back(i);
      }
    }
    return result;
  }

  std::string extent_text(const std::array<Expression, 3>& extent, const std::string& original) {
    std::vector<std::string> parts;
    bool same = true;
    for (std::size_t i = 0; i < 3; ++i) {
      parts.push_back(code_.value(extent[i]));
      same = same && extent[i] == name_expression(original + "." + axes[i]);
    }
    while (parts.size() > 1 && parts.back() == "1") {
      parts.pop_back();
    }
    return same ? own(original) : parts.size() == 1 ? parts[0] : "dim3(" + join(parts, ", ") + ")";
  }

  void prepare_new_kernel(const std::string& callee) {
    if (const Demands& demands = options_.demands; demands.least_arch > 0 || demands.arch_limit > 0) {
      add_once(guards_, fmt::format("{}({}, {}{})", code_.helper("is_compiled"), callee, demands.least_arch,
                                    demands.arch_limit > 0 ? fmt::format(", {}", demands.arch_limit) : ""));
    }
    if (!options_.cache_config.empty()) {
      add_once(limits_, fmt::format("{}(cudaFuncSetCacheConfig({}, {}))", code_.helper("succeeded"), callee,
                                    options_.cache_config));
    }
    if (options_.copies_carveout) {
      add_once(limits_, fmt::format("{}<{}>({}, {})", code_.helper("copy_carveout"), original_type(),
                                    original(""), callee));
    }
  }

  // Every limit is checked before the first launch, since there is no way back to the original after it.
  void add_launch(const PlannedLaunch& launch, const std::string& number) {
    const std::string arguments = in_project(launch.template_arguments);
    const std::string callee = !variant_.defines(launch.kernel) ? original(arguments)
                               : arguments.empty()              ? launch.kernel
                                                                : launch.kernel + "<" + arguments + ">";
    if (variant_.defines(launch.kernel)) {
      prepare_new_kernel(callee);
    }
    std::vector<std::size_t> computed;
    std::vector<std::string> not_empty;
    const auto grid = extent(launch.grid, "grid", "blocks" + number, computed);
    for (const std::size_t i : std::exchange(computed, {})) {
      limits_.push_back(fmt::format("{} <= {}", grid[i].text, largest_grid[i]));
      not_empty.push_back(grid[i].text + " > 0");
    }
    const auto block = extent(launch.block, "block", "threads" + number, computed);
    for (const std::size_t i : computed) {
      limits_.push_back(fmt::format("{0} > 0 && {0} <= {1}", block[i].text, i == 2 ? deepest_block : 1024));
    }
    Expression threads = block[0];
    for (const Expression& axis : {block[1], block[2]}) {
      threads = axis == Expression{.number = 1} ? threads : binary_expression(threads, "*", axis);
    }
    const bool plain = code_.constant(launch.shared) || launch.shared == name_expression("shared");
    const Expression shared = plain ? launch.shared : local("bytes" + number, launch.shared);
    // Asking also loads the kernel, which would otherwise stall the plan between two launches.
    if (!code_.constant(threads) || code_.constant(shared) != 0 || !launches_.empty()) {
      add_once(limits_, fmt::format("{}{}({}, {}, {})", code_.helper("can_launch"),
                                    variant_.defines(launch.kernel) ? "" : "<" + original_type() + ">",
                                    callee, code_.value(threads), code_.value(shared)));
    }
    std::vector<std::string> values;
    values.reserve(launch.arguments.size());
    for (const Expression& argument : launch.arguments) {
      values.push_back(code_.value(prepared(argument)));
    }
    launches_ += only_if(not_empty, fmt::format("{}<<<{}, {}, {}, {}>>>({});\n", callee,
                                                extent_text(grid, "grid"), extent_text(block, "block"),
                                                code_.value(shared), own("stream"), join(values, ", ")));
  }

  const Kernel& kernel_;
  const Variant& variant_;
  const LauncherOptions& options_;
  std::map<std::string, std::string> renamed_;
  std::set<std::string> taken_;
  HostCode code_;
  std::vector<std::string> guards_;
  std::string locals_;
  std::vector<std::string> limits_;
  std::string launches_;
};

}  // namespace

bool is_generic(const Kernel& kernel) { return tokenize(kernel.template_header).size() > 3; }

bool may_repeat(const Kernel& kernel) {
  const auto head = head_of(definition_of(kernel), kernel.name);
  return kernel.internal || is_generic(kernel) || (head && contains(head->before, "inline"));
}

Launcher make_launcher(const Kernel& kernel, const Variant& variant, const Config& config,
                       const LauncherOptions& options) {
  return Printer(kernel, variant, config, options).launcher();
}

std::string launcher_declaration(const Kernel& kernel, const Launcher& launcher, std::string_view declaration,
                                 std::string_view stream_type) {
  const Head head = head_of(declaration, kernel.name).value();
  return signature(kernel, head.template_header, launcher.name, names_used_in(declaration), head.parameters,
                   stream_type) +
         ";";
}

}  // namespace kernhone
