#include "patch/fence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "kernel/declarations.hpp"
#include "kernel/tokens.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Tokens = std::span<const Token>;

// The first byte of its line, if only blanks lie between them.
std::optional<std::size_t> line_start_at(std::string_view text, std::size_t offset) {
  const std::size_t start = offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1;
  return trim(TextRange{start, offset}.in(text)).empty() ? std::optional(start) : std::nullopt;
}

// The index of the brace that the last token closes.
std::size_t body_of(Tokens tokens) {
  int depth = 0;
  std::size_t at = tokens.size();
  do {
    --at;
    depth += static_cast<int>(tokens[at].text == "}") - static_cast<int>(tokens[at].text == "{");
  } while (depth > 0 && at > 0);
  return at;
}

struct Part {
  // A boundary is a directive, or either end of a namespace. No #if may reach across one.
  enum class Kind { boundary, kernel, device_function, other };

  Kind kind = Kind::other;
  Tokens tokens;
  std::set<std::string> declares;
  bool kept = false;
};

// Some too many do no harm.
std::set<std::string> names_declared_by(Tokens tokens) {
  std::set<std::string> names;
  const int deepest = tokens[0].text == "enum" ? 1 : 0;
  int depth = 0;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    depth +=
        static_cast<int>(contains("({[", tokens[i].text)) - static_cast<int>(contains(")}]", tokens[i].text));
    if (depth <= deepest && tokens[i].kind == Token::Kind::identifier &&
        contains("={}[;,:<", tokens[i + 1].text)) {
      names.emplace(tokens[i].text);
    }
  }
  for (const char* keyword : {"template", "public", "private", "int", "unsigned", "float", "double"}) {
    names.erase(keyword);
  }
  return names;
}

class DeviceFence {
 public:
  DeviceFence(const std::string& code, const Variant& variant, const Demands& demands)
      : file_(code), tokens_(tokenize(file_.bytes())), variant_(variant), demands_(demands) {
    find_guarded();
    find_parts(tokens_);
  }

  std::string result(std::set<std::string> wanted) {
    keep_what_is_needed(std::move(wanted));
    for (auto part = parts_.begin(); part != parts_.end();) {
      const auto end = std::find_if(part, parts_.end(), [](const Part& each) { return each.kept; });
      if (end != part) {
        fence_lines({part->tokens.data(), &end[-1].tokens.back() + 1});
        part = end;
      } else if (const Part& kept = *part++; kept.kind == Part::Kind::kernel) {
        fence_kernel(kept.tokens);
      } else if (kept.kind == Part::Kind::other && is_device_variable(text_of(kept.tokens))) {
        mention_variable(kept.tokens);
      }
    }
    return apply_edits(file_.bytes(), edits_);
  }

 private:
  // What the variant has put behind the same #if itself needs no second one.
  void find_guarded() {
    const std::string own = fmt::format("if __CUDA_ARCH__ >= {}", 10 * demands_.least_arch);
    const std::string spelled_out = "if " + demands_.arch_condition();
    std::vector<bool> open;
    for (const Token& token : tokens_) {
      const bool is_directive = token.kind == Token::Kind::directive;
      const std::string_view line = is_directive ? trim(token.text.substr(1)) : "";
      if (line.starts_with("if")) {
        open.push_back(same_tokens(line, spelled_out) ||
                       (demands_.arch_limit == 0 && same_tokens(line, own)));
      } else if (line.starts_with("el") && !open.empty()) {
        open.back() = false;
      } else if (line.starts_with("endif") && !open.empty()) {
        open.pop_back();
      }
      guarded_.push_back(is_directive || std::ranges::count(open, true) > 0);
    }
  }

  bool is_guarded(Tokens tokens) const {
    return std::ranges::all_of(tokens, [&](const Token& token) { return guarded_[&token - tokens_.data()]; });
  }

  std::string_view text_of(Tokens tokens) const {
    return tokens.empty() ? ""
                          : TextRange{tokens.front().range.begin, tokens.back().range.end}.in(file_.bytes());
  }

