#include "extractor/summary.hpp"

#include "extractor/body.hpp"
#include "extractor/instance.hpp"
#include "extractor/launches.hpp"
#include "extractor/lower.hpp"
#include "extractor/slice.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using llvm::dyn_cast;

// "" if a macro's body holds only a part of it.
std::string written_text(const Unit& unit, clang::SourceRange range) {
  const auto& language = unit.context.getLangOpts();
  const auto in_file =
      clang::Lexer::makeFileCharRange(clang::CharSourceRange::getTokenRange(range), unit.sources, language);
  return in_file.isValid() ? clean_text(clang::Lexer::getSourceText(in_file, unit.sources, language)) : "";
}

Parameter describe_parameter(const Unit& unit, const clang::ParmVarDecl& declaration) {
  Parameter parameter{declaration.getNameAsString(),
                      written_text(unit, declaration.DeclaratorDecl::getSourceRange())};
  if (parameter.declaration.empty() || !contains(parameter.declaration, parameter.name)) {
    parameter.declaration.clear();
    llvm::raw_string_ostream out(parameter.declaration);
    declaration.getType().print(out, unit.context.getPrintingPolicy(), parameter.name);
  }
  if (parameter.name.empty()) {
    parameter.name = fmt::format("arg{}", declaration.getFunctionScopeIndex());
  }
  if (declaration.hasDefaultArg()) {
    parameter.default_value = written_text(unit, declaration.getDefaultArgRange());
  }
  return parameter;
}

Kernel describe_declaration(const Unit& unit, const clang::FunctionDecl& definition) {
  const SourceRange place = unit.place_of(unit.span_of(definition.getLocation()));
  Kernel kernel{.name = definition.getNameAsString(),
                .file = place.file,
                .line = place.line,
                .internal = !definition.isExternallyVisible(),
                .flags = unit.options.flags};
  for (const auto* scope = definition.getDeclContext(); scope != nullptr; scope = scope->getParent()) {
    if (const auto* space = dyn_cast<clang::NamespaceDecl>(scope);
        space != nullptr && !space->isAnonymousNamespace()) {
      kernel.scope.insert(kernel.scope.begin(), space->getNameAsString());
    }
  }
  if (const clang::TemplateParameterList* parameters = definition.getDescribedTemplateParams()) {
    kernel.template_header = written_text(unit, parameters->getSourceRange());
    if (kernel.template_header.empty()) {
      llvm::raw_string_ostream out(kernel.template_header);
      parameters->print(out, unit.context);
    }
  }
  for (const clang::ParmVarDecl* parameter : definition.parameters()) {
    kernel.parameters.push_back(describe_parameter(unit, *parameter));
  }
  return kernel;
}

void add_kernel(const Outline& outline, const clang::FunctionDecl& definition, Summary& summary) {
  const Unit& unit = outline.unit();
  Kernel kernel = describe_declaration(unit, definition);
  const auto warn = [&](std::string_view what) {
    summary.warnings.push_back(fmt::format("{}:{}: {} {}", kernel.file, kernel.line, kernel.name, what));
  };
  std::vector<const clang::FunctionDecl*> instances = instances_of(definition);
  if (std::erase_if(instances, [](const auto* instance) { return !can_be_named(*instance); }) > 0) {
    warn("is instantiated with a lambda or a local type; those instances are left out");
  }
  std::vector<const clang::NamedDecl*> reached;
  for (const clang::FunctionDecl* instance : instances) {
    const Reach reach = reach_of(unit, *instance);
    reached.insert(reached.end(), reach.declarations.begin(), reach.declarations.end());
    add_features(kernel.features, reach.features);
    kernel.instances.push_back(describe_instance(*instance, reach));
  }
  const Needs needs = needs_of(outline, definition, instances, reached);
  Slice slice = slice_of(outline, definition, needs);
  kernel.source = std::move(slice.source);
  kernel.functions = std::move(slice.functions);
  kernel.flags.include_folders = needs.include_folders;
  for (Instance& instance : kernel.instances) {
    instance.constants.insert(slice.constants.begin(), slice.constants.end());
    for (const Parameter& parameter : kernel.parameters) {
      instance.constants.erase(parameter.name);
    }
  }
  if (!instances.empty() && instances.front()->hasBody()) {
    kernel.body = describe_body(definition, *instances.front(), unit.context);
  }
  summary.kernels.push_back(
      {.kernel = std::move(kernel), .keys = std::move(slice.function_keys), .undefined = needs.undefined});
}

