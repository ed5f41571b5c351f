#include <algorithm>
#include <map>
#include <set>

#include "kernel/tokens.hpp"
#include "patterns/coined.hpp"
#include "patterns/pattern.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Names = std::map<std::string, std::string>;

// With the words of each directive in its place.
std::vector<Token> words_of(std::string_view source) {
  std::vector<Token> words;
  for (const Token& token : tokenize(source)) {
    if (token.kind != Token::Kind::directive) {
      words.push_back(token);
      continue;
    }
    words.push_back({.text = "#"});
    std::ranges::copy(tokenize(token.text.substr(1)), std::back_inserter(words));
  }
  return words;
}

// The language's words mean the same in every kernel.
bool is_reserved(std::string_view word) {
  constexpr std::string_view words =
      " auto blockDim blockIdx bool break case char class const constexpr continue default define do double "
      "else enum false float for gridDim half if include inline int long namespace pragma return short "
      "signed "
      "size_t sizeof static struct switch template threadIdx true typedef typename undef union unsigned "
      "using "
      "void volatile warpSize while ";
  return word.starts_with("__") || contains(words, " " + std::string(word) + " ");
}

// And so does a function that the source calls but does not define: sinf is no other name for cosf.
bool may_stand_for_another(const Kernel& kernel, const std::vector<Token>& words, std::size_t at) {
  const std::string name(words[at].text);
  const std::string_view before = at > 0 ? words[at - 1].text : "";
  const bool member = before == "." || (before == ">" && at > 1 && words[at - 2].text == "-");
  const bool called = at + 1 < words.size() && words[at + 1].text == "(";
  return words[at].kind == Token::Kind::identifier && !is_reserved(name) && !member &&
         (!called || std::ranges::count(kernel.functions, name, &Function::name) > 0 ||
          contains(kernel.source, "define " + name + "("));
}

// What each of the stored source's names is in the kernel's, if the two differ in nothing else.
std::optional<Names> renaming(std::string_view stored, const Kernel& kernel) {
  const std::vector<Token> from = words_of(stored);
  const std::vector<Token> to = words_of(kernel.source);
  if (from.size() != to.size()) {
    return std::nullopt;
  }
  Names forward;
  Names backward;
  for (std::size_t i = 0; i < from.size(); ++i) {
    const std::string old_name(from[i].text);
    const std::string new_name(to[i].text);
    const bool free =
        may_stand_for_another(kernel, to, i) && from[i].kind == to[i].kind && !is_reserved(old_name);
    if (free ? forward.try_emplace(old_name, new_name).first->second != new_name ||
                   backward.try_emplace(new_name, old_name).first->second != old_name
             : old_name != new_name) {
      return std::nullopt;
    }
  }
  return forward;
}

// The variant's own names follow the kernel's, and give way to those that the renaming brings in.
Names with_own_names(Names names, const Pattern& pattern, const Kernel& kernel) {
  // A launch plan has these words whatever the kernel calls its variables.
  for (const char* word :
       {"grid", "block", "shared", "device", "tune", "require", "when", "scratch", "launch"}) {
    if (names.contains(word) && std::ranges::count(kernel.parameters, names[word], &Parameter::name) == 0) {
      names.erase(word);
    }
  }
  std::set<std::string> own;
  std::set<std::string> taken;
  for (const auto& [old_name, new_name] : names) {
    if (old_name != new_name) {
      taken.insert(new_name);
    }
  }
  for (const Token& word : words_of(pattern.variant)) {
    if (word.kind == Token::Kind::identifier && !names.contains(std::string(word.text))) {
      own.emplace(word.text);
    }
  }
  const std::string& old_kernel = pattern.situation.kernel;
  for (const std::string& name : own) {
    std::string fresh =
        name.starts_with(old_kernel + "_") ? kernel.name + name.substr(old_kernel.size()) : name;
    while (taken.contains(fresh) || (fresh != name && own.contains(fresh))) {
      fresh += '_';
    }
    taken.insert(names[name] = fresh);
  }
  return names;
}

}  // namespace

std::optional<Pattern> adapt(const Pattern& pattern, const Kernel& kernel) {
  const auto found =
      pattern.won() && !pattern.variant.empty() ? renaming(pattern.source, kernel) : std::nullopt;
  if (!found) {
    return std::nullopt;
  }
  const Names names = with_own_names(*found, pattern, kernel);
  const auto renamed = [&](const std::string& word) { return names.contains(word) ? names.at(word) : word; };
  Pattern adapted = pattern;
  adapted.source = kernel.source;
  adapted.variant = rename_identifiers(pattern.variant, names);
  adapted.strategy = replace_coined(pattern.strategy, renamed);
  adapted.idea = replace_coined(pattern.idea, renamed);
  if (adapted.strategy != pattern.strategy) {
    adapted.drawn_from.push_back(strategy_key(pattern));
  }
  return adapted;
}

}  // namespace kernhone
