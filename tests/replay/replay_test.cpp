#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <array>
#include <cmath>
#include <limits>
#include <map>

#include "replay/expectation.hpp"
#include "replay/statistics.hpp"

namespace kernhone {
namespace {

using testing::HasSubstr;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

std::size_t below(std::size_t limit) { return *rc::gen::inRange<std::size_t>(0, limit); }

// Runs a property that draws its own values, on the same draws every time.
template <class Property>
void for_each_seed(Property property) {
  for (std::uint64_t seed = 0; seed < 300 && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const auto draw = rc::gen::exec([&] {
      property();
      return true;
    });
    draw(rc::Random(seed), rc::kNominalSize).value();
  }
}

// One lane of a buffer that was 0 before the kernel wrote all of it.
struct Output {
  Lane lane;
  Bytes expected;

  Expectation expectation() const { return {"y", {lane}, Bytes(expected.size()), expected}; }
  double at(std::size_t index) const { return load_real(expected, lane, index); }

  Bytes with(std::size_t index, double value) const {
    Bytes bytes = expected;
    store_real(bytes, lane, index, value);
    return bytes;
  }

  Bytes times(double factor) const {
    Bytes bytes = expected;
    for (std::size_t i = 0; i < lane.count; ++i) {
      store_real(bytes, lane, i, at(i) * factor);
    }
    return bytes;
  }
};

Output any_layout(std::size_t size, TypeKind kind) {
  const Lane lane{size * below(3), size * (1 + below(3)), 1 + below(300), size, kind};
  return {lane, Bytes(lane.at(lane.count))};
}

// Of any format and scale. No value is less than half of the largest.
Output any_reals() {
  const std::size_t format = below(4);
  Output output =
      any_layout(std::array{2, 2, 4, 8}.at(format), format == 0 ? TypeKind::bfloat : TypeKind::floating);
  const int exponent = (static_cast<int>(below(21)) - 10) * (format == 1 ? 1 : 8);
  const bool both_signs = below(2) == 0;
  Random random(below(1000000));
  for (std::size_t i = 0; i < output.lane.count; ++i) {
    const double size = std::ldexp(random.between(1, 2), exponent);
    store_real(output.expected, output.lane, i, both_signs && random.next() % 2 == 0 ? -size : size);
  }
  return output;
}

// As docs/checks.md gives them.
double cap_of(const Lane& lane) {
  return std::map<std::size_t, double>{{2, 5e-2}, {4, 1e-2}, {8, 1e-6}}.at(lane.size);
}

Output floats(const std::vector<double>& values) {
  Output output{{0, 4, values.size(), 4, TypeKind::floating}, Bytes(4 * values.size())};
  for (std::size_t i = 0; i < values.size(); ++i) {
    store_real(output.expected, output.lane, i, values[i]);
  }
  return output;
}

TEST(Comparator, AnyBytesMatchThemselves) {
  for_each_seed([] {
    Output output = any_reals();
    output.expected = *rc::gen::container<Bytes>(std::min<std::size_t>(output.expected.size(), 64),
                                                 rc::gen::arbitrary<std::uint8_t>());
    output.expected.resize(output.lane.at(output.lane.count), 0xFF);
    const Comparison comparison = output.expectation().compare(output.expected, output.expected);
    EXPECT_TRUE(comparison.agrees() && comparison.bit_exact) << comparison.difference;
  });
}

TEST(Comparator, RoundingPassesUnlessTheSameBitsAreDemanded) {
  for_each_seed([] {
    const Output output = any_reals();
    const Bytes rounded = output.times(1 + 2 * epsilon_of(output.lane));
    Expectation expectation = output.expectation();
    const Comparison comparison = expectation.compare(output.expected, rounded);
    EXPECT_EQ(comparison.difference, "");
    EXPECT_FALSE(comparison.bit_exact);
    EXPECT_GT(comparison.largest_error, 0);
    EXPECT_LE(comparison.largest_error, comparison.tolerance);
    expectation.set_tolerance({1, 1});
    expectation.demand_same_bits();
    EXPECT_FALSE(expectation.compare(output.expected, rounded).agrees());
  });
}

TEST(Comparator, OneValueBeyondTheCapIsNamedHoweverNoisyTheOriginalIs) {
  for_each_seed([] {
    const Output output = any_reals();
    Expectation expectation = output.expectation();
    expectation.learn(output.expected,
                      output.times(std::array{1.0, 1.001, 1.5, -1.0, infinity}.at(below(5))));
    const std::size_t index = below(output.lane.count);
    const double value = output.at(index);
    const double wrong =
        std::array{value * (1 + 2.5 * cap_of(output.lane)), -value, 0.0, infinity, not_a_number}.at(below(5));
    EXPECT_THAT(
        expectation.compare(output.expected, output.with(index, wrong)).difference,
        testing::AllOf(HasSubstr("`y[" + std::to_string(output.lane.at(index) / output.lane.stride) + "]`"),
                       HasSubstr("; 1 of its")));
  });
}

TEST(Comparator, ADifferenceTellsWhereAndHowTheValuesAreWrong) {
  Output output{{0, 4, 96, 4, TypeKind::floating}, Bytes(384)};
  for (std::size_t i = 0; i < 96; ++i) {
    store_real(output.expected, output.lane, i, 1.0 + static_cast<double>(i));
  }
  const auto told = [&](auto is_wrong, auto wrong) {
    Bytes actual = output.expected;
    for (std::size_t i = 0; i < 96; ++i) {
      store_real(actual, output.lane, i, is_wrong(i) ? wrong(output.at(i)) : output.at(i));
    }
    return output.expectation().compare(output.expected, actual).difference;
  };
  EXPECT_THAT(told([](auto i) { return i >= 90; }, [](double) { return 0.0; }),
              HasSubstr("6 of its 96 values differ, from index 90 to 95, with no gap; each is 0"));
  EXPECT_THAT(told([](auto i) { return i % 32 >= 30; }, [](double x) { return 2 * x; }),
              HasSubstr("in runs of 2 that start 32 apart; each is 2 times the original's"));
  EXPECT_THAT(told([](auto i) { return i == 1 || i == 4 || i == 9; }, [](double x) { return x - 7; }),
              HasSubstr("in 3 separate runs; each is off by -7"));
  EXPECT_THAT(told([](auto) { return true; }, [](double) { return not_a_number; }),
              HasSubstr("none of them is finite"));
}

TEST(Comparator, WhatTheOriginalItselfGivesPasses) {
  for_each_seed([] {
    const Output output = any_reals();
    const Bytes other = output.times(1 + cap_of(output.lane) / static_cast<double>(2 + below(100)));
    Expectation expectation = output.expectation();
    EXPECT_TRUE(expectation.learn(output.expected, other));
    EXPECT_EQ(expectation.compare(output.expected, other).difference, "");
  });
}

TEST(Comparator, NanAndInfinityMatchOnlyTheirOwnKind) {
  for_each_seed([] {
    Output output = any_reals();
    const std::size_t index = below(output.lane.count);
    const std::array values = {not_a_number, -not_a_number, infinity, -infinity, output.at(index)};
    const std::size_t original = below(values.size());
    const std::size_t variant = below(values.size());
    output.expected = output.with(index, values.at(original));
    Expectation expectation = output.expectation();
    if (below(2) == 0) {
      expectation.set_tolerance({1, 1e300});
    }
    EXPECT_EQ(expectation.compare(output.expected, output.with(index, values.at(variant))).agrees(),
              original == variant || original + variant == 1);
  });
}

TEST(Comparator, NoBitOfAnIntegerMayChangeWhateverTheTolerance) {
  for_each_seed([] {
    const std::array kinds = {TypeKind::signed_integer, TypeKind::unsigned_integer, TypeKind::opaque};
    const Output output = any_layout(std::size_t{1} << below(4), kinds.at(below(3)));
    Bytes changed = output.expected;
    changed[output.lane.at(below(output.lane.count)) + below(output.lane.size)] ^= 1U << below(8);
    Expectation expectation = output.expectation();
    expectation.set_tolerance({1, 1e300});
    expectation.excuse_unstable_values();
    EXPECT_FALSE(expectation.learn(output.expected, changed));
    EXPECT_THAT(expectation.compare(output.expected, changed).difference, HasSubstr("leaves 1 of those"));
  });
}

TEST(Comparator, AChosenToleranceIsTheWholeRule) {
  for_each_seed([] {
    const Output output = any_reals();
    const std::size_t index = below(output.lane.count);
    const double value = output.at(index);
    const Tolerance tolerance{static_cast<double>(below(10)) / 100,
                              std::abs(value) * static_cast<double>(below(10)) / 100};
    const Bytes actual = output.with(index, value * (1 + static_cast<double>(below(200)) / 1001));
    Expectation expectation = output.expectation();
    expectation.set_tolerance(tolerance);
    EXPECT_EQ(expectation.compare(output.expected, actual).agrees(),
              std::abs(load_real(actual, output.lane, index) - value) <=
                  tolerance.absolute + tolerance.relative * std::abs(value));
  });
}

TEST(Comparator, LargeValuesDoNotCoverForSmallOnes) {
  std::vector<double> values(256, 1e-3);
  values[1] = 1e9;
  const Output one_sign = floats(values);
  EXPECT_FALSE(one_sign.expectation().compare(one_sign.expected, one_sign.with(2, 1.01e-3)).agrees());
  values[1] = -1e9;
  const Output both_signs = floats(values);
  EXPECT_FALSE(both_signs.expectation().compare(both_signs.expected, both_signs.with(64, 1.01e-3)).agrees());
}

TEST(Comparator, TheOriginalsNoiseIsNotCappedInValuesThatAreAllButZero) {
  for (const auto& [small, agrees] : {std::pair(1e-40, true), {1e-10, false}}) {
    Output output{{0, 8, 128, 8, TypeKind::floating}, Bytes(1024)};
    for (std::size_t i = 0; i < 128; ++i) {
      store_real(output.expected, output.lane, i, i < 64 ? -1 : small);
    }
    Expectation expectation = output.expectation();
    EXPECT_FALSE(expectation.compare(output.expected, output.with(100, 1.002 * small)).agrees());
    expectation.learn(output.expected, output.with(90, 1.001 * small));
    EXPECT_EQ(expectation.compare(output.expected, output.with(100, 1.002 * small)).agrees(), agrees);
    EXPECT_FALSE(expectation.compare(output.expected, output.with(100, 1.02 * small)).agrees());
  }
}

TEST(Comparator, AnInputHasNoTolerance) {
  for_each_seed([] {
    const Output input = any_reals();
    const std::size_t index = below(input.lane.count);
    const Bytes moved = input.with(index, input.at(index) * (1 + 2 * epsilon_of(input.lane)));
    const Expectation expectation("x", {input.lane}, input.expected, input.expected);
    EXPECT_EQ(expectation.telling(), 0U);
    EXPECT_THAT(expectation.compare(input.expected, moved).difference, HasSubstr("leaves 1 of those"));
  });
}

TEST(Statistics, TheMeanLeavesOutAFifthAtEachEnd) {
  EXPECT_FALSE(trimmed_mean({1, 2}));
  const Estimate estimate = *trimmed_mean({1000, 3, 2, 4, -1000});
  EXPECT_DOUBLE_EQ(estimate.mean, 3);
  // The clamped samples are 2, 2, 3, 4, 4.
  EXPECT_DOUBLE_EQ(estimate.error, std::sqrt(4.0 / (3 * 2)));
  EXPECT_EQ(estimate.samples, 5U);
  EXPECT_EQ(trimmed_mean({7, 7, 7})->error, 0);
}

TEST(Statistics, WeightsShareOutTheMeanAndItsError) {
  const Estimate mean = weighted_mean(std::vector<Weighted>{{3, {10, 1, 20}}, {1, {2, 4, 5}}});
  EXPECT_DOUBLE_EQ(mean.mean, 8);
  EXPECT_DOUBLE_EQ(mean.error, 5.0 / 4);
  EXPECT_EQ(mean.samples, 5U);
  EXPECT_EQ(weighted_mean({}).samples, 0U);
}

TEST(Statistics, AnIntervalNarrowsWithSamplesAndInvertsWithItsSides) {
  const Interval few = ratio_interval({4, 0.1, 5}, {2, 0.1, 5});
  const Interval many = ratio_interval({4, 0.1, 500}, {2, 0.1, 500});
  EXPECT_LT(few.low, many.low);
  EXPECT_DOUBLE_EQ(few.low * few.high, 4);
  EXPECT_NEAR(std::log(many.high / 2), 2.576 * std::hypot(0.025, 0.05), 2e-3);
  EXPECT_DOUBLE_EQ(ratio_interval({2, 0.1, 5}, {4, 0.1, 5}).high, 1 / few.low);
  EXPECT_EQ(ratio_interval({4, 0.1, 5}, {}).low, 0);
}

TEST(Statistics, TheIntervalHoldsTheTrueRatioDespiteStalls) {
  Random random(1);
  const auto times = [&](double typical, std::size_t count) {
    std::vector<double> samples(count);
    for (double& sample : samples) {
      const double jitter = random.between(0, 0.1) + random.between(0, 0.1) + random.between(0, 0.1);
      sample = typical * (random.next() % 25 == 0 ? 5 : 1 + jitter);
    }
    return *trimmed_mean(samples);
  };
  for (const std::size_t count : {5, 15, 100}) {
    int misses = 0;
    int wins = 0;
    for (int i = 0; i < 2000; ++i) {
      const Interval interval = ratio_interval(times(3, count), times(2, count));
      misses += interval.low > 1.5 || interval.high < 1.5 ? 1 : 0;
      wins += interval.low > 1.02 ? 1 : 0;
    }
    EXPECT_LE(misses, 30) << count;
    EXPECT_GE(wins, count == 5 ? 500 : 1900) << count;
  }
}

}  // namespace
}  // namespace kernhone
