#include "patch/branches.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "kernel/tokens.hpp"
#include "patch/source_text.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Words = std::vector<std::string>;

// There is always a first, which is "" for a token that is no directive.
Words words_of(const Token& token) {
  Words words;
  for (const Token& word : tokenize(token.kind == Token::Kind::directive ? token.text.substr(1) : "")) {
    words.emplace_back(word.text);
  }
  return words.empty() ? Words{""} : words;
}

bool opens(const Words& words) { return words[0].starts_with("if"); }
bool is_condition(const Words& words) {
  return words.size() > 1 && (opens(words) || words[0].starts_with("elif"));
}

struct Block {
  TextRange range;
  Words words;
};

std::vector<Block> outermost_blocks(std::string_view code) {
  std::vector<Block> blocks;
  int depth = 0;
  for (const Token& token : tokenize(code)) {
    const Words words = words_of(token);
    if (opens(words) && depth++ == 0) {
      blocks.push_back({token.range});
    }
    if (depth > 0) {
      blocks.back().range.end = token.range.end;
      blocks.back().words.push_back(words[0].empty() ? std::string(token.text) : "#" + join(words, " "));
      depth -= static_cast<int>(words[0] == "endif");
    }
  }
  return blocks;
}

std::string condition_of(const Token& directive) {
  const Words words = words_of(directive);
  if (words[0].ends_with("def")) {
    return (words[0].ends_with("ndef") ? "!defined(" : "defined(") + words[1] + ")";
  }
  const std::string_view line = directive.text.substr(1);
  const std::vector<Token> tokens = tokenize(line);
  const TextRange range{tokens[1].range.begin, tokens.back().range.end};
  return "(" + replace_all(range.in(line), "\\\n", " ") + ")";
}

std::string negated(const std::string& condition) {
  return condition.starts_with('!') ? condition.substr(1) : "!" + condition;
}

int nesting_of(const Token& token) {
  return static_cast<int>(contains("({[", token.text)) - static_cast<int>(contains(")}]", token.text));
}

// `tokens` start with its name.
Definition constant_at(std::span<const Token> tokens) {
  Definition constant{std::string(tokens[0].text), {"const"}, tokens[0].range.begin};
  int depth = 0;
  for (const Token& token : tokens) {
    depth += nesting_of(token);
    if (depth < 0 || (depth == 0 && contains(",;", token.text))) {
      break;
    }
    constant.words.emplace_back(token.text);
  }
  return constant;
}

std::vector<Definition> constants_in(std::vector<Token> tokens) {
  std::erase_if(tokens, [](const Token& token) { return token.kind == Token::Kind::directive; });
  std::vector<Definition> constants;
  // Of the declaration so far.
  bool is_constant = false;
  bool is_enum = false;
  bool has_parentheses = false;
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    const std::string_view text = tokens[at].text;
    if (is_constant && !has_parentheses && tokens[at].kind == Token::Kind::identifier && text != "operator" &&
        contains("=[{", tokens[at + 1].text)) {
      at += constants.emplace_back(constant_at(std::span(tokens).subspan(at))).words.size() - 2;
    } else if (text == "(" || (text == "{" && has_parentheses)) {
      // Parameters and a function's body hold only local names.
      for (int depth = 1; depth > 0 && at + 1 < tokens.size();) {
        depth += nesting_of(tokens[++at]);
      }
      has_parentheses = text == "(";
      is_constant = is_constant && has_parentheses;
    } else if (text == "template" && tokens[at + 1].text == "<") {
      while (at + 1 < tokens.size() && tokens[at].text != ">") {
        ++at;
      }
    } else if (contains("{};", text) || text == "namespace") {
      is_constant = is_enum && text == "{";
      is_enum = has_parentheses = false;
    } else {
      is_constant = is_constant || text == "const" || text == "constexpr";
      is_enum = is_enum || text == "enum";
    }
  }
  return constants;
}

}  // namespace

std::vector<Words> conditions_in(std::string_view code) {
  std::vector<Words> conditions;
  for (const Token& token : tokenize(code)) {
    if (Words words = words_of(token); is_condition(words)) {
      conditions.push_back(std::move(words));
    }
  }
  return conditions;
}

std::set<std::string> macros_tested_in(std::string_view code) {
  std::set<std::string> names;
  for (const Words& condition : conditions_in(code)) {
    names.merge(names_used_in(join({condition.begin() + 1, condition.end()}, " ")));
  }
  names.erase("defined");
  return names;
}

bool is_predefined(std::string_view macro) {
  return macro.starts_with('_') || macro == "CUDART_VERSION" || macro == "CUDA_VERSION" ||
         macro == "CUB_VERSION" || macro == "THRUST_VERSION" || macro == "CCCL_VERSION";
}

