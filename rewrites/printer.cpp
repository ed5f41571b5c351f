#include "rewrites/printer.hpp"

#include <algorithm>
#include <cctype>

#include "support/text.hpp"

namespace kernhone::rewrites {
namespace {

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::string_view word_at(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_word) - text.begin());
}

std::string joined(std::vector<std::string> parts, std::string_view separator) {
  std::erase(parts, "");
  return join(parts, separator);
}

// Moves every line but the first from one indentation to another.
std::string reindented(std::string_view text, std::string_view from, std::string_view to) {
  std::vector<std::string> all = split(text, '\n');
  for (std::size_t at = 1; at < all.size(); ++at) {
    std::string_view line = all[at];
    line.remove_prefix(std::ranges::mismatch(line, from).in1 - line.begin());
    all[at] = trim(line).empty() ? "" : std::string(to) + std::string(line);
  }
  for (std::size_t at = 0; at + 1 < all.size(); ++at) {
    all[at].erase(all[at].find_last_not_of(" \t") + 1);
  }
  return join(all, "\n");
}

TextRange range_of(const Node& node) {
  if (!node.range) {
    throw Unprintable();
  }
  return *node.range;
}

void gather(const Node& node, const Replacements& replacements, Nodes& replaced, Nodes& kept) {
  (replacements.contains(&node) ? replaced : kept).push_back(&node);
  for (const Node& child : replacements.contains(&node) ? std::span<const Node>() : node.children) {
    gather(child, replacements, replaced, kept);
  }
}

}  // namespace

std::string lines(const std::vector<std::string>& parts) { return joined(parts, "\n"); }
std::string all_of(const std::vector<std::string>& conditions) { return joined(conditions, " && "); }

Printer::Printer(const Analysis& analysis)
    : analysis_(analysis), taken_{"grid", "block", "shared", "device"} {
  for (std::string_view rest = analysis.kernel.source; !rest.empty();) {
    const std::size_t skip = rest.starts_with("//")   ? rest.find('\n')
                             : rest.starts_with("/*") ? rest.find("*/")
                                                      : 1;
    taken_.emplace(word_at(rest));
    rest.remove_prefix(std::min(std::max(word_at(rest).size(), skip), rest.size()));
  }
  const Nodes top = statements_of(analysis.body.root);
  if (!top.empty() && top[0]->range && starts_line(*top[0])) {
    const std::string_view inner = indentation_at(top[0]->range->begin);
    const std::size_t outer = indentation_at(analysis.body.text.size() - 1).size();
    level_ = inner.size() > outer ? inner.substr(outer) : level_;
    // Spaces before a tab are a slip, which git would warn of on every line.
    level_ = level_.find(" \t") != level_.npos ? "\t" : level_;
  }
}

std::string Printer::name(const std::string& wish) {
  if (!names_.contains(wish)) {
    std::string chosen = wish;
    for (int number = 2; !taken_.insert(chosen).second; ++number) {
      chosen = wish + std::to_string(number);
    }
    names_[wish] = chosen;
  }
  return names_.at(wish);
}

std::string Printer::new_name(const Node& about, const std::string& suffix) {
  const Accesses accesses = analysis_.accesses_in(about);
  const Access* access = analysis_.flow.access_at(about);
  access = access == nullptr && !accesses.empty() ? accesses.back() : access;
  const Variables variables = used_in(about);
  std::string stem = access != nullptr   ? access->array + access->field
                     : variables.empty() ? ""
                                         : name_of(*variables.rbegin());
  std::ranges::replace(stem, '.', '_');
  stem.erase(stem.find_last_not_of('_') + 1);
  const std::string wish = stem.empty() ? suffix : stem + "_" + suffix;
  names_.erase(wish);
  std::string chosen = name(wish);
  names_.erase(wish);
  return chosen;
}