  void find_parts(Tokens scope) {
    for (const Declaration& declaration : declarations_in(text_of(scope), "variant.cu")) {
      const auto at = [&](std::size_t offset) {
        return std::ranges::lower_bound(scope, scope[0].range.begin + offset, {},
                                        [](const Token& token) { return token.range.begin; });
      };
      add_part({at(declaration.range.begin), at(declaration.range.end)}, declaration.function);
    }
  }

  void add_part(Tokens tokens, const std::string& function) {
    const auto has = [&](std::string_view word) {
      return std::ranges::count(tokens, word, &Token::text) > 0;
    };
    const bool is_launched = std::ranges::count(variant_.plan, function, &PlannedLaunch::kernel) > 0;
    if (tokens[0].kind == Token::Kind::directive) {
      parts_.push_back({.kind = Part::Kind::boundary, .tokens = tokens, .kept = true});
    } else if (tokens[0].text == "namespace" && has("{")) {
      tokens = tokens.first(tokens.size() - static_cast<std::size_t>(tokens.back().text == ";"));
      const std::size_t open = body_of(tokens);
      parts_.push_back({.kind = Part::Kind::boundary, .kept = true});
      find_parts(tokens.subspan(open + 1, tokens.size() - open - 2));
      parts_.push_back({.kind = Part::Kind::boundary, .kept = true});
    } else if (has("__global__") || is_launched) {
      parts_.push_back({.kind = Part::Kind::kernel, .tokens = tokens, .kept = true});
    } else if (function.empty()) {
      // It opens the way to the names of one of the variant's own namespaces.
      const bool opens = tokens[0].text == "using" && has("namespace") &&
                         contains(file_.bytes(), fmt::format("namespace {} {{", tokens.end()[-2].text));
      parts_.push_back({.tokens = tokens,
                        .declares = names_declared_by(tokens),
                        .kept = opens || is_device_variable(text_of(tokens))});
    } else {
      const Tokens head = tokens.first(body_of(tokens));
      const bool is_constant = std::ranges::count(head, "constexpr", &Token::text) > 0;
      parts_.push_back({is_constant ? Part::Kind::other : Part::Kind::device_function, tokens, {function}});
    }
  }

  void keep_what_is_needed(std::set<std::string> wanted) {
    for (std::size_t known = 0; known != wanted.size() + 1;) {
      known = wanted.size() + 1;
      for (Part& part : parts_) {
        const auto is_wanted = [&](const std::string& name) { return wanted.contains(name); };
        const std::string_view text = text_of(part.tokens);
        if (part.kind == Part::Kind::kernel) {
          wanted.merge(names_used_in(text_of(part.tokens.first(body_of(part.tokens)))));
        } else if (part.kind == Part::Kind::other && part.kept) {
          wanted.merge(names_used_in(text));
        } else if (part.kind != Part::Kind::device_function &&
                   std::ranges::any_of(
                       part.kind == Part::Kind::other ? part.declares : macros_defined_in(text), is_wanted)) {
          part.kept = true;
          wanted.merge(names_used_in(text));
        }
      }
    }
  }

  void fence_lines(Tokens tokens) {
    if (!is_guarded(tokens)) {
      edits_.push_back(file_.insert_before(tokens.front().range.begin, "#if " + demands_.arch_condition()));
      edits_.push_back(file_.insert_after(tokens.back().range.end, "#endif"));
    }
  }

  // nvcc would warn that it is unused where the kernels are empty.
  void mention_variable(Tokens tokens) {
    const auto end =
        std::ranges::find_if(tokens, [](const Token& token) { return contains("={[;", token.text); });
    if (tokens[0].text != "template" && end[-1].kind == Token::Kind::identifier) {
      edits_.push_back(file_.insert_after(
          tokens.back().range.end,
          fmt::format("static_assert(sizeof({}) > 0, \"not every architecture uses it\");", end[-1].text)));
    }
  }

