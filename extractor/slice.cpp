#include "extractor/slice.hpp"

#include "extractor/functor.hpp"
#include "kernel/expression.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using llvm::dyn_cast;

// A stretch of a project's file, or a directive made here, on its way into the source.
struct Piece {
  clang::SourceLocation at;
  FileSpan span;
  std::vector<Edit> edits;
  // Null for a directive, which may stand in any scope.
  const std::vector<std::string>* scopes = nullptr;
  std::string made;
  // Where it starts in the source.
  std::size_t offset = 0;
};

class SourceWriter {
 public:
  SourceWriter(const Outline& outline, const Needs& needs) : outline_(outline), unit_(outline.unit()) {
    for (const Macro& macro : needs.settings) {
      source_ += text_of(definition_of(macro)) + "\n";
    }
    const std::string hip_header = "<hip/hip_runtime.h>";
    source_ +=
        unit_.preprocessor.isMacroDefined("KERNHONE_HIP_RUNTIME_H") ? "#include " + hip_header + "\n" : "";
    for (const std::string& header : needs.headers) {
      source_ += header == hip_header || is_opencl() ? "" : "#include " + header + "\n";
    }
    collect(needs);
    std::ranges::stable_sort(pieces_, [&](const Piece& a, const Piece& b) {
      return a.at != b.at && unit_.sources.isBeforeInTranslationUnit(a.at, b.at);
    });
    merge_overlaps();
    // An #undef after the last declaration would only hide the macro from variants.
    while (!pieces_.empty() && pieces_.back().scopes == nullptr &&
           pieces_.back().made.starts_with("#undef")) {
      pieces_.pop_back();
    }
    for (Piece& piece : pieces_) {
      write(piece);
    }
    enter({});
  }

  const std::string& source() const { return source_; }

  TextRange range_of(const FileSpan& span) const {
    for (const Piece& piece : pieces_) {
      if (piece.made.empty() && piece.span.holds(span)) {
        return {piece.offset + text_of(piece, span.bytes.begin).size(),
                piece.offset + text_of(piece, span.bytes.end).size()};
      }
    }
    return {};
  }

 private:
  bool is_opencl() const { return unit_.context.getLangOpts().OpenCL; }

  Piece piece_of(const FileSpan& span) const {
    const TextRange bytes = outline_.text(span.file).with_comments(span.bytes);
    return {unit_.sources.getComposedLoc(span.file, static_cast<unsigned>(bytes.begin)), {span.file, bytes}};
  }

  Piece directive_at(clang::SourceLocation location) const {
    const FileSpan span = unit_.span_of(location);
    const auto tokens = outline_.text(span.file).tokens_in(span.bytes);
    return piece_of({span.file, tokens.empty() ? span.bytes : tokens.front().range});
  }

  Piece definition_of(const Macro& macro) const {
    const clang::SourceRange range(macro.info->getDefinitionLoc(), macro.info->getDefinitionEndLoc());
    if (unit_.sources.isWrittenInCommandLineFile(range.getBegin())) {
      return {.at = range.getBegin(), .made = "#define " + unit_.text_of(unit_.span_of(range))};
    }
    return directive_at(range.getBegin());
  }

  void collect(const Needs& needs) {
    for (const auto& [item, edits] : needs.items) {
      Piece& piece = pieces_.emplace_back(piece_of(outline_.whole(*item)));
      piece.edits = edits;
      piece.scopes = &item->scopes;
    }
    if (const Lifted* lambda = needs.lambda) {
      pieces_.push_back({.at = unit_.sources.getComposedLoc(lambda->body.file,
                                                            static_cast<unsigned>(lambda->body.bytes.begin)),
                         .scopes = &lambda->scopes,
                         .made = lambda->text});
    }
    for (const Macro& macro : needs.macros) {
      if (std::ranges::count(needs.settings, macro.info, &Macro::info) == 0) {
        pieces_.push_back(definition_of(macro));
      }
      if (const auto undefined = unit_.trace.undefined.find(macro.info);
          undefined != unit_.trace.undefined.end()) {
        pieces_.push_back({.at = undefined->second,
                           .span = unit_.span_of(undefined->second),
                           .made = "#undef " + macro.name->getName().str()});
      }
    }
    for (const clang::SourceLocation pragma :
         needs.packs || is_opencl() ? unit_.trace.pragmas : std::vector<clang::SourceLocation>()) {
      if (Piece piece = directive_at(pragma); pragma.isFileID() && (contains(text_of(piece), "pragma pack") ||
                                                                    contains(text_of(piece), " OPENCL "))) {
        pieces_.push_back(std::move(piece));
      }
    }
  }