void note_reach(const Unit& unit, const clang::FunctionDecl& definition, Summary& summary) {
  const std::string key = unit.key_of(definition);
  for (const clang::FunctionDecl* instance : instances_of(definition)) {
    for (const clang::NamedDecl* declaration : reach_of(unit, *instance).declarations) {
      if (const auto* function = dyn_cast<clang::FunctionDecl>(declaration)) {
        summary.reached_by[unit.key_of(as_written(*function))].insert(key);
      }
    }
  }
}

// Also from a namespace that one macro use holds whole, which the outline does not take apart.
void collect_kernels(const clang::Decl& declaration, std::vector<const clang::FunctionDecl*>& kernels) {
  const clang::FunctionDecl* function = declaration.getAsFunction();
  if (function != nullptr && function->hasAttr<clang::CUDAGlobalAttr>() &&
      function->doesThisDeclarationHaveABody()) {
    kernels.push_back(function);
  } else if (llvm::isa<clang::NamespaceDecl, clang::LinkageSpecDecl>(declaration)) {
    for (const clang::Decl* inner : llvm::cast<clang::DeclContext>(declaration).decls()) {
      collect_kernels(*inner, kernels);
    }
  }
}

void warn_of_errors(const Unit& unit, Summary& summary) {
  const auto& errors = unit.trace.errors;
  if (errors.empty()) {
    return;
  }
  const auto own =
      std::ranges::find_if(errors, [&](const Trace::Complaint& error) { return unit.in_project(error.at); });
  const Trace::Complaint& first = own != errors.end() ? *own : errors.front();
  const SourceRange place = unit.place_of(own != errors.end() ? unit.span_of(first.at)
                                                              : FileSpan{unit.sources.getMainFileID(), {}});
  const auto& missing = unit.trace.missing_headers;
  summary.warnings.push_back(fmt::format(
      "{}:{}: Clang could not parse all of this file ({}, the first: {})\n  {}", place.file, place.line,
      count_text(errors.size(), "error"), first.message,
      missing.empty()
          ? "kernels are taken from the rest of it; a launch in that code may be missed"
          : fmt::format("{} was not found; give its folder with --extra-arg -IFOLDER", missing.front())));
}

}  // namespace

Summary summarise(const fs::path& root, const CompileCommand& command, const std::vector<std::string>& names,
                  HostCodeWanted host_code) {
  ParseJob job{.root = root, .file = command.file, .options = read_options(command.folder, command.words)};
  job.toolkit = find_toolkit(job.options.flags.compiler);
  const auto is_wanted = [&](const std::string& name) {
    return names.empty() || std::ranges::count(names, name) > 0;
  };
  Summary summary;
  parse(job, [&](const Unit& unit) {
    warn_of_errors(unit, summary);
    const Outline outline(unit);
    std::vector<const clang::FunctionDecl*> kernels;
    for (const Item& item : outline.items()) {
      collect_kernels(*item.declaration, kernels);
      if (const auto* function = dyn_cast<clang::FunctionDecl>(&declared_by(item));
          function != nullptr && function->doesThisDeclarationHaveABody() &&
          function->hasAttr<clang::CUDADeviceAttr>() && function->isExternallyVisible() &&
          !function->isInlined()) {
        summary.defined.insert(function->getNameAsString());
      }
    }
    for (const clang::FunctionDecl* kernel : kernels) {
      note_reach(unit, *kernel, summary);
      if (is_wanted(kernel->getNameAsString())) {
        add_kernel(outline, *kernel, summary);
      }
    }
    if (host_code == HostCodeWanted::yes) {
      summary.host_code = lower_host_code(outline);
    }
    summary.errors = unit.trace.errors.size();
    summary.paths = unit.trace.paths;
    summary.launches = find_launches(outline);
    std::erase_if(summary.launches, [&](const FoundLaunch& launch) { return !is_wanted(launch.name); });
  });
  return summary;
}

}  // namespace kernhone
