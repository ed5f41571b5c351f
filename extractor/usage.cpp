#include "extractor/usage.hpp"

#include "extractor/needs.hpp"
#include "extractor/use_finder.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

namespace tok = clang::tok;

constexpr std::string_view entry_prefix = "kernhone_entry_";

// What the AST cannot show: macros, the variant's braces, and the code that Clang gave up on.
class TokenChecker {
 public:
  TokenChecker(const Unit& unit, const Subject& subject, std::vector<Use>& uses) : unit_(unit), uses_(uses) {
    std::ranges::copy_if(unit.trace.tokens, std::back_inserter(tokens_), [&](const clang::Token& token) {
      return !subject.is_variant || variant_line(unit, token.getLocation()) > 0;
    });
  }

  void check_launches() {
    for (const clang::Token& token : tokens_) {
      if (token.is(tok::lesslessless)) {
        add(Use{Use::Kind::borrowed, "it launches a kernel itself, as host code or a device-side launch",
                "put launches in `#pragma kernhone launch` lines"},
            token.getLocation());
      }
    }
  }

  void check_braces() {
    int depth = 0;
    clang::SourceLocation last;
    for (const clang::Token& token : unit_.trace.tokens) {
      const bool inside = variant_line(unit_, token.getLocation()) > 0;
      if (inside) {
        depth += static_cast<int>(token.is(tok::l_brace)) - static_cast<int>(token.is(tok::r_brace));
        last = token.getLocation();
      }
      if (depth < 0 || (depth > 0 && !inside)) {
        add(Use{.what = depth < 0 ? "it closes the namespace that it is placed in"
                                  : "it leaves a scope open over the code after it",
                .advice = "pair every brace, in macros and in each #if branch too"},
            last);
        return;
      }
    }
  }

  void check_macros() {
    const char* advice = "choose another name, or use a constexpr constant or a `tune` line";
    const auto is_variants = [&](const clang::MacroInfo& info) {
      return variant_line(unit_, info.getDefinitionLoc()) > 0;
    };
    std::set<const clang::MacroInfo*> repeated;
    for (const auto& [name, state] : unit_.preprocessor.macros()) {
      for (const auto* step = unit_.preprocessor.getLocalMacroDirectiveHistory(name); step != nullptr;
           step = step->getPrevious()) {
        if (variant_line(unit_, step->getLocation()) == 0) {
          continue;
        }
        const auto* definition = llvm::dyn_cast<clang::DefMacroDirective>(step);
        const clang::MacroInfo* before =
            step->getPrevious() != nullptr ? step->getPrevious()->getMacroInfo() : nullptr;
        if (before != nullptr && definition != nullptr &&
            definition->getInfo()->isIdenticalTo(*before, unit_.preprocessor, true)) {
          repeated.insert(definition->getInfo());
        } else if ((before != nullptr && (!is_variants(*before) || repeated.contains(before))) ||
                   is_taken(*name)) {
          add(Use{.what = fmt::format("the macro `{}` changes the meaning of the code after the variant",
                                      name->getName().str()),
                  .advice = advice},
              step->getLocation());
        }
      }
    }
    for (const auto& [file, uses] : unit_.trace.macro_uses) {
      for (const Trace::MacroUse& use : uses) {
        if (is_variants(*use.macro.info) && !repeated.contains(use.macro.info) &&
            variant_line(unit_, use.at) == 0) {
          add(Use{.what = fmt::format(
                      "the macro `{}` changes the meaning of the code after the variant, or of its plan",
                      use.macro.name->getName().str()),
                  .advice = advice},
              use.macro.info->getDefinitionLoc());
        }
      }
    }
  }

