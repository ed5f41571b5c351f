#include "patch/source_text.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "kernel/declarations.hpp"
#include "kernel/tokens.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

// None for a token that is no directive.
std::vector<Token> words_of(const Token& token) {
  return token.kind == Token::Kind::directive ? tokenize(token.text.substr(1)) : std::vector<Token>();
}

bool is_directive(const Token& token, std::string_view first, std::string_view second = "") {
  const std::vector<Token> words = words_of(token);
  return words.size() > 1 && words[0].text == first && (second.empty() || words[1].text == second);
}

bool is_header_guard(const std::vector<Token>& tokens) {
  return tokens.size() > 1 && is_directive(tokens[0], "ifndef") &&
         is_directive(tokens[1], "define", words_of(tokens[0])[1].text) &&
         (tokens.size() == 2 || !tokens[2].text.starts_with("#endif"));
}

// The index of the token that closes the bracket at `open`, or of the last token.
std::size_t partner_of(const std::vector<Token>& tokens, std::size_t open, std::string_view closing) {
  int depth = 0;
  for (std::size_t i = open; i < tokens.size(); ++i) {
    depth +=
        static_cast<int>(tokens[i].text == tokens[open].text) - static_cast<int>(tokens[i].text == closing);
    if (depth == 0) {
      return i;
    }
  }
  return tokens.size() - 1;
}

std::size_t template_header_end(const std::vector<Token>& tokens) {
  return tokens.size() > 2 && tokens[0].text == "template" ? tokens[partner_of(tokens, 1, ">")].range.end : 0;
}

// Keeps every offset, and lets the lexer see continued lines and a first directive.
std::string for_lexer(std::string_view bytes) {
  std::string text = replace_all(bytes, "\\\r\n", " \\\n");
  return text.starts_with("\xEF\xBB\xBF") ? text.replace(0, 3, "   ") : text;
}

}  // namespace

std::set<std::string> names_used_in(std::string_view code) {
  std::set<std::string> names;
  for (const Token& token : tokenize(code)) {
    if (token.kind == Token::Kind::directive) {
      names.merge(names_used_in(replace_all(token.text, "#", " ")));
    } else if (token.kind == Token::Kind::identifier) {
      names.emplace(token.text);
    }
  }
  return names;
}

std::set<std::string> macros_defined_in(std::string_view code) {
  std::set<std::string> names;
  const std::string text = for_lexer(code);
  for (const Token& token : tokenize(text)) {
    if (is_directive(token, "define")) {
      names.emplace(words_of(token)[1].text);
    }
  }
  return names;
}

bool same_tokens(std::string_view one, std::string_view other) {
  return std::ranges::equal(tokenize(one), tokenize(other), {}, &Token::text, &Token::text);
}

std::string fresh_name(std::string name, const std::set<std::string>& taken) {
  while (taken.contains(name)) {
    name += '_';
  }
  return name;
}

bool is_header(std::string_view file) {
  constexpr std::string_view sources[] = {".cu", ".cpp", ".cc", ".cxx", ".c", ".C", ".hip", ".cl"};
  return std::ranges::count(sources, std::filesystem::path(file).extension().string()) == 0;
}

bool is_source(std::string_view file) {
  constexpr std::string_view headers[] = {".cuh", ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".clh"};
  return !is_header(file) ||
         std::ranges::count(headers, std::filesystem::path(file).extension().string()) > 0;
}

std::optional<Head> head_of(std::string_view declaration, std::string_view name) {
  const std::vector<Token> tokens = tokenize(declaration);
  for (std::size_t at = 0; at + 2 < tokens.size(); ++at) {
    const std::size_t open = tokens[at + 1].text == "<" ? partner_of(tokens, at + 1, ">") + 1 : at + 1;
    if (tokens[at].text != name || open >= tokens.size() || tokens[open].text != "(") {
      continue;
    }
    Head head{.template_header = std::string(declaration.substr(0, template_header_end(tokens)))};
    head.parameters =
        TextRange{tokens[open].range.end, tokens[partner_of(tokens, open, ")")].range.begin}.in(declaration);
    std::size_t first = at;
    for (; first > 2 && tokens[first - 1].text == ":" && tokens[first - 3].text != "void"; first -= 3) {
      head.qualifiers.emplace(head.qualifiers.begin(), tokens[first - 3].text);
    }
    head.before = declaration.substr(0, tokens[first].range.begin);
    return head;
  }
  return std::nullopt;
}

std::string with_specifier(std::string_view declaration, std::string_view specifier) {
  const std::vector<Token> tokens = tokenize(declaration);
  const std::size_t header = template_header_end(tokens);
  const auto first =
      std::ranges::find_if(tokens, [&](const Token& token) { return token.range.begin >= header; });
  return std::string(declaration)
      .insert(first == tokens.end() ? 0 : first->range.begin, std::string(specifier) + " ");
}

std::string fit_for_header(std::string_view code) {
  std::vector<Edit> edits;
  for (const Declaration& declaration : declarations_in(code, "variant.cu")) {
    const std::string_view text = declaration.range.in(code);
    const auto head = head_of(text, declaration.function);
    const std::set<std::string> words = names_used_in(head ? head->before : "");
    const auto has = [&](const char* word) { return words.contains(word); };
    if (head && head->template_header.empty() && head->qualifiers.empty() &&
        std::ranges::none_of(
            std::array{"static", "extern", "inline", "__forceinline__", "__inline__", "constexpr"}, has)) {
      edits.push_back({declaration.range, with_specifier(text, has("__global__") ? "static" : "inline")});
    }
  }
  return apply_edits(code, std::move(edits));
}

