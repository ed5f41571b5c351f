#include "patch/host_code.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "support/process.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

struct Variable {
  std::string name;
  std::string declaration;
  HostType type;
  Value value;
};

// Chosen so that C++'s own arithmetic would overflow, wrap or compare as unsigned.
const std::vector<Variable> variables = {
    {"big", "int big = 2000000011;", HostType::narrow, {2000000011}},
    {"minus", "int minus = -7;", HostType::narrow, {-7}},
    {"zero", "short zero = 0;", HostType::narrow, {0}},
    {"count", "unsigned count = 4000000000u;", HostType::narrow_unsigned, {4000000000}},
    {"few", "unsigned few = 3;", HostType::narrow_unsigned, {3}},
    {"size", "unsigned long size = 5;", HostType::other, {5}},
    {"wide", "long wide = -5000000000;", HostType::wide, {-5000000000}},
    {"flag", "bool flag = true;", HostType::boolean, {1}},
    {"SUM", "#define SUM 3 + 4", HostType::other, {7}},
    {"TILE", "constexpr int TILE = 65536;", HostType::narrow, {65536}},
    {"p", "const float* p = (const float*)4096;", HostType::pointer, {4096, 4}},
    {"q", "double* q = (double*)4120;", HostType::pointer, {4120, 8}},
    {"raw", "const void* raw = (void*)4101;", HostType::void_pointer, {4101, 1}}};

template <class... Texts>
std::string one_of(Texts... texts) {
  return *rc::gen::element<std::string>(std::string(texts)...);
}

std::string integer_text(int depth);

std::string pointer_text(int depth) {
  const std::string name = one_of("p", "q", "raw");
  return *rc::gen::arbitrary<bool>() ? name
                                     : fmt::format("({} {} {})", name, one_of("+", "-"), integer_text(depth));
}

std::string integer_text(int depth) {
  const auto inner = [&] { return integer_text(depth - 1); };
  const auto pointer = [&] { return pointer_text(depth - 1); };
  switch (depth <= 0 ? 0 : *rc::gen::inRange(0, 12)) {
    case 0:
      return one_of("big", "minus", "zero", "count", "few", "size", "wide", "flag", "SUM", "TILE", "0", "2",
                    "33", "3000000000");
    case 1:
      return join({one_of("-", "!", "~"), "(", inner(), ")"}, "");
    case 2:
      return join({"(", inner(), "?", inner(), ":", inner(), ")"}, " ");
    case 3:
      return join({one_of("ceil_div", "min", "max"), "(", inner(), ",", inner(), ")"}, "");
    case 4:
      return join({"aligned(", pointer(), ",", inner(), ")"}, "");
    case 5:
      return join({"disjoint(", pointer(), ",", inner(), ",", pointer(), ",", inner(), ")"}, "");
    case 6:
      return join({"(", pointer(), one_of("==", "<", "&&"), depth % 2 == 0 ? pointer() : "0", ")"}, " ");
    default:
      return join({"(", inner(),
                   one_of("+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "<", "<=", ">",
                          ">=", "==", "!=", "&&", "||"),
                   inner(), ")"},
                  " ");
  }
}

// The value, "undefined" where a precondition must say so, or "" for an overflow, which has none.
std::string expected_of(const Expression& expression) {
  try {
    const auto lookup = [](const std::string& name) {
      return std::ranges::find(variables, name, &Variable::name)->value;
    };
    return std::to_string(evaluate(expression, lookup).number);
  } catch (const ExpressionError& error) {
    return contains(error.what(), "64 bits") ? "" : "undefined";
  }
}

HostCode code_with_variables(const std::set<std::string>& taken = {}) {
  HostCode code(taken);
  for (const Variable& variable : variables) {
    const bool tunable = variable.name == "TILE";
    code.declare(variable.name, {variable.name, variable.type,
                                 tunable ? std::optional(variable.value.number) : std::nullopt});
  }
  return code;
}

TEST(HostCode, WidensNoMoreThanItMust) {
  HostCode code = code_with_variables();
  const auto printed = [&](const char* text) { return code.condition(parse_expression(text)); };
  EXPECT_EQ(printed("count * few >= big"), "int64(count) * few >= big");
  EXPECT_EQ(printed("big <= 2 * TILE"), "big <= 2 * TILE");
  EXPECT_EQ(printed("p || big % 4"), "(p != nullptr || int64(big) % 4 != 0)");
  EXPECT_EQ(code.definitions(), "using int64 = long long;\n\n");
}

TEST(HostCode, GivesWhatEvaluateGives) {
  HostCode code = code_with_variables({"int64", "ceil_div"});
  const rc::Gen<std::string> texts = rc::gen::exec([] { return integer_text(3); });
  std::vector<std::pair<std::string, std::string>> cases;
  std::string body;
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    const Expression expression = parse_expression(texts(rc::Random(seed), rc::kNominalSize).value());
    if (const std::string expected = expected_of(expression); !expected.empty()) {
      std::string defined = "true";
      for (const Expression& need : code.preconditions(expression)) {
        defined += " && " + code.condition(need);
      }
      body += fmt::format("if ({}) printf(\"%lld\\n\", (long long)({})); else puts(\"undefined\");\n",
                          defined, code.value(expression));
      cases.emplace_back(print(expression), expected);
    }
  }
  std::string source = "#include <stdio.h>\n";
  std::ranges::for_each(variables, [&](const Variable& variable) { source += variable.declaration + "\n"; });
  const TempFolder folder;
  write_file(folder.path() / "main.cpp", source + code.definitions() + "int main() {\n" + body + "}\n");
  Command command = shell_command(shell_word(KERNHONE_CXX) + " -std=c++11 -w main.cpp && ./a.out");
  command.folder = folder.path();
  const Finished finished = run(command);
  ASSERT_TRUE(finished.ok()) << first_lines(finished.errors, 20);
  const std::vector<std::string> lines = lines_of(finished.output);
  ASSERT_EQ(lines.size(), cases.size());
  ASSERT_GT(lines.size(), 1000);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    EXPECT_EQ(lines[i], cases[i].second) << cases[i].first;
  }
}

}  // namespace
}  // namespace kernhone