  // Every name, literal and string is taken at its worst, wherever it stands.
  void check_words() {
    std::string strings;
    for (const clang::Token& token : tokens_) {
      const std::string word = unit_.preprocessor.getSpelling(token);
      if (tok::isStringLiteral(token.getKind())) {
        strings += replace_all(replace_all(replace_all(word, "\"", ""), "\\n", " "), "\\t", " ");
        continue;
      }
      for (const Use& use : uses_in_assembly(std::exchange(strings, ""))) {
        add(use, token.getLocation());
      }
      if (token.is(tok::numeric_constant)) {
        add(use_of_literal(word), token.getLocation());
      } else if (token.getIdentifierInfo() != nullptr && !declares_locally(word)) {
        const bool for_floats = (word.ends_with('f') && is_maths_function(word.substr(0, word.size() - 1))) ||
                                (word.starts_with("__") && contains(word, "2float"));
        const bool for_halves = word.starts_with("__") && contains(word, "2half");
        add(use_of_type(for_floats ? "float" : for_halves ? "half" : word), token.getLocation());
        add(use_of_function(word), token.getLocation());
      }
    }
  }

  // Each declaration, and each `static`, must have left something in the AST to be judged.
  void check_coverage(const Examined& examined) {
    std::vector<bool> scopes;
    bool covered = true;
    bool begun = false;
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      const clang::Token& token = tokens_[i];
      covered = (begun ? covered : token.is(tok::semi) || token.is(tok::r_brace)) ||
                examined.names.contains(token.getLocation());
      begun = true;
      if (token.is(tok::l_brace)) {
        scopes.push_back(i > 0 && (tokens_[i - 1].isOneOf(tok::kw_namespace, tok::string_literal) ||
                                   (i > 1 && tokens_[i - 2].is(tok::kw_namespace))));
        covered |= scopes.back();
      } else if (token.is(tok::r_brace) && !scopes.empty()) {
        scopes.pop_back();
      }
      const bool ends =
          token.isOneOf(tok::semi, tok::l_brace, tok::r_brace) && std::ranges::count(scopes, false) == 0;
      if ((ends && !covered) ||
          (token.isOneOf(tok::kw_static, tok::kw_thread_local) && !is_specifier(examined, i))) {
        const auto error = std::ranges::find_if(
            unit_.trace.errors, [&](const auto& one) { return variant_line(unit_, one.at) > 0; });
        add(Use{.what = "this declaration cannot be checked, as it does not parse" +
                        (error != unit_.trace.errors.end() ? ": " + error->message : ""),
                .advice = unit_.context.getLangOpts().OpenCL ? "write it as standard OpenCL C"
                                                             : "write it as standard C++"},
            token.getLocation());
      }
      begun = !ends;
    }
  }

 private:
  void add(std::optional<Use> use, clang::SourceLocation at) {
    if (use) {
      use->line = variant_line(unit_, at);
      uses_.push_back(std::move(*use));
    }
  }

  // A keyword, or something that the toolkit or the kernel's source declares.
  bool is_taken(const clang::IdentifierInfo& name) const {
    if (!name.hasMacroDefinition()) {
      return false;
    }
    const auto declared = unit_.context.getTranslationUnitDecl()->lookup(&name);
    return name.isKeyword(unit_.context.getLangOpts()) || name.getName().starts_with("__") ||
           name.getName().starts_with("cuda") || std::ranges::any_of(declared, [&](const clang::Decl* one) {
             return variant_line(unit_, one->getLocation()) == 0;
           });
  }

  // `half` and `clock` are also names that people give to integers.
  bool declares_locally(const std::string& word) const {
    return (word == "half" || word == "clock") &&
           std::ranges::adjacent_find(tokens_, [&](const clang::Token& type, const clang::Token& name) {
             return type.isOneOf(tok::kw_int, tok::kw_unsigned, tok::kw_long, tok::kw_double, tok::kw_auto) &&
                    name.is(tok::identifier) && name.getIdentifierInfo()->getName() == word;
           }) != tokens_.end();
  }

  bool is_specifier(const Examined& examined, std::size_t index) const {
    for (; index < tokens_.size() && !tokens_[index].isOneOf(tok::semi, tok::l_brace, tok::equal); ++index) {
      if (examined.names.contains(tokens_[index].getLocation())) {
        return true;
      }
    }
    return false;
  }

  const Unit& unit_;
  std::vector<Use>& uses_;
  std::vector<clang::Token> tokens_;
};

void append(std::vector<Use>& uses, const std::vector<Use>& more) {
  uses.insert(uses.end(), more.begin(), more.end());
}