std::string Printer::fill(std::string_view form, const Values& values) {
  std::vector<std::string> result;
  for (const std::string& line : split(trim(form), '\n')) {
    const std::size_t spaces = std::min(line.find_first_not_of(' '), line.size());
    std::string margin;
    for (std::size_t at = 0; at < spaces / 2; ++at) {
      margin += level_;
    }
    std::string filled;
    for (std::string_view rest = std::string_view(line).substr(spaces); !rest.empty();) {
      const bool marked = rest[0] == '@' || rest[0] == '$';
      const std::string word(marked ? word_at(rest.substr(1)) : "");
      filled += !marked          ? std::string(1, rest[0])
                : rest[0] == '@' ? name(word)
                                 : reindented(values.at(word), "", margin);
      rest.remove_prefix(word.size() + 1);
    }
    if (!filled.empty() || line.empty()) {
      result.push_back(margin + filled);
    }
  }
  return join(result, "\n");
}

std::string Printer::guarded(const std::string& condition, const std::string& code) {
  return condition.empty() || code.empty()
             ? code
             : fill("if ($condition) {\n  $code\n}", {{"condition", condition}, {"code", code}});
}

std::string_view Printer::indentation_at(std::size_t offset) const {
  const std::string_view all = analysis_.body.text;
  const std::string_view line = all.substr(all.rfind('\n', offset) + 1);
  return line.substr(0, line.find_first_not_of(" \t"));
}

bool Printer::starts_line(const Node& node) const {
  const std::string_view margin = indentation_at(range_of(node).begin);
  return margin.data() + margin.size() == analysis_.body.text.data() + range_of(node).begin;
}

std::string Printer::text(const Node& node, const Replacements& replacements) const {
  if (replacements.contains(&node)) {
    return replacements.at(&node);
  }
  const TextRange whole = range_of(node);
  Nodes replaced;
  Nodes kept;
  gather(node, replacements, replaced, kept);
  std::map<std::size_t, Edit> edits;
  for (const Node* part : replaced) {
    const TextRange range = range_of(*part);
    const Edit edit{{range.begin - whole.begin, range.end - whole.begin},
                    reindented(replacements.at(part), "", indentation_at(range.begin))};
    // A macro may use one argument twice, and then both uses change together or not at all.
    const auto twin = [&](const Node* other) {
      return other->range == range && !analysis_.tree.within(*part, *other);
    };
    if (range.begin < whole.begin || range.end > whole.end || std::ranges::any_of(kept, twin) ||
        edits.try_emplace(range.begin, edit).first->second.text != edit.text) {
      throw Unprintable();
    }
  }
  std::vector<Edit> list;
  std::ranges::transform(edits, std::back_inserter(list), [](const auto& each) { return each.second; });
  return reindented(apply_edits(whole.in(analysis_.body.text), list), indentation_at(whole.begin), "");
}

std::string Printer::operand(const Node& node, const Replacements& replacements) const {
  const Node* inner = &node;
  while (inner->kind == Kind::cast && inner->children[0].range == inner->range) {
    inner = inner->children.data();
  }
  const bool tight = inner->kind == Kind::binary
                         ? inner->text.find_first_of("+-*/%") == 0
                         : inner->kind != Kind::conditional && inner->kind != Kind::assignment;
  return tight ? text(node, replacements) : "(" + text(node, replacements) + ")";
}

std::string Printer::comment_before(const Node& statement) const {
  const Node* parent = analysis_.tree.parent(statement);
  if (parent == nullptr || parent->kind != Kind::block) {
    return "";
  }
  const Node* previous = &statement == parent->children.data() ? nullptr : &statement - 1;
  if (!statement.range || !(previous != nullptr ? previous : parent)->range) {
    return "";
  }
  const std::size_t begin = previous != nullptr ? previous->range->end : parent->range->begin;
  const std::string_view gap =
      TextRange{std::min(begin, statement.range->begin), statement.range->begin}.in(analysis_.body.text);
  // What stands on the line of the previous statement is that one's, and may run on.
  const std::string_view own = gap.substr(std::min(gap.find('\n'), gap.size()));
  const bool runs_on = own.find("*/") < own.find("/*");
  return runs_on ? "" : reindented(trim(own), indentation_at(statement.range->begin), "");
}

