#include "extractor/summary.hpp"

#include "extractor/body.hpp"
#include "extractor/functor.hpp"
#include "extractor/instance.hpp"
#include "extractor/launches.hpp"
#include "extractor/lower.hpp"
#include "extractor/slice.hpp"
#include "kernel/literals.hpp"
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
  if (unit.preprocessor.isMacroDefined("KERNHONE_HIP_RUNTIME_H")) {
    kernel.flags.language = Language::hip;
  }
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

// The instances that make one Kernel: those that are given one lambda or functor, or else all that can be
// named.
struct Family {
  std::vector<const clang::FunctionDecl*> instances;
  std::vector<Reach> reaches;
  // For each instance, or empty.
  std::vector<const clang::CXXMethodDecl*> calls;
};

// The kernel's own key comes first.
std::map<std::string, Family> families_of(const Unit& unit, const clang::FunctionDecl& definition,
                                          Summary& summary) {
  const std::string own = unit.key_of(definition);
  std::map<std::string, Family> families = {{own, {}}};
  for (const clang::FunctionDecl* instance : instances_of(definition)) {
    const Reach reach = reach_of(unit, *instance);
    const clang::CXXMethodDecl* call = functor_of(unit, *instance, reach);
    const std::string key = call != nullptr ? own + functor_key_mark + function_key(unit, *call) : own;
    for (const clang::NamedDecl* declaration : reach.declarations) {
      if (const auto* function = dyn_cast<clang::FunctionDecl>(declaration)) {
        summary.reached_by[function_key(unit, *function)].insert(key);
      }
    }
    if (call != nullptr) {
      families[key].instances.push_back(instance);
      families[key].reaches.push_back(reach);
      families[key].calls.push_back(call);
    }
    if (can_be_named(*instance)) {
      families[own].instances.push_back(instance);
      families[own].reaches.push_back(reach);
    } else if (call == nullptr) {
      const SourceRange place = unit.place_of(unit.span_of(definition.getLocation()));
      summary.warnings.push_back(
          fmt::format("{}:{}: {} is instantiated with a local type; those instances are left out", place.file,
                      place.line, definition.getNameAsString()));
    }
  }
  return families;
}

void name_functor(const Unit& unit, const clang::CXXMethodDecl& call, FoundKernel& found) {
  const clang::NamedDecl* named = call.getParent();
  std::string suffix;
  if (call.getParent()->isLambda()) {
    named = function_around(*call.getParent());
    suffix = fmt::format(".lambda{}", lambda_number(unit, call));
  }
  // A constructor or an operator goes by its class.
  while (name_of(*named).empty() && llvm::isa<clang::NamedDecl>(named->getDeclContext())) {
    named = llvm::cast<clang::NamedDecl>(named->getDeclContext());
  }
  found.scoped_label = found.label =
      std::string(name_of(*named).empty() ? "operator" : name_of(*named)) + suffix;
  for (const auto* scope = named->getDeclContext(); scope != nullptr; scope = scope->getParent()) {
    if (const auto* outer = dyn_cast<clang::NamedDecl>(scope); outer != nullptr && !name_of(*outer).empty()) {
      found.scoped_label.insert(0, outer->getNameAsString() + ".");
    }
  }
  const clang::FunctionDecl& written = as_written(call);
  const SourceRange place = unit.place_of(unit.span_of(unit.sources.getFileLoc(written.getLocation())));
  found.kernel.functor = replace_all(found.label, ".", "_");
  found.kernel.file = place.file;
  found.kernel.line = place.line;
}

// Gives each element of a parameter pack a Parameter, as it has a Slot. Returns why that cannot be done, or
// "".
std::string expand_packs(const Unit& unit, const Family& family, Kernel& kernel) {
  const clang::FunctionDecl& first = *family.instances.front();
  const auto count = [](const clang::FunctionDecl* instance) { return instance->getNumParams(); };
  if (std::ranges::count(family.instances, first.getNumParams(), count) != std::ssize(family.instances)) {
    return varying_parameters;
  }
  kernel.parameters.clear();
  for (const clang::ParmVarDecl* declaration : first.parameters()) {
    Parameter& parameter = kernel.parameters.emplace_back(describe_parameter(unit, *declaration));
    if (!name_of(*declaration).empty() &&
        std::ranges::count(first.parameters(), declaration->getLocation(), &clang::Decl::getLocation) > 1) {
      parameter.name += fmt::format("_{}", kernel.parameters.size() - 1);
    }
  }
  return "";
}

// Why the lambda's instances cannot be written with one functor in its place, or "".
std::string obstacle_of(const Family& family, const std::vector<Lifted>& lambdas) {
  for (std::size_t i = 0; i < lambdas.size(); ++i) {
    const Closure& closure = lambdas[i].closure;
    const auto is_plain = [&](const clang::ParmVarDecl* parameter) {
      return has_plain_layout(parameter->getType(), closure);
    };
    if (!lambdas[i].obstacle.empty()) {
      return lambdas[i].obstacle;
    }
    if (!can_be_named(*family.instances[i], closure.record)) {
      return "its kernel is given another lambda, or a local type, as well";
    }
    if (!std::ranges::all_of(family.instances[i]->parameters(), is_plain)) {
      return "it reaches its kernel inside an array, or a class with a base, bit-fields or a set alignment";
    }
    if (lambdas[i].text != lambdas[0].text) {
      return "its instantiations differ in more than types and integers";
    }
  }
  return "";
}