// The parameter that a pointer's value is plainly made from, or null.
const clang::ParmVarDecl* base_of(const clang::Expr* pointer) {
  std::set<const clang::VarDecl*> seen;
  while (pointer != nullptr) {
    const clang::Expr* bare = pointer->IgnoreParenCasts();
    pointer = nullptr;
    if (const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(bare)) {
      const auto* variable = llvm::dyn_cast<clang::VarDecl>(name->getDecl());
      if (const auto* parameter = llvm::dyn_cast_or_null<clang::ParmVarDecl>(variable)) {
        return parameter->getType()->isPointerType() ? parameter : nullptr;
      }
      pointer = variable != nullptr && seen.insert(variable).second ? variable->getInit() : nullptr;
    } else if (const auto* sum = llvm::dyn_cast<clang::BinaryOperator>(bare);
               sum != nullptr && sum->isAdditiveOp() && sum->getType()->isPointerType()) {
      pointer = sum->getLHS()->getType()->isPointerType() ? sum->getLHS() : sum->getRHS();
    } else if (const auto* address = llvm::dyn_cast<clang::UnaryOperator>(bare);
               address != nullptr && address->getOpcode() == clang::UO_AddrOf) {
      const auto* element = llvm::dyn_cast<clang::ArraySubscriptExpr>(address->getSubExpr()->IgnoreParens());
      pointer = element != nullptr ? element->getBase() : nullptr;
    }
  }
  return nullptr;
}

// Finds the parameters whose memory a function promises to reach in no other way.
class RestrictFinder : public clang::DynamicRecursiveASTVisitor {
 public:
  explicit RestrictFinder(const clang::FunctionDecl& function, int depth = 0)
      : function_(function.getDefinition()), depth_(depth) {
    if (function_ == nullptr || depth > call_depth) {
      return;
    }
    for (const clang::ParmVarDecl* parameter : function_->parameters()) {
      add(parameter->getType().isRestrictQualified() ? parameter : nullptr);
    }
    clang::DynamicRecursiveASTVisitor::TraverseStmt(function_->getBody());
  }

  bool restricts(unsigned index) const {
    return function_ != nullptr && index < function_->getNumParams() &&
           restricted_.contains(function_->getParamDecl(index));
  }

  bool VisitVarDecl(clang::VarDecl* variable) override {
    add(variable->getType().isRestrictQualified() ? base_of(variable->getInit()) : nullptr);
    return true;
  }

  // A helper's promise ends with the call, so it says nothing unless the helper gets two of the parameters.
  bool VisitCallExpr(clang::CallExpr* call) override {
    std::set<const clang::ParmVarDecl*> passed;
    for (const clang::Expr* argument : call->arguments()) {
      passed.insert(base_of(argument));
    }
    passed.erase(nullptr);
    if (const clang::FunctionDecl* callee = call->getDirectCallee(); callee != nullptr && passed.size() > 1) {
      const RestrictFinder inside(*callee, depth_ + 1);
      // The first argument of a member operator, such as a lambda's, is the object.
      const unsigned first =
          llvm::isa<clang::CXXOperatorCallExpr>(call) && callee->isCXXClassMember() ? 1 : 0;
      for (unsigned i = first; i < call->getNumArgs(); ++i) {
        add(inside.restricts(i - first) ? base_of(call->getArg(i)) : nullptr);
      }
    }
    return true;
  }

 private:
  static constexpr int call_depth = 4;

  void add(const clang::ParmVarDecl* parameter) {
    if (parameter != nullptr) {
      restricted_.insert(parameter);
    }
  }

  const clang::FunctionDecl* function_;
  int depth_;
  std::set<const clang::ParmVarDecl*> restricted_;
};

// In the Program's order. Null for one that does not parse.
std::vector<const clang::FunctionDecl*> entries_of(const Unit& unit) {
  std::vector<const clang::FunctionDecl*> kernels;
  for (const clang::Decl* declaration : unit.context.getTranslationUnitDecl()->decls()) {
    const auto* entry = llvm::dyn_cast<clang::VarDecl>(declaration);
    if (entry != nullptr && name_of(*entry).starts_with(entry_prefix)) {
      kernels.push_back(entry->hasInit() ? llvm::dyn_cast_or_null<clang::FunctionDecl>(
                                               entry->getInit()->IgnoreCasts()->getReferencedDeclOfCallee())
                                         : nullptr);
    }
  }
  return kernels;
}