  void merge_overlaps() {
    std::vector<Piece> merged;
    for (Piece& piece : pieces_) {
      Piece* last = merged.empty() ? nullptr : &merged.back();
      if (last == nullptr || !last->made.empty() || last->span.file != piece.span.file ||
          piece.span.bytes.begin >= last->span.bytes.end) {
        merged.push_back(std::move(piece));
        continue;
      }
      last->span.bytes.end = std::max(last->span.bytes.end, piece.span.bytes.end);
      for (const Edit& edit : piece.edits) {
        if (std::ranges::count(last->edits, edit.range, &Edit::range) == 0) {
          last->edits.push_back(edit);
        }
      }
    }
    pieces_ = std::move(merged);
  }

  // Up to the file's offset `end`.
  std::string text_of(const Piece& piece, std::size_t end = std::string::npos) const {
    if (!piece.made.empty()) {
      return piece.made;
    }
    const TextRange part{piece.span.bytes.begin, std::min(end, piece.span.bytes.end)};
    std::vector<Edit> edits;
    for (const Edit& edit : piece.edits) {
      if (edit.range.end <= part.end) {
        edits.push_back({{edit.range.begin - part.begin, edit.range.end - part.begin}, edit.text});
      }
    }
    return clean_text(apply_edits(part.in(unit_.bytes_of(piece.span.file)), edits));
  }

  void separate() {
    if (!source_.empty() && !source_.ends_with("\n\n")) {
      source_ += '\n';
    }
  }

  void enter(const std::vector<std::string>& scopes) {
    const auto common = static_cast<std::size_t>(std::ranges::mismatch(open_, scopes).in1 - open_.begin());
    for (; open_.size() > common; open_.pop_back()) {
      separate();
      source_ += "}\n";
    }
    while (open_.size() < scopes.size()) {
      separate();
      source_ += open_.emplace_back(scopes[open_.size()]) + "\n";
    }
  }

  void write(Piece& piece) {
    if (piece.scopes != nullptr) {
      enter(*piece.scopes);
    }
    if (piece.scopes != nullptr || !after_directive_) {
      separate();
    }
    after_directive_ = piece.scopes == nullptr;
    piece.offset = source_.size();
    source_ += text_of(piece) + "\n";
  }

  const Outline& outline_;
  const Unit& unit_;
  std::vector<Piece> pieces_;
  std::vector<std::string> open_;
  bool after_directive_ = false;
  std::string source_;
};

using Constants = std::map<std::string, std::int64_t>;

std::string name_from(const clang::FunctionDecl& kernel, const clang::NamedDecl& declaration) {
  std::string name = declaration.getNameAsString();
  for (const auto* scope = declaration.getDeclContext(); !scope->Encloses(kernel.getDeclContext());
       scope = scope->getParent()) {
    const auto* named = dyn_cast<clang::NamedDecl>(scope);
    if (named != nullptr && !scope->isTransparentContext() && !name_of(*named).empty()) {
      name = named->getNameAsString() + "::" + name;
    }
  }
  return name;
}

