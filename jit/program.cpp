#include "jit/program.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "devices/cuda/compile.hpp"
#include "kernel/opencl_plan.hpp"
#include "kernel/plan_facts.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone::jit {
namespace {

// It stands for a tensor map while a launch's arguments are checked, as each file has its own type for one.
constexpr const char* any_type =
    "struct kernhone_any { template <class T> __device__ operator T() const { return T{}; } };\n";

std::string constants_text(const Config& config, Language language) {
  std::string text;
  for (const auto& [name, value] : config) {
    text += language == Language::opencl ? fmt::format("enum {{ {} = {} }};\n", name, value)
                                         : fmt::format("constexpr auto {} = {};\n", name, value);
  }
  return text;
}

std::string checks_text(const Source& source, const Program& program, const Config& config) {
  kernhone::Kernel declared = source.kernel;
  for (const TensorMapLine& map : source.lines.tensor_maps) {
    declared.parameters.push_back({map.name, "kernhone_any " + map.name});
  }
  std::vector<std::string> parameters(declared.parameters.size());
  std::ranges::transform(declared.parameters, parameters.begin(), &Parameter::declaration);
  return fmt::format("\n#line 1 \"entry\"\n{}__device__ void kernhone_declared({});\n{}", any_type,
                     join(parameters, ", "),
                     plan_part(declared, {.expression = "kernhone_declared"}, source.variant, program,
                               {"kernhone_plan"}, config));
}

// Unlike a variant's, its #include lines stay where they are, under their conditions.
Program entry_program(const Source& source, const Config& config, const DeviceInfo& device) {
  Program program{.flags = source.kernel.flags};
  const Language language = program.flags.language;
  program.source = fmt::format(
      "{}{}#line 1 \"{}\"\n{}\n", device.backend == "hip" ? "#include <hip/hip_runtime.h>\n" : "",
      constants_text(config, language), fs::path(source.origin.file).filename().string(), source.lines.rest);
  for (const PlannedLaunch& launch : source.variant.plan) {
    program.entries.push_back(
        launch.kernel + (launch.template_arguments.empty() ? "" : "<" + launch.template_arguments + ">"));
  }
  if (language != Language::opencl) {
    program.source += checks_text(source, program, config);
    program.globals = {plan_facts_name};
    program.flags.options.emplace_back(this_gpu_only);
  }
  return program;
}

std::uint32_t fact_of_words(const Source& source, const std::string& words) {
  const std::optional<Type> type =
      contains(words, "*") ? Type{.kind = TypeKind::pointer, .size = sizeof(Address)} : number_type(words);
  if (!type || contains(words, "local ")) {
    throw InputError(fmt::format(
        "{}: an OpenCL plan cannot pass `{}`\n  use numbers and `__global` pointers, with no typedef",
        source.origin.file, trim(words)));
  }
  return fact_of(*type);
}

// OpenCL C has no way to ask the compiler.
std::vector<std::uint32_t> facts_from_text(const Source& source) {
  std::vector<std::uint32_t> facts;
  for (const Scratch& scratch : source.variant.scratch) {
    facts.push_back(fact_of_words(source, scratch.type) / 16);
  }
  for (const PlannedLaunch& launch : source.variant.plan) {
    const std::vector<std::string> parameters = source.variant.defines(launch.kernel)
                                                    ? parameters_of(source.variant, launch.kernel)
                                                    : std::vector<std::string>();
    if (parameters.size() != launch.arguments.size()) {
      throw InputError(fmt::format("{}: it defines no `{}` with {}\n  pass one argument for each parameter",
                                   source.origin.file, launch.kernel,
                                   count_text(launch.arguments.size(), "parameter")));
    }
    for (const std::string& parameter : parameters) {
      facts.push_back(fact_of_words(source, parameter.substr(0, parameter.rfind(' ') + 1)));
    }
  }
  return facts;
}

}  // namespace

Program program_of(const Source& source, const Setting& setting, const DeviceInfo& device) {
  return !setting                ? original_program(source.kernel, source.instance)
         : source.has_original() ? variant_program(source.kernel, source.instance, source.variant, *setting)
                                 : entry_program(source, *setting, device);
}

std::vector<std::uint32_t> facts_of(const Source& source, const Setting& setting, const Module& module,
                                    const std::function<void(void*, Span)>& read) {
  const bool is_opencl = source.kernel.flags.language == Language::opencl;
  if (!setting || (is_opencl && source.has_original())) {
    return opencl_facts(source.kernel, source.instance, setting ? source.variant : Variant());
  }
  if (is_opencl) {
    return facts_from_text(source);
  }
  std::vector<std::uint32_t> facts(module.global(0).size / sizeof(std::uint32_t));
  read(facts.data(), module.global(0));
  return facts;
}

}  // namespace kernhone::jit
