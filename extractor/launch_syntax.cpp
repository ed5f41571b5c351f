#include "extractor/launch_syntax.hpp"

#include "extractor/file_text.hpp"
#include "extractor/launch_text.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using clang::SourceLocation;
using llvm::dyn_cast;

// Nothing if a macro's body holds only a part of it.
std::optional<FileSpan> written_span(const Unit& unit, const clang::Expr& expression) {
  const auto range =
      clang::Lexer::makeFileCharRange(clang::CharSourceRange::getTokenRange(expression.getSourceRange()),
                                      unit.sources, unit.context.getLangOpts());
  if (range.isInvalid()) {
    return std::nullopt;
  }
  const auto [file, begin] = unit.sources.getDecomposedLoc(range.getBegin());
  return FileSpan{file, {begin, unit.sources.getFileOffset(range.getEnd())}};
}

std::string indentation_at(const Unit& unit, const FileSpan& span) {
  const std::string_view before = unit.bytes_of(span.file).substr(0, span.bytes.begin);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  return std::string(line.substr(0, line.find_first_not_of(" \t")));
}

// Its lines keep their depth among themselves, after `indentation`.
MacroText text_of(const Unit& unit, const Macro& macro, const std::string& indentation) {
  MacroText text{.name = macro.name->getName().str(), .is_variadic = macro.info->isVariadic()};
  if (macro.info->isFunctionLike()) {
    text.parameters.emplace();
    for (const clang::IdentifierInfo* parameter : macro.info->params()) {
      text.parameters->push_back(parameter->getName().str());
    }
  }
  unsigned line = unit.sources.getSpellingLineNumber(macro.info->getDefinitionLoc());
  std::optional<unsigned> margin;
  for (const clang::Token& token : macro.info->tokens()) {
    std::string gap = token.hasLeadingSpace() ? " " : "";
    if (const unsigned here = unit.sources.getSpellingLineNumber(token.getLocation());
        std::exchange(line, here) != here) {
      const unsigned column = unit.sources.getSpellingColumnNumber(token.getLocation());
      margin = std::min(margin.value_or(column), column);
      gap = "\n" + indentation + std::string(column - *margin, ' ');
    }
    text.body.push_back({text.body.empty() ? "" : gap, unit.preprocessor.getSpelling(token)});
  }
  return text;
}

// The macros in whose bodies a token stands, outermost first.
std::vector<Macro> macros_behind(const Unit& unit, SourceLocation at) {
  std::vector<Macro> macros;
  const SourceLocation use = unit.sources.getExpansionLoc(at);
  while (at.isMacroID()) {
    if (unit.sources.isMacroArgExpansion(at)) {
      at = unit.sources.getImmediateSpellingLoc(at);
      continue;
    }
    const clang::IdentifierInfo* name = unit.preprocessor.getIdentifierInfo(
        clang::Lexer::getImmediateMacroName(at, unit.sources, unit.context.getLangOpts()));
    macros.insert(macros.begin(),
                  {name, unit.preprocessor.getMacroDefinitionAtLoc(name, use).getMacroInfo()});
    at = unit.sources.getImmediateExpansionRange(at).getBegin();
  }
  return macros;
}

// Writing the macro out would then fix one configuration of the project.
bool is_defined_in_another_branch(const Unit& unit, const Macro& macro) {
  return std::ranges::any_of(unit.trace.skipped, [&](const clang::SourceRange& skipped) {
    const std::string text = unit.text_of(unit.span_of(skipped));
    return std::ranges::any_of(tokenize(text), [&](const Token& token) {
      const std::vector<std::string> names = identifiers_in(token.text);
      return directive_name(token) == "define" && names.size() > 1 && macro.name->getName() == names[1];
    });
  });
}

