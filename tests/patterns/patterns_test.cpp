#include <SQLiteCpp/Database.h>
#include <gmock/gmock.h>

#include "patterns/store.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

const Kernel rows{
    .name = "rows",
    .source =
        "// caf\xE9\n#define N 64\n__global__ void rows(float* a, float* y) {\n"
        "  int i = threadIdx.x;\n  for (int j = 0; j < N; j++) y[i] += sinf(a[i * N + j]);\n}\n",
    .functions = {{.name = "rows"}}};

Kernel rows_with(const std::vector<std::pair<std::string, std::string>>& changes) {
  Kernel kernel = rows;
  for (const auto& [from, to] : changes) {
    for (std::string* text : {&kernel.source, &kernel.name, &kernel.functions[0].name}) {
      *text = replace_all(*text, from, to);
    }
  }
  return kernel;
}

Pattern lesson(const std::string& strategy, double gain, const std::string& project = "ours",
               const Kernel& kernel = rows, const std::string& device = "H100") {
  return {.situation = situation_of(kernel, project, device),
          .strategy = strategy,
          .gain = gain,
          .failure = gain > 1 ? "" : "slower",
          .config = {{"SECRET", 4}},
          .source = kernel.source,
          .variant = "secret " + strategy};
}

class Store : public testing::Test {
 protected:
  std::vector<std::string> recalled() const {
    std::vector<std::string> texts;
    for (const Recalled& answer : store.recall(situation_of(rows, "ours", "H100"))) {
      texts.push_back(answer.pattern.strategy + ": " + match_text(answer));
    }
    return texts;
  }

  TempFolder folder;
  fs::path file = folder.path() / "new folder" / "patterns.sqlite";
  PatternStore store{file};
};

TEST(Situation, HasTheKernelsTraits) {
  EXPECT_THAT(situation_of(rows, "", "").traits,
              ElementsAre("axes:0", "loops:1", "maths", "strided", "sum-in-memory"));
}

TEST_F(Store, KeepsALessonOnceAndByteForByte) {
  const std::int64_t id = store.remember(lesson("it's; --", 2));
  EXPECT_EQ(store.remember(lesson("it's; --", 3)), id);
  const std::vector<Pattern> all = PatternStore(file).list();
  ASSERT_EQ(all.size(), 1);
  EXPECT_EQ(all[0].gain, 3);
  EXPECT_EQ(all[0].source, rows.source);
  EXPECT_TRUE(store.forget(id));
  EXPECT_FALSE(store.forget(id));
  EXPECT_FALSE(store.find(id));
}

TEST_F(Store, RanksByMatchAndThenByPayOff) {
  store.remember(lesson("dead", 0.5));
  store.remember(lesson("patchy", 6, "theirs"));
  store.remember(lesson("patchy", 0.9, "others"));
  store.remember(lesson("steady", 5, "theirs"));
  store.remember(lesson("steady", 5, "others"));
  store.remember(lesson("twin", 2, "ours", rows_with({{"rows", "cols"}})));
  store.remember(lesson("own", 1.5, "ours", rows, "A100"));
  store.remember(lesson("unlike", 50, "ours", {.source = "void f() {}", .features = {.atomics = true}}));
  EXPECT_THAT(recalled(),
              ElementsAre("own: same kernel, another device", "twin: same project", "steady: another project",
                          "patchy: another project", "dead: same kernel", "patchy: another project"));
}

TEST_F(Store, SaysWhereALessonHadAnotherWarpWidth) {
  Pattern wide = lesson("own", 1.5, "ours", rows, "MI210");
  wide.situation.warp = 64;
  store.remember(wide);
  EXPECT_THAT(recalled(), ElementsAre("own: same kernel, another device, with warps of 64"));
}

TEST_F(Store, NeverShowsAnotherProjectsCode) {
  store.remember(lesson("tile", 2, "theirs"));
  const Pattern seen = store.recall(situation_of(rows, "ours", "H100")).at(0).pattern;
  EXPECT_EQ(
      seen.variant + seen.source + seen.situation.kernel + seen.situation.project + config_text(seen.config),
      "");
  EXPECT_EQ(store.recall(situation_of(rows, "theirs", "H100")).at(0).pattern.variant, "secret tile");
  EXPECT_THAT(store.export_text(false), Not(testing::ContainsRegex("secret|SECRET|theirs|rows")));
}

TEST_F(Store, AnotherProjectsWordsLoseItsNamesUnlessCodeIsShared) {
  Pattern theirs = lesson("tile flux_y by rows", 2, "theirs", rows_with({{"* a", "* flux_y"}}));
  theirs.idea = "Keep flux_y_tile in L2, by threadIdx.";
  store.remember(theirs);
  const Situation ours = situation_of(rows, "ours", "H100");
  EXPECT_EQ(store.recall(ours).at(0).pattern.strategy, "tile [a name] by rows");
  EXPECT_EQ(store.recall(ours).at(0).pattern.idea, "Keep [a name] in L2, by threadIdx.");
  EXPECT_THAT(store.export_text(false), Not(HasSubstr("flux_y")));
  EXPECT_EQ(store.recall(ours, {.with_all_code = true}).at(0).pattern.variant, theirs.variant);
  theirs.idea = "Write y[i] += 0.37 * s.";
  store.remember(theirs);
  EXPECT_EQ(store.recall(ours).at(0).pattern.idea, "");
}

TEST_F(Store, APatternIsCreditedWithWhatDrewOnIt) {
  for (const auto& [strategy, gain] : {std::pair("misleading", 0.5), {"fruitful", 3.0}}) {
    store.remember(lesson(strategy, 2, "theirs"));
    Pattern heir = lesson(std::string("after ") + strategy, gain, "others", {.source = "void f() {}"});
    heir.drawn_from = {strategy_key(lesson(strategy, 2))};
    store.remember(heir);
  }
  EXPECT_THAT(recalled(), ElementsAre("fruitful: another project", "misleading: another project"));
}

