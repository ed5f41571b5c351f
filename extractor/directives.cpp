#include "extractor/directives.hpp"

#include <span>

#include "extractor/clang.hpp"
#include "kernel/program.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

struct Line {
  // With line splices removed, and `#` however it was spelled.
  std::vector<std::string> words;
  TextRange range;

  std::string_view word(std::size_t index) const {
    return index < words.size() ? std::string_view(words[index]) : "";
  }
  std::string_view directive() const { return word(0) == "#" ? word(1) : ""; }
};

std::vector<Line> logical_lines(const std::string& text) {
  clang::LangOptions language;
  language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus14 = language.CPlusPlus17 = 1;
  language.LineComment = language.Digraphs = language.RawStringLiterals = 1;
  clang::Lexer lexer({}, language, text.data(), text.data(), text.data() + text.size());
  std::vector<Line> lines;
  clang::Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(clang::tok::eof); lexer.LexFromRawLexer(token)) {
    const auto end = static_cast<std::size_t>(lexer.getBufferLocation() - text.data());
    const std::size_t begin = end - token.getLength();
    if (lines.empty() || token.isAtStartOfLine()) {
      lines.push_back({.range = {begin, end}});
    }
    std::string word;
    for (const char* at = text.data() + begin; at < text.data() + end;) {
      const auto [letter, size] = clang::Lexer::getCharAndSizeNoWarn(at, language);
      word += letter;
      at += size;
    }
    const bool is_hash = token.isOneOf(clang::tok::hash, clang::tok::hashhash);
    lines.back().words.push_back(is_hash ? clang::tok::getPunctuatorSpelling(token.getKind()) : word);
    lines.back().range.end = end;
  }
  return lines;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_allowed_header(const Kernel& kernel, const std::string& header) {
  namespace stdlib = clang::tooling::stdlib;
  const std::string name = header.substr(1, header.size() - 2);
  if (header.size() < 3 || !(header.starts_with('<') ? header.ends_with('>') : header.ends_with('"')) ||
      contains(name, "..") ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyzC0123456789_./") != std::string::npos) {
    return false;
  }
  const std::string angled = "<" + name + ">";
  const std::string folder = name.substr(0, name.find('/') + 1);
  return stdlib::Header::named(angled) || stdlib::Header::named(angled, stdlib::Lang::C) ||
         is_one_of(folder, {"cooperative_groups/", "cub/", "cuda/", "hip/", "nv/", "thrust/"}) ||
         is_one_of(name,
                   {"cooperative_groups.h", "cuComplex.h", "cuda.h", "cuda_awbarrier.h",
                    "cuda_awbarrier_primitives.h", "cuda_bf16.h", "cuda_fp16.h", "cuda_fp8.h",
                    "cuda_pipeline.h", "cuda_pipeline_primitives.h", "cuda_runtime.h", "cuda_runtime_api.h",
                    "curand_kernel.h", "device_functions.h", "device_launch_parameters.h", "math_constants.h",
                    "mma.h", "vector_functions.h", "vector_types.h"}) ||
         contains(kernel.source, "#include " + angled + "\n");
}

bool is_allowed_pragma(std::string_view text) {
  return text.starts_with("unroll") || text.starts_with("nounroll") || text.starts_with("nv_diag") ||
         text == "once";
}