  void fence_kernel(Tokens tokens) {
    const std::size_t open = body_of(tokens);
    const std::string line = "#if " + demands_.arch_condition();
    const Tokens head = tokens.first(open);
    const auto cluster = std::ranges::find(head, "__cluster_dims__", &Token::text);
    if (cluster != head.end() && !is_guarded({cluster, 1})) {
      auto end = cluster + 1;
      for (int depth = 1; depth > 0 && end + 1 < head.end();) {
        ++end;
        depth += static_cast<int>(end->text == "(") - static_cast<int>(end->text == ")");
      }
      const TextRange range{cluster->range.begin, end->range.end};
      edits_.push_back({range, fmt::format("\n{}\n{}\n#endif\n", line, range.in(file_.bytes()))});
    }
    if (tokens.back().text == "}" && !is_guarded(tokens.subspan(open + 1, tokens.size() - open - 2))) {
      const std::size_t close = tokens.back().range.begin;
      const std::optional<std::size_t> start = line_start_at(file_.bytes(), close);
      edits_.push_back(file_.insert_after(tokens[open].range.end, line));
      // The host cannot tell when an AMD GPU runs code for a generic target.
      const std::string end =
          demands_.amd_target.empty() ? "#endif\n" : "#else\n  __builtin_trap();\n#endif\n";
      edits_.push_back({{start.value_or(close), start.value_or(close)}, start ? end : "\n" + end});
    }
  }

  SourceFile file_;
  std::vector<Token> tokens_;
  const Variant& variant_;
  const Demands& demands_;
  // For each token.
  std::vector<bool> guarded_;
  std::vector<Part> parts_;
  std::vector<Edit> edits_;
};

}  // namespace

bool is_device_variable(std::string_view declaration) {
  const std::vector<Token> tokens = tokenize(declaration);
  const auto end =
      std::ranges::find_if(tokens, [](const Token& token) { return contains("={[;", token.text); });
  const auto has = [&](std::string_view word) {
    return std::ranges::count(tokens.begin(), end, word, &Token::text) > 0;
  };
  return has("__constant__") || (has("__device__") && end != tokens.begin() && end[-1].text != ")" &&
                                 tokens.back().text == ";" && !has("operator"));
}

std::string fenced(const std::string& condition, std::string_view lines) {
  return condition.empty() ? std::string(lines) : fmt::format("#if {}\n{}\n#endif", condition, trim(lines));
}

Edit fenced_edit(const SourceFile& file, const Edit& edit, const std::string& condition) {
  const std::string text = replace_all(edit.text, "\r\n", "\n");
  const std::string_view bytes = file.bytes();
  if (edit.range.begin == edit.range.end) {
    const std::size_t begin = text.find_first_not_of('\n');
    const std::size_t end = text.find_last_not_of('\n') + 1;
    return file.replace(edit.range, text.substr(0, begin) + fenced(condition, text) + text.substr(end));
  }
  const std::string_view rest =
      bytes.substr(edit.range.end, bytes.find_first_of("\r\n", edit.range.end) - edit.range.end);
  Edit result = file.replace(
      edit.range, fmt::format("{}#if {}\n{}\n#else\n", line_start_at(bytes, edit.range.begin) ? "" : "\n",
                              condition, text));
  // A comment at the end of the original's last line stays with it.
  const bool ends_line = trim(rest).empty() || (trim(rest).starts_with("//") && !rest.ends_with('\\'));
  result.range.end += ends_line ? rest.size() : 0;
  result.text.append(result.range.in(bytes));
  result.text += file.replace({}, ends_line ? "\n#endif" : "\n#endif\n").text;
  return result;
}

std::string fence_device_code(const std::string& code, const Variant& variant, const Demands& demands,
                              std::set<std::string> wanted) {
  return demands.arch_condition().empty() ? code
                                          : DeviceFence(code, variant, demands).result(std::move(wanted));
}

}  // namespace kernhone