std::vector<PointerParameter> pointer_parameters(const Unit& unit) {
  std::vector<PointerParameter> pointers;
  const std::vector<const clang::FunctionDecl*> kernels = entries_of(unit);
  for (std::size_t entry = 0; entry < kernels.size(); ++entry) {
    if (kernels[entry] == nullptr) {
      continue;
    }
    const RestrictFinder finder(*kernels[entry]);
    for (unsigned i = 0; i < kernels[entry]->getNumParams(); ++i) {
      if (const clang::QualType type = kernels[entry]->getParamDecl(i)->getType(); type->isPointerType()) {
        pointers.push_back({entry, i, finder.restricts(i), type->getPointeeType().isConstQualified()});
      }
    }
  }
  return pointers;
}

std::set<const clang::FunctionDecl*> running_functions(const Unit& unit) {
  std::set<const clang::FunctionDecl*> functions;
  for (const clang::FunctionDecl* kernel : entries_of(unit)) {
    for (const clang::NamedDecl* reached :
         kernel != nullptr ? reach_of(unit, *kernel).declarations : Reach().declarations) {
      if (const auto* function = llvm::dyn_cast<clang::FunctionDecl>(reached);
          function != nullptr && function->isDefined()) {
        functions.insert(function->getDefinition());
      }
    }
  }
  return functions;
}

CodeUsage usage_in(const Unit& unit, const Subject& subject) {
  CodeUsage usage{.pointers = pointer_parameters(unit)};
  for (const clang::FunctionDecl* function : running_functions(unit)) {
    append(usage.running, uses_in(unit, *function, false));
    append(usage.written,
           subject.is_variant ? std::vector<Use>() : uses_in(unit, as_written(*function), true));
  }
  const bool has_errors = std::ranges::any_of(unit.trace.errors, [&](const Trace::Complaint& error) {
    return !subject.is_variant || variant_line(unit, error.at) > 0;
  });
  // Where the original does not parse, all that it mentions counts as what it runs.
  TokenChecker tokens(unit, subject, subject.is_variant ? usage.written : usage.running);
  tokens.check_launches();
  if (subject.is_variant) {
    tokens.check_braces();
    tokens.check_macros();
    const Examined examined = examine_variant(unit, subject);
    append(usage.written, examined.uses);
    if (has_errors) {
      tokens.check_coverage(examined);
    }
  }
  if (has_errors) {
    tokens.check_words();
  }
  return usage;
}

}  // namespace

CodeUsage usage_of(const Program& program, const Subject& subject) {
  ParseJob job{
      .file = (resource_folder() / "cuda/program.cu").string(), .text = program.source, .keep_tokens = true};
  job.options.flags = program.flags;
  job.options.system_folders = program.flags.include_folders;
  job.root = resource_folder();
  // Variants use `if constexpr` and the newest instructions whatever the project's standard and architecture.
  const bool is_opencl = program.flags.language == Language::opencl;
  if (!is_opencl && !program.flags.standard.starts_with("c++2")) {
    job.options.flags.standard = "c++17";
  }
  job.options.arch = 90;
  *job.text += "\n#line 1 \"launch-plan\"\n";
  *job.text += is_opencl ? "#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable\n" : "";
  for (std::size_t i = 0; i < program.entries.size(); ++i) {
    *job.text += fmt::format("{} {}{} = {}&{};\n", is_opencl ? "__constant ulong" : "auto*", entry_prefix, i,
                             is_opencl ? "(ulong)" : "", program.entries[i]);
  }
  CodeUsage usage;
  bool lacks_headers = false;
  const auto examine = [&](const Unit& unit) {
    usage = usage_in(unit, subject);
    lacks_headers = !unit.trace.missing_headers.empty();
  };
  // The stand-ins parse ten times quicker than the toolkit's headers.
  parse(job, examine);
  job.toolkit = lacks_headers && platform_of(program.flags) == Language::cuda
                    ? find_toolkit(program.flags.compiler)
                    : std::nullopt;
  if (job.toolkit) {
    parse(job, examine);
  }
  return usage;
}

}  // namespace kernhone