void add_constants(const clang::FunctionDecl& kernel, const clang::Decl& declaration, Constants& constants) {
  if (declaration.isTemplated() || declaration.isInvalidDecl() ||
      llvm::isa<clang::ClassTemplateSpecializationDecl, clang::VarTemplateSpecializationDecl>(declaration)) {
    return;
  }
  if (const auto* enumerator = dyn_cast<clang::EnumConstantDecl>(&declaration)) {
    constants[name_from(kernel, *enumerator)] = enumerator->getInitVal().extOrTrunc(64).getSExtValue();
  } else if (const auto* variable = dyn_cast<clang::VarDecl>(&declaration)) {
    const bool is_constant = variable->hasInit() && !variable->getInit()->isValueDependent() &&
                             variable->isUsableInConstantExpressions(variable->getASTContext());
    if (const clang::APValue* value = is_constant ? variable->evaluateValue() : nullptr;
        value != nullptr && value->isInt()) {
      constants[name_from(kernel, *variable)] = value->getInt().extOrTrunc(64).getSExtValue();
    }
  } else if (const auto* tag = dyn_cast<clang::TagDecl>(&declaration)) {
    for (const clang::Decl* member : tag->decls()) {
      add_constants(kernel, *member, constants);
    }
  }
}

using MacroTable = std::map<std::string, const clang::MacroInfo*>;

// The table is a copy, as a macro is not expanded inside itself.
std::string expanded(const Unit& unit, const std::string& name, MacroTable macros) {
  const auto macro = macros.extract(name);
  if (macro.empty()) {
    return name;
  }
  std::string text;
  for (const clang::Token& token : macro.mapped()->tokens()) {
    const std::string spelling = unit.preprocessor.getSpelling(token);
    text += token.is(clang::tok::numeric_constant) ? spelling.substr(0, spelling.find_last_not_of("uUlL") + 1)
                                                   : expanded(unit, spelling, macros);
    text += token.is(clang::tok::coloncolon) ? "" : " ";
  }
  return replace_all(text, " ::", "::");
}

void add_macro_constants(const Unit& unit, const Needs& needs, const std::string& source,
                         Constants& constants) {
  MacroTable macros;
  for (const Macro& macro : needs.macros) {
    const std::string name = macro.name->getName().str();
    // One that changes within the source has no single value.
    if (macro.info->isObjectLike() && std::ranges::count(needs.macros, macro.name, &Macro::name) == 1 &&
        !contains(source, "#undef " + name + "\n")) {
      macros.emplace(name, macro.info);
    }
  }
  const Constants declared = constants;
  const Lookup lookup = [&](const std::string& name) {
    return declared.contains(name) ? std::optional(Value{declared.at(name)}) : std::nullopt;
  };
  for (const auto& [name, info] : macros) {
    const std::string text = expanded(unit, name, macros);
    try {
      const std::int64_t value = evaluate(parse_expression(text), lookup).number;
      // `#define N A + B` means one thing in a plan and another in the patch that prints the plan.
      const bool is_whole = evaluate(parse_expression("3 * " + text + " * 5"), lookup).number / 15 == value;
      if (is_whole && (text.starts_with('(') || text.find_first_of("*/%<>&|^?") == std::string::npos)) {
        constants[name] = value;
      }
    } catch (const ExpressionError&) {
      constants.erase(name);
    }
  }
}

// Of the macro use in whose argument the span is written, or null.
const clang::MacroInfo* macro_around(const Unit& unit, const clang::FunctionDecl& call,
                                     const FileSpan& span) {
  const clang::SourceLocation brace = as_written(call).getBody()->getBeginLoc();
  const auto uses = unit.trace.macro_uses.find(span.file);
  if (brace.isFileID() || uses == unit.trace.macro_uses.end()) {
    return nullptr;
  }
  const auto use = std::ranges::find(uses->second, unit.sources.getExpansionLoc(brace), &Trace::MacroUse::at);
  return use != uses->second.end() ? use->macro.info : nullptr;
}