std::optional<Use> forbidden_in(const Line& line, bool pastes) {
  const std::string_view name = line.directive();
  if (is_one_of(name, {"include", "include_next", "import", "embed"})) {
    return Use{
        .what = fmt::format("this #{} could read any file", name),
        .advice =
            "write plain lines such as `#include <cuda_fp16.h>`, with toolkit or standard headers only"};
  }
  if (name == "pragma" && !is_allowed_pragma(line.word(2))) {
    return Use{.what = fmt::format("`#pragma {}` could change the meaning of other code", line.word(2)),
               .advice = "use only `#pragma unroll` and `#pragma kernhone`"};
  }
  if (!is_one_of(name, {"", "define", "undef", "if", "ifdef", "ifndef", "elif", "else", "endif", "error",
                        "pragma"})) {
    return Use{.what = fmt::format("the directive #{} is not allowed", name), .advice = "remove it"};
  }
  for (std::size_t i = 0; i < line.words.size(); ++i) {
    const std::string& word = line.words[i];
    const bool is_plain_pragma = word == "_Pragma" && line.word(i + 2).starts_with('"') &&
                                 is_allowed_pragma(line.word(i + 2).substr(1));
    // Pasting could build one of these from any start of it.
    for (const std::string_view builtin : {"__has_include", "__has_embed", "_Pragma", "__pragma"}) {
      if (!is_plain_pragma && (word.starts_with(builtin) || (pastes && builtin.starts_with(word)))) {
        return Use{.what = fmt::format("{} could look at files or change the meaning of other code", builtin),
                   .advice = "remove it"};
      }
    }
  }
  return std::nullopt;
}

std::optional<Use> forbidden_in(const Placement::Piece& piece, bool pastes) {
  // The last line shows that no comment or literal runs on into the code after the variant.
  const std::string text = piece.text + "\n@";
  const std::vector<Line> lines = logical_lines(text);
  const auto at = [&](std::size_t offset, Use use) {
    use.line = piece.line + line_at(text, offset) - 1;
    return use;
  };
  for (const char* trigraph : {"?\?=", "?\?/"}) {
    if (contains(text, trigraph)) {
      return at(text.find(trigraph),
                {.what = "compilers differ on what a trigraph means", .advice = "remove it"});
    }
  }
  for (const Line& line : lines) {
    if (const auto use = forbidden_in(line, pastes)) {
      return at(line.range.begin, *use);
    }
  }
  if (lines.empty() || lines.back().range != TextRange{text.size() - 1, text.size()} ||
      lines.back().word(0) != "@") {
    return at(piece.text.size(),
              {.what = "a comment or a line does not end", .advice = "check that the code is complete"});
  }
  return std::nullopt;
}

// One #if with its other branches.
struct Choice {
  // The #if, each #elif and the #else.
  std::vector<const Line*> heads;
  // Branches to force; one past the last takes none of them, and -1 leaves the choice to the preprocessor.
  std::vector<int> ways;
  // Choices with the same conditions go the same way.
  std::string conditions;
};

std::string spelled(std::span<const Line> lines) {
  std::string text = "\n";
  for (const Line& line : lines) {
    text += join(line.words, " ") + "\n";
  }
  return text;
}

void choose_ways(Choice& choice, const Line& end, const std::string& original) {
  const Line& first = *choice.heads.front();
  const bool is_default = first.directive() == "ifndef" && &end == &first + 2 &&
                          (&first)[1].directive() == "define" && (&first)[1].word(2) == first.word(2) &&
                          !first.word(2).starts_with('_');
  const bool is_constant =
      first.words == std::vector<std::string>{"#", "if", "0"} && choice.heads.size() == 1;
  const bool has_else = choice.heads.back()->directive() == "else";
  for (std::size_t i = 0; i < choice.heads.size(); ++i) {
    choice.conditions += spelled({choice.heads[i], 1});
    const Line* next = i + 1 < choice.heads.size() ? choice.heads[i + 1] : &end;
    // A branch that the user wrote for another configuration is not the variant's doing.
    const bool is_old = is_default || is_constant || contains(original, spelled({choice.heads[i], next + 1}));
    const int way = is_old ? -1 : static_cast<int>(i);
    if (std::ranges::count(choice.ways, way) == 0) {
      choice.ways.push_back(way);
    }
  }
  if (!has_else && choice.ways != std::vector{-1}) {
    choice.ways.push_back(static_cast<int>(choice.heads.size()));
  }
}