std::string tidy(std::string_view code) {
  std::string text;
  for (std::string& line : lines_of(trim(code))) {
    line.erase(line.find_last_not_of(" \t") + 1);
    text += line.empty() && text.ends_with("\n\n") ? "" : line + "\n";
  }
  return std::string(trim(text));
}

Edit SourceFile::replace(TextRange range, std::string_view text) const {
  const std::size_t plain_size = replace_all(bytes_, "\r\n", "\n").size();
  const bool mostly_crlf =
      2 * (bytes_.size() - plain_size) > static_cast<std::size_t>(std::ranges::count(bytes_, '\n'));
  return {range, replace_all(text, "\n", mostly_crlf ? "\r\n" : "\n")};
}

Edit SourceFile::insert_after(std::size_t offset, std::string_view lines) const {
  const std::size_t end = std::min(bytes_.find_first_of("\r\n", offset), bytes_.size());
  const std::string_view rest = TextRange{offset, end}.in(bytes_);
  const bool open_comment = contains(rest, "/*") && !contains(rest, "*/");
  if (!open_comment &&
      std::ranges::all_of(tokenize(rest), [](const Token& token) { return token.text == ";"; })) {
    return replace({end, end}, "\n" + std::string(lines));
  }
  return replace({offset, offset}, "\n" + std::string(lines) + "\n");
}

std::size_t SourceFile::first_byte() const { return bytes_.starts_with("\xEF\xBB\xBF") ? 3 : 0; }

std::size_t SourceFile::start_of_comment(std::size_t offset) const {
  const std::string text = for_lexer(bytes_.substr(0, offset));
  const std::vector<Token> tokens = tokenize(text);
  const std::size_t gap = tokens.empty() ? first_byte() : text.find('\n', tokens.back().range.end);
  if (gap == std::string::npos) {
    return offset;
  }
  // The last line that follows an empty one, unless that lies inside a comment.
  std::size_t start = tokens.empty() ? gap : gap + 1;
  for (std::size_t line = start, end = 0; (end = text.find('\n', line)) != std::string::npos;
       line = end + 1) {
    const std::string_view before = TextRange{gap, line}.in(text);
    const bool in_comment = before.rfind("/*") + 1 > before.rfind("*/") + 1;
    start = trim(TextRange{line, end}.in(text)).empty() && !in_comment ? end + 1 : start;
  }
  const bool in_comment = text.rfind("/*", start - 1) + 1 > text.rfind("*/", start - 1) + 1;
  return start > first_byte() && in_comment ? offset : start;
}

Edit SourceFile::insert_before(std::size_t offset, std::string_view lines) const {
  const std::size_t at = start_of_comment(offset);
  const bool starts_line = at == first_byte() || bytes_[at - 1] == '\n';
  return replace({at, at}, (starts_line ? "" : "\n") + std::string(lines) + "\n");
}

std::string SourceFile::comment_above(std::size_t offset) const {
  return tidy(clean_text(TextRange{start_of_comment(offset), offset}.in(bytes_)));
}

std::optional<Edit> SourceFile::include(const std::string& header, std::size_t offset,
                                        std::string condition) const {
  const std::string text = for_lexer(bytes_.substr(0, offset));
  const std::vector<Token> tokens = tokenize(text);
  const std::string line = "#include " + header;
  const bool guarded = is_header_guard(tokens);
  for (std::size_t i = guarded ? 2 : 0; i < tokens.size() && !tokens[i].text.starts_with("#if"); ++i) {
    if (trim(tokens[i].text) == line) {
      return std::nullopt;
    }
  }
  // Host compilers may read this file too.
  if (contains(text, "__CUDACC__")) {
    condition = "defined(__CUDACC__)" + (condition.empty() ? "" : " && " + condition);
  }
  const std::string lines = condition.empty() ? line : "#if " + condition + "\n" + line + "\n#endif";
  const std::size_t first =
      guarded ? 2 : static_cast<std::size_t>(!tokens.empty() && is_directive(tokens[0], "pragma", "once"));
  if (first < tokens.size() && tokens[first].kind == Token::Kind::directive) {
    return replace({tokens[first].range.begin, tokens[first].range.begin}, lines + "\n");
  }
  return insert_before(first < tokens.size() ? tokens[first].range.begin : offset, lines);
}

bool SourceFile::is_inside_function(std::size_t offset) const {
  const std::string text = for_lexer(bytes_.substr(0, offset));
  std::vector<bool> open;
  bool is_scope = false;
  for (const Token& token : tokenize(text)) {
    if (token.text == "{") {
      open.push_back(is_scope);
    } else if (token.text == "}" && !open.empty()) {
      open.pop_back();
    }
    is_scope =
        token.text == "namespace" || token.text == "extern" || (is_scope && !contains("{};(", token.text));
  }
  return std::ranges::count(open, false) > 0;
}

}  // namespace kernhone
