#include <random>

#include "kernel/expression.hpp"
#include "rewrites/polynomial.hpp"
#include "support/json.hpp"
#include "tests/rewrites/cases.hpp"

namespace kernhone::rewrites {
namespace {

using testing::ElementsAre;

const Polynomial x = Polynomial::atom("x");
const Polynomial y = Polynomial::atom("y");

std::int64_t value_at(const Polynomial& polynomial, int at_x, int at_y) {
  return polynomial.with("x", at_x).with("y", at_y).constant().value();
}

Polynomial random_polynomial(std::mt19937& random, bool linear) {
  const auto factor = [&] { return static_cast<std::int64_t>(random() % 7) - 3; };
  const Polynomial line = x * factor() + y * factor() + factor();
  return linear ? line : line + x * y * factor() + y * y * factor();
}

TEST(Polynomials, PrintExtentsAsPeopleWriteThem) {
  EXPECT_EQ(((x - 1) * Polynomial::atom("STRIDE") + y).text(), "(x - 1) * STRIDE + y");
  EXPECT_EQ(fact_text(x - y - 1), "y < x");
}

TEST(Polynomials, MeanWhatTheyPrint) {
  std::mt19937 random(1);
  const auto lookup = [](const std::string& name) { return std::optional(Value{name == "x" ? 5 : -3}); };
  for (int round = 0; round < 500; ++round) {
    const Polynomial polynomial = random_polynomial(random, false);
    EXPECT_EQ(evaluate(parse_expression(polynomial.text()), lookup).number, value_at(polynomial, 5, -3))
        << polynomial.text();
    EXPECT_EQ(evaluate(parse_expression(fact_text(polynomial)), lookup).number != 0,
              value_at(polynomial, 5, -3) >= 0);
  }
}

TEST(Facts, AreNeverCalledContradictoryIfTheyHaveASolution) {
  std::mt19937 random(2);
  int refuted = 0;
  for (int round = 0; round < 300; ++round) {
    const Facts facts = {random_polynomial(random, true), random_polynomial(random, true),
                         random_polynomial(random, true)};
    if (!contradictory(facts)) {
      continue;
    }
    ++refuted;
    for (int at = 0; at < 13 * 13; ++at) {
      EXPECT_TRUE(std::ranges::any_of(
          facts, [&](const Polynomial& fact) { return value_at(fact, at / 13 - 6, at % 13 - 6) < 0; }));
    }
  }
  EXPECT_GT(refuted, 20);
}

TEST(Facts, AreAboutWholeNumbers) { EXPECT_TRUE(contradictory({x * 2 - 1, 1 - x * 2})); }

constexpr const char* row_sums = R"(
__global__ void k(int n, const double* a, double* sums) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r < n) for (int c = 0; c < n; c++) sums[r] += a[r * n + c];
})";

TEST(Traits, NameWhatMakesAKernelSlow) {
  const Kernel kernel = kernel_from(row_sums);
  const Workload workload = workload_of(kernel, {{4}, {64}, {{"n", 256}, {"a", 65536}, {"sums", 256}}});
  EXPECT_THAT(traits_of(kernel, {&workload, 1}),
              ElementsAre("double", "few-threads", "reduction-loop", "strided-access", "sum-in-memory"));
}

TEST(Bodies, GiveTheSameRewritesAfterBeingStored) {
  Kernel kernel = kernel_from(row_sums);
  const std::vector<Proposal> before = propose_rewrites(kernel, {}, large_gpu());
  kernel.body = unpack(pack(kernel.body)).get<Body>();
  const std::vector<Proposal> after = propose_rewrites(kernel, {}, large_gpu());
  ASSERT_FALSE(before.empty());
  EXPECT_TRUE(std::ranges::equal(before, after, {}, &Proposal::text, &Proposal::text));
}

TEST(Bodies, ThatAMacroMadeGetNoRewrites) {
  const Kernel kernel = kernel_from("#define MAKE(name) __global__ void name(int* p) { *p = 1; }\nMAKE(k)");
  EXPECT_TRUE(propose_rewrites(kernel, {}, large_gpu()).empty());
}

}  // namespace
}  // namespace kernhone::rewrites
