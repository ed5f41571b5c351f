#include <rapidcheck.h>

#include "kernel/symbol.hpp"
#include "kernel/tokens.hpp"
#include "kernel/variant.hpp"
#include "support/text.hpp"
#include "tests/support/refusal.hpp"

namespace kernhone {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Words = std::vector<std::string>;

// The same thousand every time.
template <class Make>
auto seeded(Make make) {
  std::vector<decltype(make())> values(1000);
  for (std::size_t seed = 0; seed < values.size(); ++seed) {
    values[seed] = rc::gen::exec(make)(rc::Random(seed), rc::kNominalSize).value();
  }
  return values;
}

std::size_t below(std::size_t limit) { return *rc::gen::inRange<std::size_t>(0, limit); }

std::string one_of(const Words& words) { return words[below(words.size())]; }

Expression any_expression(int depth) {
  using Kind = Expression::Kind;
  const auto inner = [&] { return any_expression(depth - 1); };
  switch (below(depth > 0 ? 8 : 2)) {
    case 0:
      return {.number = *rc::gen::nonNegative<std::int64_t>()};
    case 1:
      return {Kind::name, one_of({"n", "grid.x", "ns::K", "m.at[2].y"})};
    case 2:
      return {Kind::unary, one_of({"-", "!", "~"}), 0, {inner()}};
    case 3:
      return {Kind::conditional, "?", 0, {inner(), inner(), inner()}};
    case 4:
      return {Kind::call, one_of({"min", "ceil_div"}), 0, {inner(), inner()}};
    default:
      return {Kind::binary,
              one_of(split("|| && == != <= >= << >> | ^ & < > + - * / %", ' ')),
              0,
              {inner(), inner()}};
  }
}

// `p` and `q` point to floats, 16 elements apart.
std::string value_of(const std::string& text) {
  const std::map<std::string, Value> names = {{"n", {10}}, {"p", {1024, 4}}, {"q", {1088, 4}}};
  try {
    return std::to_string(evaluate(parse_expression(text), [&](const std::string& name) {
                            return names.contains(name) ? std::optional(names.at(name)) : std::nullopt;
                          }).number);
  } catch (const ExpressionError& error) {
    return error.what();
  }
}

TEST(Expression, PrintsAsWhatParsesBack) {
  for (const Expression& expression : seeded([] { return any_expression(4); })) {
    ASSERT_TRUE(parse_expression(print(expression)) == expression) << print(expression);
  }
  EXPECT_EQ(print(parse_expression("((a)+(b*c))-(d-e)")), "a + b * c - (d - e)");
  EXPECT_EQ(print(parse_expression("a||b&&c<<1+d")), "a || (b && c << (1 + d))");
}

TEST(Expression, MeansWhatItDoesInC) {
  for (const auto& [text, value] :
       std::map<std::string, int>{{"1 + 2 * 3 << 1", 14},
                                  {"n - 3 - 2", 5},
                                  {"-7 / 2 * 10 + -7 % 2", -31},
                                  {"1 | 2 ^ 3 & 4 == 4", 3},
                                  {"0x10u + 010 + 1LL + true", 26},
                                  {"0 ? 1 : n > 5 ? 2 : 3", 2},
                                  {"n == 10 || 1 / 0", 1},
                                  {"ceil_div(n, 4) + min(n, 1) + max(~0, -5)", 3},
                                  {"p + 16 == q && q - 16 == p && p", 1},
                                  {"aligned(p + 4, 16) + 2 * aligned(p + 1, 16)", 1},
                                  {"disjoint(p, 16, q, 99) && disjoint(q, 99, p, 16)", 1},
                                  {"disjoint(p, 17, q, 1) || disjoint(q, 1, p, 17)", 0}}) {
    EXPECT_EQ(value_of(text), std::to_string(value)) << text;
  }
}

TEST(Expression, SaysWhatIsWrong) {
  for (const auto& [text, cause] :
       std::map<std::string, std::string>{{"n / 0", "division by zero"},
                                          {"(1 << 62) * 2", "64 bits"},
                                          {"9223372036854775808", "64 bits"},
                                          {"1 << 64", "a shift"},
                                          {"1.5", "no integer"},
                                          {"p * 2", "a pointer stands"},
                                          {"aligned(n, 4)", "an integer stands"},
                                          {"m", "`m` is no integer or pointer"},
                                          {"sizeof(int)", "not one of ceil_div"},
                                          {"min(1)", "takes 2"},
                                          {"(n", "`)` at the end"},
                                          {"n = 1", "before `= 1`"},
                                          {std::string(100000, '('), "500 parts"}}) {
    EXPECT_THAT(value_of(text), HasSubstr(cause));
  }
}

TEST(Tokens, LeaveOutCommentsAndKeepLiteralsWhole) {
  Words texts;
  for (const Token& token :
       tokenize("a/*b*/1e-3f//c\\\nd\n #define X \\\n 1\n'\\''\"//\"R\"x()\")x\" u8R\"(\")\" 1'000 # y")) {
    texts.emplace_back(token.text);
  }
  EXPECT_THAT(texts, ElementsAre("a", "1e-3f", "#define X \\\n 1", "'\\''", "\"//\"", "R\"x()\")x\"",
                                 "u8R\"(\")\"", "1'000", "#", "y"));
  EXPECT_THAT(split_arguments(" f(a, b), {c, d} , ','"), ElementsAre("f(a, b)", "{c, d}", "','"));
  EXPECT_THAT(split_arguments(" "), ElementsAre());
}

TEST(Tokens, RenamingSparesMembersCommentsAndLiterals) {
  const auto renamed = [](const std::string& text) { return rename_identifiers(text, {{"N", "M"}}); };
  EXPECT_EQ(renamed("N NN s.N p->N \"N\" // N\n#pragma unroll N\n"),
            "M NN s.N p->N \"N\" // N\n#pragma unroll M\n");
  EXPECT_EQ(renamed("while (i-->N)"), "while (i-->M)");
  const std::string hashes = replace_all(std::string(100000, '#'), "#", "#/**/");
  EXPECT_TRUE(renamed(hashes + "N") == hashes + "M");
}

// Each declaration as FUNCTION/PARAMETERS.
std::string outline_of(const std::string& code) {
  Words parts;
  for (const Declaration& declaration : declarations_in(code, "v.cu")) {
    parts.push_back(declaration.function + "/" + std::to_string(declaration.parameter_count));
  }
  return join(parts, " ");
}

TEST(Declarations, AreFoundByBrackets) {
  EXPECT_EQ(outline_of("void f(void); int x = g(1); struct alignas(8) S { void m() {} } s;"), "/0 /0 /0");
  EXPECT_EQ(outline_of("#define A 1\nnamespace n { void f() {} } void g(P<a, b> p, int q) {};"), "/0 /0 g/2");
  EXPECT_EQ(outline_of("template <int N = f(2)> __global__ void __launch_bounds__(N) k(int n) {}"), "k/1");
  EXPECT_EQ(outline_of("V operator+(V a, V b) { return a; } extern \"C\" void k() {}"), "/0 k/0");
  EXPECT_EQ(outline_of("template <> float f<float>(float x) { return x; } void k() {}"), "/0 k/0");
  EXPECT_EQ(outline_of("template <int N> requires(N > 2) void k(int a) noexcept(true) {}"), "k/1");
  EXPECT_EQ(outline_of("__global__ void BOUNDS(256, 2) k(int a) {} int F(int a) noexcept(true) {}"),
            "k/1 F/1");
  EXPECT_THAT(refusal_of([] { outline_of("void f() {\n g(];\n}"); }), explains("v.cu:2: this `]`"));
}

TEST(Symbols, ReadTheSameFromEveryCompiler) {
  EXPECT_EQ(plain_signature("_ZN2ns4stepIfLi4EEEviPT_"), "void ns::step<float, 4>(int, float*)");
  EXPECT_EQ(plain_signature("plain"), "plain");
  for (const char* symbol : {"_Z1kPf", "_ZL1kPf", "_ZN12_GLOBAL__N_11kEPf", "_ZN20_INTERNAL_12ab_1_a_f1kEPf",
                             "__nv_static_27__85daa51b_4_a_cu_main__Z1kPf"}) {
    EXPECT_EQ(plain_signature(symbol), "k(float*)") << symbol;
  }
  for (const char* signature :
       {"step", "ns::step", "step(ns::Cell*)", "void ns::step<P<a, b>, (E)1>(void (*)(int))",
        "std::enable_if<(sizeof (float))>(2), void>::type ns::step<float>(float*)", "Table<3>::step"}) {
    EXPECT_EQ(base_name(signature), "step") << signature;
  }
}

const std::string full_variant = R"(#include <cuda_fp16.h>
#pragma kernhone tune ROWS = 4, 2, 1 << 3, 4  // rows a block
#pragma kernhone require ROWS * 32 <= 1024
#pragma kernhone when n > 0 && \
    aligned(x, 16)
#pragma kernhone scratch unsigned int partial[ceil_div(n, ROWS)]
#pragma kernhone launch warp<float, ROWS><<<n >> 1, dim3(32, ROWS), 4 * ROWS>>>(min(n, 2), partial);
#pragma kernhone launch k<<<grid, block>>>()
template <class T, int R> __global__ void warp(int n, unsigned* p) {
#pragma unroll
}
)";

