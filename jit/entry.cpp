#include "jit/entry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "kernel/directive.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone::jit {
namespace {

constexpr std::size_t most_axes = 5;

struct NumberType {
  TypeKind kind;
  std::size_t size;
  std::string_view spellings;
};

constexpr NumberType number_types[] = {
    {TypeKind::boolean, 1, "bool"},
    {TypeKind::signed_integer, 1, "char,signed char,int8_t"},
    {TypeKind::signed_integer, 2, "short,int16_t"},
    {TypeKind::signed_integer, 4, "int,int32_t"},
    {TypeKind::signed_integer, 8, "long,long long,int64_t,ptrdiff_t"},
    {TypeKind::unsigned_integer, 1, "unsigned char,uchar,uint8_t"},
    {TypeKind::unsigned_integer, 2, "unsigned short,ushort,uint16_t"},
    {TypeKind::unsigned_integer, 4, "unsigned,unsigned int,uint,uint32_t"},
    {TypeKind::unsigned_integer, 8, "unsigned long,unsigned long long,ulong,uint64_t,size_t"},
    {TypeKind::floating, 2, "half,__half,_Float16"},
    {TypeKind::floating, 4, "float"},
    {TypeKind::floating, 8, "double"},
    {TypeKind::bfloat, 2, "__nv_bfloat16,nv_bfloat16,__hip_bfloat16,hip_bfloat16"},
};

// "x[a][b + 1]" gives "x", and adds to `axes`.
std::string read_array(const Directive& line, std::string_view text, std::vector<Expression>& axes) {
  const std::size_t first = std::min(text.find('['), text.size());
  for (std::string_view rest = trim(text.substr(first)); !rest.empty();) {
    const std::size_t end = rest.find(']');
    if (!rest.starts_with('[') || end == rest.npos) {
      line.fail(fmt::format("`{}` is not a size in brackets", rest));
    }
    axes.push_back(line.expression(std::string(rest.substr(1, end - 1))));
    rest = trim(rest.substr(end + 1));
  }
  return std::string(trim(text.substr(0, first)));
}

EntryParameter read_parameter(const Directive& line, const std::string& text) {
  std::vector<Expression> axes;
  const std::string head = read_array(line, text, axes);
  if (contains(head, "*")) {
    line.fail(fmt::format("`{}` does not say how many elements it has", text));
  }
  const std::size_t name = head.rfind(' ') + 1;
  const std::optional<Type> type = number_type(head.substr(0, name));
  if (!type) {
    line.fail(fmt::format("`{}` is neither a number nor an array of numbers", text));
  }
  EntryParameter parameter{line.identifier(head.substr(name)), std::string(trim(head.substr(0, name))),
                           *type};
  for (const Expression& axis : axes) {
    parameter.count =
        parameter.count ? Expression{Expression::Kind::binary, "*", 0, {*parameter.count, axis}} : axis;
  }
  return parameter;
}

void read_entry(Directive line, JitLines& lines) {
  if (!lines.entry.empty()) {
    line.fail("a file has one `entry`");
  }
  lines.entry = line.identifier(line.take_until("("));
  for (const std::string& text : split_arguments(line.take_rest(")"))) {
    lines.parameters.push_back(read_parameter(line, text));
  }
}

void read_tensor_map(Directive line, JitLines& lines) {
  TensorMapLine& map = lines.tensor_maps.emplace_back();
  map.name = line.identifier(line.take_until("="));
  map.pointer = line.identifier(read_array(line, line.take_until(" in "), map.sizes));
  if (!read_array(line, line.take_rest(), map.box).empty() || map.box.size() != map.sizes.size() ||
      map.box.empty() || map.box.size() > most_axes) {
    line.fail("the array and its box must have as many axes, from 1 to 5");
  }
}

void read_shape(Directive line, JitLines& lines) {
  for (const std::string& text : split_arguments(line.take_rest())) {
    lines.shape.push_back(line.expression(text));
  }
}

void read_tolerance(Directive line, JitLines& lines) {
  const std::string text = line.take_rest();
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, lines.tolerance).ptr != end ||
      !(lines.tolerance > 0 && lines.tolerance < 1)) {
    line.fail(fmt::format("`{}` is not a number between 0 and 1", text));
  }
}

struct Keyword {
  std::string_view word;
  std::string_view form;
  void (*read)(Directive, JitLines&);
};

constexpr Keyword keywords[] = {
    {"entry", "entry NAME(int n, const float x[n], float scale)", read_entry},
    {"tensormap", "tensormap NAME = ARRAY[ROWS][COLUMNS] in [64][64]", read_tensor_map},
    {"shape", "shape EXPRESSION, ...", read_shape},
    {"tolerance", "tolerance 1e-3", read_tolerance},
};

bool read_directive(std::string_view text, JitLines& lines) {
  const std::vector<Token> words = tokenize(text.substr(1));
  if (words.size() < 3 || words[0].text != "pragma" || words[1].text != "kernhone") {
    return false;
  }
  const auto* keyword = std::ranges::find(keywords, words[2].text, &Keyword::word);
  if (keyword != std::end(keywords)) {
    keyword->read(Directive(spell(std::span(words).subspan(3)), keyword->form), lines);
  }
  return keyword != std::end(keywords);
}

}  // namespace

std::optional<Type> number_type(std::string_view words) {
  std::vector<std::string> kept;
  for (const Token& token : tokenize(words)) {
    if (token.text != "const" && token.text != "std" && token.text != ":") {
      kept.emplace_back(token.text);
    }
  }
  const std::string name = join(kept, " ");
  for (const auto& [kind, size, spellings] : number_types) {
    if (std::ranges::count(split(spellings, ','), name) > 0) {
      return Type{kind, name, size};
    }
  }
  return std::nullopt;
}

JitLines parse_jit_lines(std::string_view text, std::string_view name) {
  JitLines lines;
  std::vector<Edit> emptied;
  for (const Token& token : tokenize(text)) {
    try {
      if (token.kind == Token::Kind::directive && read_directive(token.text, lines)) {
        emptied.push_back({token.range, std::string(std::ranges::count(token.text, '\n'), '\n')});
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", name, line_at(text, token.range.begin), error.what()));
    }
  }
  lines.rest = apply_edits(text, std::move(emptied));
  return lines;
}

}  // namespace kernhone::jit