FoundKernel describe_family(const Outline& outline, const clang::FunctionDecl& definition,
                            const std::string& key, const Family& family) {
  const Unit& unit = outline.unit();
  FoundKernel found{.kernel = describe_declaration(unit, definition), .keys = {key}};
  Kernel& kernel = found.kernel;
  const clang::CXXMethodDecl* call = family.calls.empty() ? nullptr : family.calls.front();
  std::vector<Lifted> lambdas;
  if (call != nullptr) {
    name_functor(unit, *call, found);
  }
  for (std::size_t i = 0; call != nullptr && call->getParent()->isLambda() && i < family.calls.size(); ++i) {
    lambdas.push_back(lift(outline, *family.calls[i], kernel.functor));
  }
  const bool has_pack = std::ranges::any_of(definition.parameters(), &clang::ParmVarDecl::isParameterPack);
  if (const std::string obstacle = obstacle_of(family, lambdas); !obstacle.empty()) {
    kernel.obstacle = "this lambda cannot be extracted: " + obstacle;
  } else if (has_pack && !family.instances.empty()) {
    kernel.obstacle = expand_packs(unit, family, kernel);
  }
  if (!kernel.obstacle.empty()) {
    kernel.functions = {{.name = kernel.name}};
    for (const clang::FunctionDecl* instance : family.instances) {
      kernel.instances.push_back({.signature = signature_of(*instance)});
    }
    return found;
  }
  std::vector<const clang::NamedDecl*> reached;
  for (std::size_t i = 0; i < family.instances.size(); ++i) {
    const Reach& reach = family.reaches[i];
    reached.insert(reached.end(), reach.declarations.begin(), reach.declarations.end());
    add_features(kernel.features, reach.features);
    kernel.instances.push_back(
        describe_instance(*family.instances[i], reach, lambdas.empty() ? Closure() : lambdas[i].closure));
    if (!lambdas.empty()) {
      kernel.instances.back().constants.merge(lambdas[i].constants);
    }
  }
  const Needs needs = needs_of(outline, definition, family.instances, reached, lambdas);
  Slice slice = slice_of(outline, definition, needs, call, kernel.functor);
  kernel.source = std::move(slice.source);
  kernel.project_macros = unit.project_macros();
  for (const auto& [macro, takes_arguments] : kernel.project_macros) {
    if (unit.is_redefined(macro)) {
      kernel.redefined_macros.insert(macro);
    }
  }
  kernel.functions = std::move(slice.functions);
  kernel.flags.include_folders = needs.include_folders;
  for (Instance& instance : kernel.instances) {
    instance.constants.insert(slice.constants.begin(), slice.constants.end());
    for (const Parameter& parameter : kernel.parameters) {
      instance.constants.erase(parameter.name);
    }
  }
  if (call == nullptr && !has_pack && !family.instances.empty() && family.instances.front()->hasBody()) {
    kernel.body = describe_body(definition, *family.instances.front(), unit.context);
  }
  found.keys.insert(found.keys.end(), slice.function_keys.begin() + 1, slice.function_keys.end());
  found.undefined = needs.undefined;
  return found;
}

// Its Kernel may be in another translation unit.
void note_host_calls(const Outline& outline, Summary& summary) {
  for (const std::string& key : operators_called_on_host(outline)) {
    summary.reached_by[key].insert(host_code_key);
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
          ? std::string("kernels are taken from the rest of it; a launch in that code may be missed") +
                (contains(first.message, "undeclared identifier")
                     ? ". If the build defines that name, give --build, or --extra-arg=-DNAME=VALUE"
                     : "")
          : fmt::format("{} was not found; give its folder with --extra-arg -IFOLDER", missing.front())));
}

}  // namespace

Summary summarise(const fs::path& root, const CompileCommand& command, const std::vector<std::string>& names,
                  HostCodeWanted host_code) {
  ParseJob job{.root = root, .file = command.file, .options = read_options(command.folder, command.words)};
  const Language platform = platform_of(job.options.flags);
  job.toolkit = platform == Language::cuda ? find_toolkit(job.options.flags.compiler) : std::nullopt;
  job.preamble = command.preamble;
  job.overlay = command.overlay;
  if (command.literal) {
    job.text = literal_at(read_file(command.file), *command.literal).text;
  }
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
      for (const auto& [key, family] : families_of(unit, *kernel, summary)) {
        if (is_wanted(kernel->getNameAsString())) {
          summary.kernels.push_back(describe_family(outline, *kernel, key, family));
        }
      }
    }
    note_host_calls(outline, summary);
    if (host_code == HostCodeWanted::yes && platform != Language::opencl) {
      summary.host_code = lower_host_code(outline);
    }
    summary.errors = unit.trace.errors.size();
    summary.paths = unit.trace.paths;
    summary.launches = find_launches(outline);
    std::erase_if(summary.launches, [&](const FoundLaunch& launch) { return !is_wanted(launch.name); });
  });
  for (FoundKernel& found : summary.kernels) {
    found.kernel.literal =
        root / found.kernel.file == fs::weakly_canonical(command.file) ? command.literal : std::nullopt;
  }
  return summary;
}

}  // namespace kernhone