Rewritable through_macros(const Unit& unit, const clang::CUDAKernelCallExpr& call, std::size_t parts) {
  const FileSpan span = span_of_launch(unit, call);
  const std::vector<Macro> macros = macros_behind(unit, call.getConfig()->getBeginLoc());
  std::optional<std::string> text;
  if (!macros.empty() || written_span(unit, call)) {
    text = unit.text_of(span);
  }
  for (const Macro& macro : macros) {
    if (is_defined_in_another_branch(unit, macro)) {
      return {.obstacle = fmt::format("it is inside {}, which another #if branch defines in its own way",
                                      std::string_view(macro.name->getName()))};
    }
    text = text && macro.info != nullptr
               ? with_macro_written_out(*text, text_of(unit, macro, indentation_at(unit, span)))
               : std::nullopt;
  }
  const std::optional<LaunchSyntax> syntax = text ? launch_in(*text, parts) : std::nullopt;
  return {syntax, syntax ? "" : "it is inside a macro that cannot be written out as one launch"};
}

std::optional<LaunchSyntax> in_place(const Unit& unit, const clang::CUDAKernelCallExpr& call,
                                     std::size_t parts) {
  const clang::CallExpr& configuration = *call.getConfig();
  if (configuration.getBeginLoc().isMacroID() || configuration.getRParenLoc().isMacroID() ||
      call.getRParenLoc().isMacroID()) {
    return std::nullopt;
  }
  LaunchSyntax syntax{.callee = unit.span_of(call.getCallee()->getSourceRange()).bytes};
  for (unsigned i = 0; i < parts; ++i) {
    syntax.configuration.push_back(unit.span_of(configuration.getArg(i)->getSourceRange()).bytes);
  }
  const auto opening =
      clang::Lexer::findNextToken(configuration.getRParenLoc(), unit.sources, unit.context.getLangOpts());
  if (!opening || opening->isNot(clang::tok::l_paren)) {
    return std::nullopt;
  }
  syntax.arguments = {unit.sources.getFileOffset(opening->getEndLoc()),
                      unit.sources.getFileOffset(call.getRParenLoc())};
  return syntax;
}

// A launcher takes its template arguments from the callee's text.
bool hides_template_arguments(const clang::Expr& callee, std::string_view text) {
  const auto* reference = dyn_cast<clang::DeclRefExpr>(&callee);
  const auto* lookup = dyn_cast<clang::UnresolvedLookupExpr>(&callee);
  return !contains(text, "<") && ((reference != nullptr && reference->hasExplicitTemplateArgs()) ||
                                  (lookup != nullptr && lookup->hasExplicitTemplateArgs()));
}

// The launch copies bytes, so only an object of the parameter's own type can be passed by value instead.
bool is_of_type(const clang::ASTContext& context, clang::QualType object, clang::QualType parameter) {
  return context.hasSameUnqualifiedType(object, parameter) ||
         (object->isPointerType() && parameter->isPointerType() &&
          context.hasSameType(object->getPointeeType().withConst(), parameter->getPointeeType()));
}

}  // namespace

const clang::Expr& without_address(const clang::Expr& expression) {
  const clang::Expr* bare = expression.IgnoreParenCasts();
  const auto* address = dyn_cast<clang::UnaryOperator>(bare);
  return address != nullptr && address->getOpcode() == clang::UO_AddrOf
             ? without_address(*address->getSubExpr())
             : *bare;
}

const clang::FunctionDecl* kernel_named_by(const clang::Expr& expression) {
  const clang::NamedDecl* named = nullptr;
  if (const auto* reference = dyn_cast<clang::DeclRefExpr>(&expression)) {
    named = reference->getDecl();
  } else if (const auto* lookup = dyn_cast<clang::UnresolvedLookupExpr>(&expression);
             lookup != nullptr && lookup->getNumDecls() == 1) {
    named = lookup->decls_begin()->getUnderlyingDecl();
  }
  const clang::FunctionDecl* function = named != nullptr ? named->getAsFunction() : nullptr;
  return function != nullptr && function->hasAttr<clang::CUDAGlobalAttr>() ? function : nullptr;
}

FileSpan span_of_launch(const Unit& unit, const clang::Expr& launch) {
  return written_span(unit, launch).value_or(unit.span_of(launch.getSourceRange()));
}

