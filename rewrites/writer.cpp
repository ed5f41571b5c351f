#include "rewrites/writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/expression.hpp"
#include "rewrites/opencl.hpp"
#include "support/text.hpp"

namespace kernhone::rewrites {
namespace {

constexpr std::size_t line_width = 100;

std::string wrapped(const std::string& first, const std::vector<std::string>& words,
                    const std::string& margin) {
  std::vector<std::string> rows = {first};
  for (const std::string& word : words) {
    if (&word != words.data() && rows.back().size() + word.size() >= line_width) {
      rows.push_back(margin + word);
    } else {
      rows.back() += (&word == words.data() ? "" : " ") + word;
    }
  }
  return join(rows, "\n");
}

std::string dimensions(const std::vector<std::string>& sizes) {
  return sizes.empty() ? "1" : sizes.size() == 1 ? sizes[0] : "dim3(" + join(sizes, ", ") + ")";
}

std::string bounds_of(NewKernel kernel, bool is_opencl) {
  if (!is_opencl || kernel.bounds.empty()) {
    return kernel.bounds.empty() ? "" : " __launch_bounds__(" + kernel.bounds + ")";
  }
  kernel.block.resize(3, "1");
  return " __attribute__((reqd_work_group_size(" + join(kernel.block, ", ") + ")))";
}

std::string tidy(const std::string& expression) { return print(parse_expression(expression)); }

}  // namespace

std::vector<std::int64_t> preferring(std::int64_t first, std::vector<std::int64_t> values) {
  std::erase(values, first);
  values.insert(values.begin(), first);
  return values;
}

std::string Extent::contains(const std::string& value) const {
  return all_of({begin == origin ? "" : value + " >= " + begin, value + " < " + end});
}

std::string Extent::at(char axis, const std::string& per_block, const std::string& offset) const {
  std::string text = std::string("blockIdx.") + axis;
  text = wide ? "static_cast<" + type + ">(" + text + ")" : text;
  text += (per_block == "1" ? "" : " * " + per_block) + (offset.empty() ? "" : " + " + offset);
  return origin == "0" ? text : origin + " + " + text;
}

std::string Writer::tune(const std::string& wish, const std::vector<std::int64_t>& values) {
  std::vector<std::string> texts;
  std::ranges::transform(values, std::back_inserter(texts),
                         [](std::int64_t value) { return std::to_string(value); });
  add_guards(tunables_, {name(wish) + " = " + join(texts, ", ")});
  return name(wish);
}

std::string Writer::pass(const Extent& extent, const std::string& role, const std::string& value) {
  const Expression expression = parse_expression(value);
  const bool visible = !value.starts_with("grid.") && !value.starts_with("block.");
  if (expression.operands.empty() && visible) {
    return value;
  }
  std::string added = name(extent.name + "_" + role);
  added_.emplace_back(extent.type + " " + added, value);
  return added;
}

Extent Writer::extent(const Frame& frame, const Index& index) {
  const ValueType& type = analysis().variable(index.variable).type;
  Limits range = limits(frame, index);
  Extent extent{.name = name_of(index.variable), .type = type_of(index.variable), .wide = type.size > 4};
  const std::string begin = extreme_text(range.begins, 1);
  const std::string end = extreme_text(range.ends, -1);
  const Expression first = parse_expression(begin);
  const bool near_zero = first.kind == Expression::Kind::number && first.number >= 0 && first.number < 32;
  extent.begin = pass(extent, "begin", begin);
  extent.origin = near_zero ? "0" : extent.begin;
  extent.count = near_zero ? end : end + " - (" + begin + ")";
  const auto is_count = [](const Polynomial& each) { return each.constant().value_or(-1) >= 0; };
  const auto runs_along = [&](const Access& each) {
    return each.writes && is_contiguous(each, index.marker);
  };
  if (!near_zero && &index == frame.indices.data() && std::ranges::any_of(range.begins, is_count) &&
      std::ranges::any_of(analysis().flow.accesses, runs_along)) {
    extent.origin += " / 32 * 32";
    extent.count += " / 32 * 32";
  }
  const bool may_wrap =
      type.kind == TypeKind::unsigned_integer &&
      std::ranges::any_of(range.ends, [](const Polynomial& each) { return each.sign() != 1; });
  extent.end = pass(extent, "end", may_wrap ? "max(0, " + end + ")" : end);
  return extent;
}

std::string Writer::blocks(const Extent& extent, char axis, const std::string& per_block) {
  const std::string count =
      per_block == "1" ? extent.count : "ceil_div(" + extent.count + ", " + per_block + ")";
  if (axis != 'x') {
    when({count + " <= 65535"});
  }
  const bool never_empty = extent.count == "1" || std::ranges::count(guards_, extent.count + " > 0") > 0;
  return tidy(never_empty ? count : "max(1, " + count + ")");
}

std::string Writer::shuffle(const std::string& value) {
  return fill(analysis().kernel.flags.language == Language::hip
                  ? "__shfl_xor($value, @distance)"
                  : "__shfl_xor_sync(0xffffffff, $value, @distance)",
              {{"value", value}});
}

std::string Writer::parameter(std::size_t index, const NewKernel& kernel) const {
  const Analysis& facts = analysis();
  const Variable& variable = facts.variable(static_cast<int>(index));
  std::string text = facts.kernel.parameters[index].declaration;
  if (kernel.exchanged.contains(variable.name)) {
    for (const char* word : {"__restrict__ ", "__restrict ", "restrict "}) {
      text = replace_all(text, word, "");
    }
    if (variable.restricted && text == facts.kernel.parameters[index].declaration) {
      throw Unprintable();
    }
    return text;
  }
  if (variable.type.kind != TypeKind::pointer || facts.separation.level != Separation::Level::guarded ||
      !text.ends_with(variable.name) ||
      std::ranges::count(facts.flow.accesses, variable.name, &Access::array) == 0) {
    return text;
  }
  if (!variable.restricted) {
    text = std::string(trim(text.substr(0, text.size() - variable.name.size()))) + " __restrict__ " +
           variable.name;
  }
  const auto only_indexed = [&](const Node* use) {
    return use->variable != static_cast<int>(index) || facts.tree.user(*use)->kind == Kind::subscript;
  };
  const bool takes_addresses =
      std::ranges::count(find_all(facts.body.root, Kind::unary), "&", &Node::text) > 0;
  const bool constant = !facts.is_written(variable.name) && !variable.base_type.empty() &&
                        !contains(text, "const") && !takes_addresses &&
                        std::ranges::all_of(find_all(facts.body.root, Kind::name), only_indexed);
  return constant ? "const " + text : text;
}

void Writer::add_kernel(const NewKernel& kernel) {
  const Kernel& original = analysis().kernel;
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (std::size_t at = 0; at < original.parameters.size(); ++at) {
    parameters.push_back(parameter(at, kernel) + ",");
    arguments.push_back(original.parameters[at].name);
  }
  for (const auto& [declaration, value] : std::exchange(added_, {})) {
    parameters.push_back(declaration + ",");
    arguments.push_back(tidy(value));
  }
  parameters.resize(std::max<std::size_t>(parameters.size(), 1), ",");
  parameters.back().back() = ')';
  std::vector<std::string> template_arguments;
  std::ranges::transform(original.instances.front().template_arguments,
                         std::back_inserter(template_arguments), &TemplateArgument::name);
  const std::string title = name(original.name + "_" + kernel.suffix);
  const std::string assumption = relies_ ? analysis().separation.assumption : "";
  code_.push_back(lines(
      {wrapped("// ", split(fill(kernel.comment), ' '), "// "),
       assumption.empty() ? "" : wrapped("// ", split(assumption, ' '), "// "), original.template_header,
       "__global__ void" + bounds_of(kernel, analysis().is_opencl()),
       wrapped(title + "(", parameters, "    ") + " " + fill("{\n  $body\n}", {{"body", kernel.body}})}));
  launches_.push_back(fmt::format(
      "{}{}<<<{}, {}{}>>>({})", title,
      template_arguments.empty() ? "" : "<" + join(template_arguments, ", ") + ">", dimensions(kernel.grid),
      dimensions(kernel.block), kernel.shared.empty() ? "" : ", " + kernel.shared, join(arguments, ", ")));
}

void Writer::add_plain_kernel(const Frame& frame, NewKernel kernel, const std::string& point) {
  std::vector<std::string> definitions;
  std::vector<std::string> conditions;
  kernel.block.resize(frame.indices.size(), "1");
  for (std::size_t at = 0; at < frame.indices.size(); ++at) {
    const char axis = static_cast<char>('x' + at);
    const Extent range = extent(frame, frame.indices[at]);
    const std::string& size = kernel.block[at];
    definitions.push_back(
        range.definition(range.at(axis, size, size == "1" ? "" : std::string("threadIdx.") + axis)));
    conditions.push_back(range.contains());
    kernel.grid.push_back(blocks(range, axis, size));
    kernel.bounds += size == "1" ? "" : (kernel.bounds.empty() ? "" : " * ") + size;
  }
  kernel.body = lines({lines(definitions), guarded(all_of(conditions), point)});
  add_kernel(kernel);
}

void Writer::add_side_kernel(const Frame& frame, const std::string& side) {
  add_plain_kernel(frame,
                   {.suffix = side,
                    .comment = "What each thread did " + side + " the loop that now has threads of its own.",
                    .block = {"128"}},
                   point(frame));
}

void Writer::begin(const Frame& frame) {
  when(frame.guards);
  rely_on_separation(frame.needs_separation);
  after_ = frame.after;
  for (const Frame& part : frame.before) {
    add_side_kernel(part, "before");
  }
}

Proposal Writer::finish(const std::string& strategy) {
  for (const Frame& part : after_) {
    add_side_kernel(part, "after");
  }
  if (relies_ || analysis().separation.level == Separation::Level::guarded) {
    when(analysis().separation.guards);
  }
  std::string text;
  const auto add = [&](const char* word, const std::vector<std::string>& rest, bool is_expression) {
    for (const std::string& each : rest) {
      text += fmt::format("#pragma kernhone {} {}\n", word, is_expression ? tidy(each) : each);
    }
  };
  add("tune", tunables_, false);
  add("require", requirements_, true);
  add("when", guards_, true);
  add("launch", launches_, false);
  if (analysis().is_opencl() && launches_.size() > 1) {
    throw Unprintable();
  }
  const std::string code = join(code_, "\n\n");
  return {Origin::rewrite, strategy, text + "\n" + (analysis().is_opencl() ? in_opencl(code) : code) + "\n"};
}

}  // namespace kernhone::rewrites
