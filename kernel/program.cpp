#include "kernel/program.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/plan_facts.hpp"
#include "kernel/tokens.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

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