TEST(Variant, ReadsEveryDirective) {
  const Variant variant = parse_variant(full_variant);
  EXPECT_THAT(variant.includes, ElementsAre("<cuda_fp16.h>"));
  EXPECT_THAT(variant.tunables.at(0).values, ElementsAre(4, 2, 8));
  EXPECT_EQ(config_text(default_config(variant)), "ROWS=4");
  EXPECT_EQ(print(variant.requirements.at(0)), "ROWS * 32 <= 1024");
  EXPECT_EQ(print(variant.guards.at(0)), "n > 0 && aligned(x, 16)");
  EXPECT_EQ(variant.scratch.at(0).type + "|" + variant.scratch[0].name, "unsigned int|partial");
  const PlannedLaunch& launch = variant.plan.at(0);
  EXPECT_EQ(launch.kernel + "|" + launch.template_arguments, "warp|float, ROWS");
  EXPECT_THAT((Words{print(launch.grid[0]), print(launch.block[1]), print(launch.block[2]),
                     print(launch.shared), print(launch.arguments.at(0)), print(variant.plan.at(1).grid[2])}),
              ElementsAre("n >> 1", "ROWS", "1", "4 * ROWS", "min(n, 2)", "grid.z"));
  EXPECT_EQ(variant.code, std::string(8, '\n') + full_variant.substr(full_variant.find("template")));
  EXPECT_EQ(parse_variant("\xEF\xBB\xBF" + replace_all(full_variant, "\n", "\r\n")).code, variant.code);
}