std::string without_common_blocks(std::string_view code, std::string_view other) {
  std::vector<Block> others = outermost_blocks(other);
  std::vector<Edit> edits;
  for (const Block& block : outermost_blocks(code)) {
    if (const auto twin = std::ranges::find(others, block.words, &Block::words); twin != others.end()) {
      others.erase(twin);
      edits.push_back({block.range, ""});
    }
  }
  return apply_edits(code, std::move(edits));
}

std::string without_blocks_around(std::string_view code, std::size_t offset) {
  std::vector<std::vector<TextRange>> open;
  std::vector<Edit> edits;
  for (const Token& token : tokenize(code)) {
    const Words words = words_of(token);
    if (opens(words)) {
      open.push_back({token.range});
    } else if (!open.empty() && words[0].starts_with("el")) {
      open.back().push_back(token.range);
    } else if (!open.empty() && words[0] == "endif") {
      std::vector<TextRange>& lines = open.back();
      lines.push_back(token.range);
      const auto next = std::ranges::upper_bound(lines, offset, {}, &TextRange::begin);
      if (next != lines.begin() && next != lines.end()) {
        edits.push_back({{lines.front().begin, next[-1].end}, ""});
        edits.push_back({{next->begin, lines.back().end}, ""});
      }
      open.pop_back();
    }
  }
  return apply_edits(code, std::move(edits));
}

std::vector<Branch> branches_in(std::string_view code) {
  std::vector<Token> directives = tokenize(code);
  std::erase_if(directives, [](const Token& token) { return token.kind != Token::Kind::directive; });
  std::map<std::string, std::size_t> last_change;
  for (const Token& directive : directives) {
    if (const Words words = words_of(directive);
        words.size() > 1 && (words[0] == "define" || words[0] == "undef")) {
      last_change[words[1]] = directive.range.begin;
    }
  }
  struct Open {
    std::size_t begin = 0;
    // The last is the branch's own, or "" after #else.
    Words conditions;
  };
  std::vector<Open> open;
  std::vector<Branch> branches;
  for (const Token& directive : directives) {
    const Words words = words_of(directive);
    if (opens(words)) {
      open.push_back({directive.range.end, {is_condition(words) ? condition_of(directive) : ""}});
    } else if (!open.empty() && (words[0].starts_with("el") || words[0] == "endif")) {
      Open& block = open.back();
      Words conditions = block.conditions;
      std::erase(conditions, "");
      const std::string condition = join(conditions, " && ");
      const std::set<std::string> names = macros_tested_in("#if " + condition);
      const bool is_lasting = std::ranges::none_of(names, [&](const std::string& name) {
        return name.starts_with("__CUDA_ARCH") || last_change[name] > block.begin;
      });
      // `#if 0` is no configuration.
      if (!names.empty()) {
        branches.push_back({{block.begin, directive.range.begin},
                            condition,
                            is_lasting,
                            block.conditions.size() > 1 || words[0] != "endif"});
      }
      block.begin = directive.range.end;
      block.conditions.back() = block.conditions.back().empty() ? "" : negated(block.conditions.back());
      block.conditions.push_back(is_condition(words) ? condition_of(directive) : "");
      open.resize(open.size() - static_cast<std::size_t>(words[0] == "endif"));
    }
  }
  return branches;
}

std::vector<Branch> project_branches_in(std::string_view code) {
  std::vector<Branch> branches = branches_in(code);
  std::erase_if(branches, [](const Branch& branch) {
    return !branch.is_lasting || std::ranges::any_of(names_used_in(branch.condition), is_predefined);
  });
  return branches;
}

std::vector<Definition> definitions_in(std::string_view code) {
  const std::vector<Token> tokens = tokenize(code);
  std::vector<Definition> definitions = constants_in(tokens);
  for (auto token = tokens.begin(); token != tokens.end(); ++token) {
    if (token->kind == Token::Kind::directive) {
      if (const Words words = words_of(*token); words.size() > 1 && words[0] == "define") {
        definitions.push_back({words[1], words, token->range.begin});
      }
    } else if (token->text == "typedef" || token->text == "using") {
      Words words;
      for (auto next = token; next != tokens.end() && next->text != ";"; ++next) {
        words.emplace_back(next->text);
      }
      if (words.size() > 2 && (words[0] == "typedef" || words[2] == "=")) {
        definitions.push_back({words[0] == "typedef" ? words.back() : words[1], words, token->range.begin});
      }
    }
  }
  std::ranges::sort(definitions, {}, &Definition::offset);
  return definitions;
}

}  // namespace kernhone