TEST_F(Store, TheSameBottleneckRanksFirst) {
  Situation ours = situation_of(rows, "ours", "H100");
  for (const char* bottleneck : {"arithmetic", "latency", "atomics"}) {
    Pattern pattern = lesson(bottleneck, 2, "theirs");
    pattern.situation.bottleneck = bottleneck;
    store.remember(pattern);
  }
  ours.bottleneck = "latency";
  EXPECT_EQ(store.recall(ours).at(0).pattern.strategy, "latency");
}

TEST_F(Store, ImportsWhatItExports) {
  store.remember(lesson("tile", 2));
  PatternStore other(folder.path() / "other.sqlite");
  EXPECT_EQ(other.import_text("\xEF\xBB\xBF" + replace_all(store.export_text(true), "\n", "\r\n"), "x"), 1);
  EXPECT_EQ(other.import_text(store.export_text(false), "x"), 0);
  EXPECT_EQ(other.list().at(0).variant, "secret tile");
  for (const char* text : {"", "[]", R"({"format": 1, "patterns": [{"key": "k"}, 3]})", R"({"format": 2})"}) {
    EXPECT_THAT([&] { other.import_text(text, "x.json"); }, ThrowsMessage<InputError>(HasSubstr("x.json: ")))
        << text;
  }
  EXPECT_EQ(other.list().size(), 1);
}

TEST_F(Store, IsSharedByJobs) {
  const fs::path shared = folder.path() / "shared.sqlite";
  parallel_for(8, [&](std::size_t job) { PatternStore(shared).remember(lesson(std::to_string(job), 2)); }, 8);
  EXPECT_EQ(PatternStore(shared).list().size(), 8);
}

TEST_F(Store, RefusesANewerOrABrokenFile) {
  SQLite::Database(file.string(), SQLite::OPEN_READWRITE).exec("PRAGMA user_version = 2");
  EXPECT_THAT([&] { PatternStore{file}; }, ThrowsMessage<InputError>(HasSubstr("newer")));
  write_file(file, std::string(4096, 'x'));
  EXPECT_THAT([&] { PatternStore{file}; }, ThrowsMessage<Error>(HasSubstr(file.string())));
}

std::string adapted(const std::vector<std::pair<std::string, std::string>>& changes) {
  Pattern pattern = lesson("tile", 2);
  pattern.variant = "#pragma kernhone launch rows_warp<<<N, block.x>>>(a, y)\nfloat sum = a[0];";
  return adapt(pattern, rows_with(changes)).value_or(Pattern{.variant = "none"}).variant;
}

TEST(Adapt, FollowsAConsistentRenaming) {
  EXPECT_EQ(adapted({}), "#pragma kernhone launch rows_warp<<<N, block.x>>>(a, y)\nfloat sum = a[0];");
  EXPECT_EQ(adapted({{"rows", "cols"}, {"N", "M"}, {"* a", "* sum"}, {"(a[", "(sum["}}),
            "#pragma kernhone launch cols_warp<<<M, block.x>>>(sum, y)\nfloat sum_ = sum[0];");
}

TEST(Adapt, RenamesInItsWordsWhatCannotBeEnglish) {
  const auto with = [](const std::string& name) {
    return rows_with({{"* a", "* " + name}, {"(a[", "(" + name + "["}});
  };
  Pattern pattern = lesson("tile flux_y by rows", 2, "ours", with("flux_y"));
  pattern.idea = "Keep flux_y in L2.";
  Kernel twin = with("heat_x");
  twin.source = replace_all(twin.source, "rows", "cols");
  twin.name = twin.functions[0].name = "cols";
  const Pattern heir = adapt(pattern, twin).value_or(Pattern());
  EXPECT_EQ(heir.strategy, "tile heat_x by rows");
  EXPECT_EQ(without_code(heir).idea, "Keep [a name] in L2.");
  EXPECT_THAT(heir.drawn_from, ElementsAre(strategy_key(pattern)));
}

TEST(Privacy, WordsThatQuoteCodeStayInTheirProject) {
  Pattern pattern = lesson("unroll it", 2);
  for (const char* quote : {"The loop has `j<N; j++` as its bounds", "It reads a[0] first"}) {
    pattern.strategy = pattern.idea = quote;
    EXPECT_EQ(without_code(pattern).strategy, "[its words quote code]");
    EXPECT_EQ(without_code(pattern).idea, "");
  }
  pattern.idea = "Each warp (32 lanes) takes a row; with rows >= 4 the loads coalesce.";
  EXPECT_EQ(without_code(pattern).idea, pattern.idea);
}

TEST_F(Store, AnotherRepositoryAtTheSamePathIsAnotherProject) {
  for (Pattern pattern : {lesson("same", 3), lesson("other", 2, "ours", rows_with({{"64", "65"}}))}) {
    pattern.situation.repository = "theirs";
    store.remember(pattern);
  }
  EXPECT_THAT(recalled(), ElementsAre("same: same kernel", "other: another project"));
}

TEST(Adapt, RefusesAnyOtherDifference) {
  for (const auto& [from, to] : {std::pair("sinf", "cosf"),
                                 {"float", "double"},
                                 {"Idx.x", "Idx.y"},
                                 {"64", "65"},
                                 {"i * N + j", "j * N + i"},
                                 {"threadIdx", "blockIdx"}}) {
    EXPECT_EQ(adapted({{from, to}}), "none") << to;
  }
  EXPECT_FALSE(adapt(lesson("dead", 0.5), rows));
}

}  // namespace
}  // namespace kernhone