std::optional<ListedLaunch> listed_launch(const clang::CallExpr& call) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  if (callee == nullptr || name_of(*callee) != "cudaLaunchKernel" || call.getNumArgs() != 6) {
    return std::nullopt;
  }
  ListedLaunch launch{kernel_named_by(without_address(*call.getArg(0)))};
  const auto* reference = dyn_cast<clang::DeclRefExpr>(call.getArg(3)->IgnoreParenCasts());
  const auto* array = reference != nullptr ? dyn_cast<clang::VarDecl>(reference->getDecl()) : nullptr;
  const auto* list = array != nullptr && array->getType()->isArrayType() && array->hasInit()
                         ? dyn_cast<clang::InitListExpr>(array->getInit()->IgnoreImplicit())
                         : nullptr;
  if (launch.kernel == nullptr || list == nullptr || list->getNumInits() != launch.kernel->getNumParams()) {
    return std::nullopt;
  }
  for (unsigned i = 0; i < list->getNumInits(); ++i) {
    const clang::Expr* address = list->getInit(i)->IgnoreParenCasts();
    if (!address->getType()->isPointerType() ||
        !is_of_type(array->getASTContext(), address->getType()->getPointeeType(),
                    launch.kernel->getParamDecl(i)->getType())) {
      return std::nullopt;
    }
    launch.addresses.push_back(address);
  }
  return launch;
}

Rewritable syntax_of(const Unit& unit, const clang::CUDAKernelCallExpr& call) {
  const auto is_written = [](const clang::Expr* part) { return !part->isDefaultArgument(); };
  const auto parts = static_cast<std::size_t>(
      call.getConfig() != nullptr
          ? std::ranges::count_if(llvm::ArrayRef(call.getConfig()->getArgs(), call.getConfig()->getNumArgs()),
                                  is_written)
          : 0);
  if (parts < 2) {
    return {.obstacle = "Clang could not parse it"};
  }
  const std::optional<LaunchSyntax> plain = in_place(unit, call, parts);
  Rewritable result = plain ? Rewritable{plain} : through_macros(unit, call, parts);
  if (const auto& syntax = result.syntax;
      syntax &&
      hides_template_arguments(
          without_address(*call.getCallee()),
          syntax->callee.in(plain ? unit.bytes_of(span_of_launch(unit, call).file) : syntax->written_out))) {
    return {.obstacle = "a macro gives the kernel's template arguments"};
  }
  return result;
}

Rewritable syntax_of(const Unit& unit, const clang::CallExpr& call, const std::string& name) {
  const std::optional<ListedLaunch> launch = listed_launch(call);
  if (!launch) {
    return {.obstacle =
                "it goes through " + name +
                (name == "cudaLaunchKernel" ? ", with arguments that cannot be told from the source" : "")};
  }
  bool is_written = written_span(unit, call).has_value();
  const auto text_of = [&](const clang::Expr& part) -> std::string {
    if (part.isDefaultArgument()) {
      return "0";
    }
    const std::optional<FileSpan> span = written_span(unit, part);
    is_written = is_written && span;
    return span ? unit.text_of(*span) : "";
  };
  // The array is read as the call would read it, since it may have been changed since it was made.
  const std::string array = text_of(*call.getArg(3)->IgnoreParenCasts());
  std::vector<std::string> values;
  for (const clang::Expr* address : launch->addresses) {
    values.push_back(fmt::format("*(decltype({})){}[{}]", text_of(*address), array, values.size()));
  }
  const clang::Expr& callee = without_address(*call.getArg(0));
  const std::string kernel = text_of(callee);
  const std::optional<LaunchSyntax> syntax =
      launch_in(fmt::format("({}<<<{}, {}, {}, {}>>>({}), cudaPeekAtLastError())", kernel,
                            text_of(*call.getArg(1)), text_of(*call.getArg(2)), text_of(*call.getArg(4)),
                            text_of(*call.getArg(5)), join(values, ", ")),
                4);
  return is_written && syntax && !hides_template_arguments(callee, kernel)
             ? Rewritable{syntax}
             : Rewritable{.obstacle = "it goes through cudaLaunchKernel, inside a macro"};
}

}  // namespace kernhone