TEST(Variant, AMalformedLineIsNamedWithItsForm) {
  for (const auto& [line, cause] :
       std::map<std::string, std::string>{{"tuen A = 1", "`#pragma kernhone tuen` is not known"},
                                          {"tune A 1", "`=` is missing"},
                                          {"tune A =", "a tunable has from 1 to 256"},
                                          {"tune A = n", "`n` is not a plain integer"},
                                          {"tune T = 1", "`T` is tuned twice"},
                                          {"when n >", "in `n >`: expected"},
                                          {"scratch s[4]", "`s` is not a type and a name"},
                                          {"launch k<<<1, 1, 0, s>>>()", "a launch has a grid"},
                                          {"launch k<<<dim3(1, 2, 3, 4), 1>>>()", "a dim3 has three"},
                                          {"launch f(); k<<<1, 1>>>()", "`f(); k` is not a name"},
                                          {"launch k<<<1, 1>>>(n", "the line does not end in `)`"}}) {
    const std::string text = "#pragma kernhone tune T = 1\n#pragma kernhone " + line;
    EXPECT_THAT(refusal_of([&] { parse_variant(text, "v.cu"); }), explains("v.cu:2: " + cause));
  }
  EXPECT_THAT(refusal_of([] { parse_variant("// nothing\n"); }), explains("no code and no launch plan"));
  EXPECT_THAT(refusal_of([] { parse_variant("#pragma kernhone when 1\nint a;"); }),
              explains("need a launch plan"));
  EXPECT_THAT(refusal_of([] { parse_variant(std::string(variant_size_limit + 1, ';')); }),
              explains("1.0 MiB"));
}

TEST(Variant, DamagedTextIsReadOrRefusedWithItsPlace) {
  const auto damage = [] {
    std::string text = full_variant;
    for (std::size_t edits = 1 + below(4); edits > 0; --edits) {
      const std::size_t at = below(text.size());
      const std::size_t size = below(20);
      text.replace(at, size,
                   one_of(split("|(|)|<<<|>>>|[|]|{|}|,|\n|\\\n|\"|'|/*|R\"|#|=|dim3|0x|\xFF", '|')));
    }
    return text;
  };
  for (const std::string& text : seeded(damage)) {
    ASSERT_THAT(refusal_of([&] { parse_variant(text, "v.cu"); }), testing::AnyOf("", explains("v.cu:")))
        << text;
  }
}

}  // namespace
}  // namespace kernhone
