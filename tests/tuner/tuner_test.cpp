#include "tuner/tuner.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "support/json.hpp"
#include "tuner/t4.hpp"

namespace kernhone {
namespace {

using Judge = std::function<Trial(const Config&)>;

// Tunables A, B, ... with the values 0 .. values - 1.
Variant space_of(int tunables, int values) {
  Variant variant;
  for (int i = 0; i < tunables; ++i) {
    Tunable& tunable = variant.tunables.emplace_back(Tunable{std::string(1, static_cast<char>('A' + i))});
    for (int value = 0; value < values; ++value) {
      tunable.values.push_back(value);
    }
  }
  return variant;
}

// Fastest, at 10x, where A is 5, B is 2 and C is 6.
Trial valley(const Config& config) {
  const auto off = [&](const char* name, double best) {
    return config.contains(name) ? std::pow(static_cast<double>(config.at(name)) - best, 2) : 0;
  };
  return {.timing = {.original = 10, .variant = 1 + 0.1 * (off("A", 5) + off("B", 2) + off("C", 6))}};
}

bool anything(const Config& /*config*/) { return true; }

std::vector<Trial> search(const Variant& variant, const TuneOptions& options, const Judge& judge = valley,
                          const Admissible& admissible = anything) {
  const auto evaluate = [&](std::span<const Config> configs) {
    EXPECT_LE(configs.size(), options.batch);
    std::vector<Trial> trials;
    std::ranges::transform(configs, std::back_inserter(trials), judge);
    return trials;
  };
  return tune(variant, admissible, evaluate, options);
}

std::vector<std::string> configs_of(const std::vector<Trial>& trials) {
  std::vector<std::string> texts;
  std::ranges::transform(trials, std::back_inserter(texts),
                         [](const Trial& trial) { return config_text(trial.config); });
  return texts;
}

TEST(Tuner, TriesAVariantWithNoTunablesOnce) { EXPECT_EQ(search({}, {}).size(), 1); }

TEST(Tuner, StartsWithTheDefaultAndThenTheSeeds) {
  const Variant variant{.tunables = {{"A", {4, 2, 8}}, {"B", {1, 0}}}};
  const auto trials =
      search(variant, {.budget = 3, .seeds = {{{"A", 100}, {"Z", 1}}, {{"A", 4}}, {{"B", 0}}}});
  EXPECT_THAT(configs_of(trials), testing::ElementsAre("A=4, B=1", "A=8, B=1", "A=4, B=0"));
}

TEST(Tuner, SearchesASmallSpaceWholeAndAsksAboutEachOnce) {
  std::set<Config> asked;
  const auto trials = search(space_of(2, 10), {.budget = 10}, valley, [&](const Config& config) {
    EXPECT_TRUE(asked.insert(config).second);
    return config.at("A") + config.at("B") == 9;
  });
  const auto texts = configs_of(trials);
  EXPECT_EQ(std::set(texts.begin(), texts.end()).size(), 10);
  EXPECT_EQ(config_text(best_trial(trials)->config), "A=6, B=3");
}

TEST(Tuner, HandsOverASpaceThatItSearchesWholeAtOnce) {
  const auto batches = [](std::size_t budget) {
    std::vector<std::size_t> sizes;
    const auto evaluate = [&](std::span<const Config> configs) {
      sizes.push_back(configs.size());
      return std::vector(configs.size(), valley({}));
    };
    tune(space_of(2, 5), anything, evaluate, {.budget = budget, .batch = 4, .whole_batch = 100});
    return sizes;
  };
  EXPECT_THAT(batches(25), testing::ElementsAre(1, 24));
  EXPECT_THAT(batches(24), testing::Each(testing::Le(4)));
}

TEST(Tuner, FindsTheBestOfALargeSpaceInAFewOfItsPoints) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    const auto trials = search(space_of(4, 8), {.budget = 48, .seed = seed});
    EXPECT_EQ(trials.size(), 48);
    EXPECT_DOUBLE_EQ(best_trial(trials)->timing.speedup(), 10) << seed;
  }
}

TEST(Tuner, IsNotMisledByTunablesWithOneValue) {
  Variant variant = space_of(4, 8);
  variant.tunables.push_back({"FIXED", {7}});
  const auto trials = search(variant, {.budget = 48});
  EXPECT_DOUBLE_EQ(best_trial(trials)->timing.speedup(), 10);
}

TEST(Tuner, RepeatsItselfInASpaceTooLargeToList) {
  const Variant variant = space_of(20, 16);
  EXPECT_EQ(configs_of(search(variant, {.budget = 12})), configs_of(search(variant, {.budget = 12})));
  EXPECT_NE(configs_of(search(variant, {.budget = 4})),
            configs_of(search(variant, {.budget = 4, .seed = 2})));
}

TEST(Tuner, EndsWhenNothingIsAdmissible) {
  EXPECT_TRUE(search(space_of(6, 8), {}, valley, [](const Config&) { return false; }).empty());
}

TEST(Tuner, GivesUpOnAVariantThatAlwaysFails) {
  const auto count = [](Outcome outcome) {
    return search(space_of(3, 8), {}, [&](const Config&) { return Trial{.outcome = outcome}; }).size();
  };
  EXPECT_EQ(count(Outcome::broken_rule), 1);
  EXPECT_EQ(count(Outcome::hang), 4);
  EXPECT_EQ(count(Outcome::wrong_result), 7);
}

TEST(Tuner, GoesOnPastADefaultThatFails) {
  const auto trials = search(space_of(1, 8), {}, [](const Config& config) {
    return config.at("A") == 0 ? Trial{.outcome = Outcome::bad_launch} : valley(config);
  });
  EXPECT_EQ(config_text(best_trial(trials)->config), "A=5");
}

TEST(Tuner, StopsWhenTheEvaluatorDoes) {
  EXPECT_EQ(tune(space_of(2, 8), anything,
                 [](std::span<const Config> configs) { return std::vector{valley(configs[0])}; })
                .size(),
            2);
}

TEST(T4, HasTimesInMillisecondsAndCallsEstimatesSo) {
  const std::vector<Trial> trials = {{.config = {{"A", 4}}, .timing = {.variant = 0.002}},
                                     {.outcome = Outcome::hang}};
  const Json results = Json::parse(t4_json(trials, {}))["results"];
  EXPECT_EQ(results[0]["configuration"]["A"], 4);
  EXPECT_EQ(results[0]["measurements"][0]["value"], 2.0);
  EXPECT_EQ(results[1]["invalidity"], "timeout");
  EXPECT_TRUE(results[1]["configuration"].is_object());
  EXPECT_THAT(t4_json(trials, {.measured = false}), testing::HasSubstr("estimated_time"));
}

}  // namespace
}  // namespace kernhone