std::string Printer::comment_after(const Node& statement) const {
  const std::string_view rest = std::string_view(analysis_.body.text).substr(range_of(statement).end);
  const std::string_view line = trim(rest.substr(0, rest.find('\n')));
  return line.starts_with("//") || (line.starts_with("/*") && line.find("*/") == line.size() - 2)
             ? "  " + std::string(line)
             : "";
}

std::string Printer::statements(const Nodes& nodes, const Replacements& replacements) const {
  std::vector<std::string> parts;
  for (auto at = nodes.begin(); at != nodes.end();) {
    const Node* statement = (*at)->kind == Kind::variable ? analysis_.tree.parent(**at) : *at;
    const auto end = std::find_if(
        at + 1, nodes.end(), [&](const Node* each) { return analysis_.tree.parent(*each) != statement; });
    parts.push_back(comment_before(*statement));
    if (statement == *at || end - at == std::ssize(statement->children)) {
      parts.push_back(text(*statement, replacements) + comment_after(*statement));
    } else {
      std::vector<std::string> declarators;
      std::transform(at, end, std::back_inserter(declarators),
                     [&](const Node* each) { return text(*each, replacements); });
      parts.push_back(type_of((*at)->variable) + " " + join(declarators, ", ") + ";");
    }
    at = end;
  }
  return lines(parts);
}

Polynomial Printer::named(const Frame& frame, Polynomial value, const Values& names) const {
  for (const Index& index : frame.indices) {
    value = value.renamed(index.marker,
                          names.contains(index.marker) ? names.at(index.marker) : name_of(index.variable));
  }
  return value;
}

std::string Printer::test(const Frame& frame, const Step& step) const {
  if (step.test.node == nullptr) {
    return fact_text(named(frame, step.fact));
  }
  const Node& node = *step.test.node;
  const bool compares = node.kind == Kind::binary && !opposite(node.text).empty();
  if (step.test.negated && compares && is_integer(node.children[0].type.kind)) {
    return text(node.children[0]) + " " + opposite(node.text) + " " + text(node.children[1]);
  }
  return step.test.negated ? "!(" + text(node) + ")" : compares ? text(node) : operand(node);
}

std::string Printer::steps(const Frame& frame, std::span<const Step> steps, const std::string& code) {
  Nodes leading;
  std::vector<std::string> conditions;
  for (; !steps.empty() && steps[0].statement != nullptr; steps = steps.subspan(1)) {
    leading.push_back(steps[0].statement);
  }
  for (; !steps.empty() && steps[0].statement == nullptr; steps = steps.subspan(1)) {
    conditions.push_back(test(frame, steps[0]));
  }
  return lines({statements(leading),
                guarded(all_of(conditions), steps.empty() ? code : this->steps(frame, steps, code))});
}

std::string Printer::point(const Frame& frame, const Replacements& replacements) {
  if (has_tests(frame)) {
    return steps(frame, frame.setup, statements(frame.work, replacements));
  }
  Nodes all = setup_statements(frame);
  all.insert(all.end(), frame.work.begin(), frame.work.end());
  return statements(all, replacements);
}

std::string Printer::spelling(const ValueType& type) const {
  const bool varies =
      std::ranges::any_of(analysis_.kernel.instances.front().template_arguments, &TemplateArgument::is_type);
  if (type.spelling.empty() || (varies && is_floating(type.kind))) {
    throw Unprintable();
  }
  return type.spelling;
}

std::string Printer::type_of(int variable) const {
  const Variable& known = analysis_.variable(variable);
  return known.base_type.empty() ? spelling(known.type) : known.base_type;
}

// An expression has the type of an operand if their canonical types are the same.
std::string Printer::type_of(const Node& node) const {
  for (const Node* part :
       find_all(node, [&](const Node& each) { return each.type == node.type && is_arithmetic(each); })) {
    const Access* access = analysis_.flow.access_at(*part);
    const int variable = access != nullptr && access->field.empty() ? access->variable
                         : part->kind == Kind::name                 ? part->variable
                                                                    : -1;
    if (variable >= 0 && !analysis_.variable(variable).base_type.empty()) {
      return analysis_.variable(variable).base_type;
    }
  }
  return spelling(node.type);
}

}  // namespace kernhone::rewrites