Function describe_operator(const Outline& outline, const clang::CXXMethodDecl& call, const Lifted* lambda,
                           const SourceWriter& writer) {
  const Unit& unit = outline.unit();
  const std::vector<const Item*> items = outline.items_at(as_written(call).getLocation());
  const FileSpan around = items.empty() ? FileSpan() : outline.whole(*items.front());
  Function function{.name = "operator()",
                    .on_host = call.hasAttr<clang::CUDAHostAttr>(),
                    .call = CallOperator{.is_lambda = lambda != nullptr}};
  CallOperator& facts = *function.call;
  if (lambda != nullptr) {
    facts.preamble = writer.source().find(lambda->text);
    function.extracted = {facts.preamble + lambda->call.begin, facts.preamble + lambda->call.end};
    for (const Closure::Member& member : lambda->closure.members) {
      if (member.variable != nullptr && member.is_read &&
          call.getParent()->getLambdaCaptureDefault() != clang::LCD_None) {
        facts.capturable.push_back(member.variable->getNameAsString());
      }
    }
  } else {
    facts.preamble = writer.range_of(around).begin;
    const clang::FunctionDecl& written = as_written(call);
    function.extracted = writer.range_of(unit.span_of({written.getOuterLocStart(), written.getEndLoc()}));
  }
  const std::optional<FileSpan> body = body_span(unit, call);
  if (!body || !around.holds(*body) || unit.place_of(*body).file.starts_with("../")) {
    return function;
  }
  function.original = unit.place_of(*body);
  facts.surroundings = unit.place_of(around);
  if (const auto parameters = lambda != nullptr ? lambda->parameters : parameters_span(unit, call);
      parameters && around.holds(*parameters)) {
    facts.parameters = unit.place_of(*parameters);
  }
  if (const clang::MacroInfo* macro = macro_around(unit, call, *body)) {
    facts.in_macro = true;
    facts.commas_split = !macro->isVariadic();
  }
  return function;
}

}  // namespace

Slice slice_of(const Outline& outline, const clang::FunctionDecl& kernel, const Needs& needs,
               const clang::CXXMethodDecl* call, const std::string& functor) {
  const Unit& unit = outline.unit();
  const SourceWriter writer(outline, needs);
  Slice slice{.source = writer.source()};
  const auto add_function = [&](const clang::FunctionDecl& function) {
    const FileSpan span = outline.whole(function);
    const TextRange extracted = writer.range_of(span);
    const SourceRange place = unit.place_of(span);
    // The use of a macro that makes nothing but the kernel stands for its definition, and a plan can go after
    // it.
    const std::vector<const Item*> items = outline.items_over(span);
    const bool stands_alone = &function == &kernel && items.size() == 1 && &declared_by(*items[0]) == &kernel;
    const bool editable = function.getBody() != nullptr &&
                          (function.getBody()->getBeginLoc().isFileID() || stands_alone) &&
                          !place.file.starts_with("../") && extracted.in(slice.source) == unit.text_of(span);
    slice.functions.push_back({.name = function.getNameAsString(),
                               .extracted = extracted,
                               .original = editable ? std::optional(place) : std::nullopt,
                               .on_host = function.hasAttr<clang::CUDAHostAttr>()});
    slice.function_keys.push_back(unit.key_of(function));
  };
  add_function(kernel);
  if (call != nullptr) {
    slice.functions.emplace_back(describe_operator(outline, *call, needs.lambda, writer)).call->functor =
        functor;
    slice.function_keys.push_back(function_key(unit, *call));
  }
  for (const auto& [item, edits] : needs.items) {
    const clang::Decl& declared = declared_by(*item);
    const auto* function = dyn_cast<clang::FunctionDecl>(&declared);
    if (function != nullptr && function->doesThisDeclarationHaveABody() && !function->isCXXClassMember() &&
        function->hasAttr<clang::CUDADeviceAttr>()) {
      add_function(*function);
    }
    add_constants(kernel, declared, slice.constants);
  }
  add_macro_constants(unit, needs, slice.source, slice.constants);
  return slice;
}

}  // namespace kernhone