std::vector<Choice> choices_in(const std::vector<Line>& lines, const std::string& original) {
  std::vector<Choice> open;
  std::vector<Choice> choices;
  for (const Line& line : lines) {
    if (line.directive().starts_with("if")) {
      open.push_back({.heads = {&line}});
    } else if (line.directive().starts_with("el") && !open.empty()) {
      open.back().heads.push_back(&line);
    } else if (line.directive() == "endif" && !open.empty()) {
      choose_ways(open.back(), line, original);
      choices.push_back(std::move(open.back()));
      open.pop_back();
    }
  }
  return choices;
}

// Every offset and line stays as it is.
void force(std::string& code, const Choice& choice, int way) {
  for (std::size_t i = 0; way >= 0 && i < choice.heads.size() && choice.heads[i]->directive() != "else";
       ++i) {
    const TextRange range = choice.heads[i]->range;
    std::string text = fmt::format("#{} {:d}", i == 0 ? "if" : "elif", static_cast<int>(i) == way);
    text.append(static_cast<std::size_t>(std::ranges::count(range.in(code), '\n')), '\n');
    text.resize(range.end - range.begin, ' ');
    code.replace(range.begin, text.size(), text);
  }
}

}  // namespace

std::optional<Use> forbidden_directive(const Kernel& kernel, const Variant& variant) {
  const auto line_of = [&](const std::string& text) {
    return line_at(variant.text, std::min(variant.text.find(text), variant.text.size()));
  };
  for (const std::string& header : variant.includes) {
    if (!is_allowed_header(kernel, header)) {
      return Use{
          .what = fmt::format("#include {} is not a header of the toolkit or the standard library", header),
          .advice = "remove it; the variant already sees all of the kernel's source",
          .line = line_of(header)};
    }
  }
  // These two are copied into the program as they are written.
  std::vector<std::string> copied;
  std::ranges::transform(variant.scratch, std::back_inserter(copied), &Scratch::type);
  std::ranges::transform(variant.plan, std::back_inserter(copied), &PlannedLaunch::template_arguments);
  for (const std::string& text : copied) {
    if (text.find_first_of(";{}#\"'\\\n") != std::string::npos || contains(text, "<%") ||
        contains(text, "/*") || contains(text, "//") || forbidden_in(Placement::Piece{text}, true)) {
      return Use{.what = fmt::format("`{}` is not a type or a list of template arguments", text),
                 .advice = "write only types and integers there",
                 .line = line_of(text)};
    }
  }
  const std::string all = spelled(logical_lines(variant.code)) + kernel.source;
  for (const Placement::Piece& piece : place(kernel, variant, default_config(variant)).pieces) {
    if (auto use = forbidden_in(piece, contains(all, "##"))) {
      return use;
    }
  }
  return std::nullopt;
}

std::vector<Variant> branches_of(const Kernel& kernel, const Variant& variant, std::size_t limit) {
  const std::vector<Line> lines = logical_lines(variant.code);
  std::vector<Choice> choices = choices_in(lines, spelled(logical_lines(kernel.source)));
  std::map<std::pair<std::string, std::vector<int>>, std::vector<const Choice*>> alike;
  for (Choice& choice : choices) {
    const bool may_change = std::ranges::any_of(lines, [&](const Line& line) {
      return is_one_of(line.directive(), {"define", "undef"}) && contains(choice.conditions, line.word(2));
    });
    choice.conditions += may_change ? std::to_string(choice.heads.front()->range.begin) : "";
    alike[{choice.conditions, choice.ways}].push_back(&choice);
  }
  std::vector<Variant> variants = {variant};
  for (const auto& [key, group] : alike) {
    if (variants.size() * key.second.size() > limit) {
      return {};
    }
    std::vector<Variant> more;
    for (const Variant& earlier : variants) {
      for (const int way : key.second) {
        more.push_back(earlier);
        for (const Choice* choice : group) {
          force(more.back().code, *choice, way);
        }
      }
    }
    variants = std::move(more);
  }
  return variants;
}

}  // namespace kernhone
