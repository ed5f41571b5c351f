#include "report/markup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "kernel/tokens.hpp"
#include "support/text.hpp"

namespace kernhone::markup {
namespace {

bool is_keyword(std::string_view word) {
  static const std::set<std::string_view> keywords = {
      "auto",     "bool",   "break",  "case",     "char",     "class",     "const",   "constexpr",
      "continue", "do",     "double", "else",     "enum",     "extern",    "false",   "float",
      "for",      "if",     "inline", "int",      "long",     "namespace", "return",  "short",
      "sizeof",   "static", "struct", "switch",   "template", "true",      "typedef", "typename",
      "unsigned", "using",  "void",   "volatile", "while"};
  return keywords.contains(word) || (word.starts_with("__") && word.ends_with("__"));
}

std::string coloured(std::string_view text, const char* colour) {
  return colour == nullptr ? escaped(text) : fmt::format("<span class={}>{}</span>", colour, escaped(text));
}

std::string highlighted(std::string_view code) {
  std::string html;
  std::size_t done = 0;
  const auto until = [&](std::size_t end) {
    const std::string_view gap = code.substr(done, end - done);
    html += coloured(gap, trim(gap).empty() ? nullptr : "comment");
  };
  for (const Token& token : tokenize(code)) {
    until(token.range.begin);
    html += coloured(token.range.in(code),
                     token.kind == Token::Kind::directive                                      ? "directive"
                     : token.kind == Token::Kind::number || token.kind == Token::Kind::literal ? "literal"
                     : is_keyword(token.text)                                                  ? "keyword"
                                                                                               : nullptr);
    done = token.range.end;
  }
  until(code.size());
  return html;
}

}  // namespace

std::string escaped(std::string_view text) {
  return replace_all(replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;"),
                     "\"", "&quot;");
}

std::string paragraph(std::string_view text) { return text.empty() ? "" : "<p>" + escaped(text) + "</p>\n"; }

std::string titled_list(std::string_view title, const std::vector<std::string>& items) {
  std::string html;
  for (const std::string& item : items) {
    html += "<li>" + escaped(item);
  }
  return items.empty() ? "" : fmt::format("<h4>{}</h4><ul>{}</ul>\n", escaped(title), html);
}

std::string folded(std::string_view title, std::string_view html) {
  return fmt::format("<details><summary>{}</summary>{}</details>\n", escaped(title), html);
}

std::string block(std::string_view text) { return "<pre class=prose>" + escaped(text) + "</pre>"; }

std::string code_block(std::string_view code) { return "<pre>" + highlighted(code) + "</pre>"; }

std::string diff_block(std::string_view patch) {
  std::string html;
  bool in_hunk = false;
  for (const std::string& line :
       lines_of(clean_text(patch.substr(std::min(patch.find("\ndiff --git"), patch.size()))))) {
    in_hunk = line.starts_with("@@") || (in_hunk && !line.starts_with("diff --git") && line != "-- ");
    if (line.starts_with("@@") || (!in_hunk && line.starts_with("+++ "))) {
      html += fmt::format("<b>{}</b>", escaped(in_hunk ? line : line.substr(line.find('/') + 1)));
    } else if (in_hunk && !line.empty()) {
      html += fmt::format("<{0}>{1}{2}</{0}>",
                          line[0] == '+'   ? "ins"
                          : line[0] == '-' ? "del"
                                           : "div",
                          escaped(line.substr(0, 1)), highlighted(line.substr(1)));
    }
  }
  return "<pre class=diff>" + html + "</pre>";
}

}  // namespace kernhone::markup
