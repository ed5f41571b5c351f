#include "jit/source.hpp"

#include <gmock/gmock.h>

#include "jit/steps.hpp"
#include "jit/workload.hpp"
#include "support/text.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/refusal.hpp"

namespace kernhone::jit {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

const std::string scale = R"(#include "factor.h"
#pragma kernhone entry scale(int rows, int columns, int step, const float x[rows][columns], float y[rows * columns])
#pragma kernhone tune BLOCK = 32, 64
#pragma kernhone when BLOCK == 32 || (columns % BLOCK == 0 && aligned(x, 16))
#pragma kernhone launch times<<<ceil_div(rows * columns, BLOCK), BLOCK>>>(rows * columns, step, x, y)
__global__ void times(int n, int step, const float* x, float* y) {}
)";

class JitSource : public testing::Test {
 protected:
  static Source read(const std::string& text, const std::string& header = "",
                     std::vector<std::string> options = {}) {
    const TempFolder folder;
    write_files(folder.path(), {{"scale.cu", text}, {"factor.h", header}});
    return read_source({folder.path() / "scale.cu", std::move(options)});
  }

  static std::string complaint(const std::string& from, const std::string& to) {
    return refusal_of([&] { read(replace_all(scale, from, to)); });
  }

  static Bytes arguments(std::int64_t rows, std::int64_t columns, std::int64_t x) {
    const std::array<std::int64_t, 5> values = {rows, columns, 7, x, 1 << 20};
    return {reinterpret_cast<const std::uint8_t*>(values.begin()),
            reinterpret_cast<const std::uint8_t*>(values.end())};
  }
};

TEST_F(JitSource, TheKeyFollowsTheTextItsHeadersAndTheOptionsButNotHowTheyWereSaved) {
  const std::string key = read(scale, "int a;\n").key;
  EXPECT_EQ(read("\xEF\xBB\xBF" + replace_all(scale, "\n", "\r\n"), "int a;\r\n").key, key);
  EXPECT_NE(read(scale, "int b;\n").key, key);
  EXPECT_NE(read(replace_all(scale, "32, 64", "32, 128"), "int a;\n").key, key);
  EXPECT_NE(read(scale, "int a;\n", {"-DFAST"}).key, key);
}

TEST_F(JitSource, TheShapeIsTheIntegersThatThePlanDependsOnUnlessTheFileNamesIt) {
  const Source plain = read(scale);
  EXPECT_EQ(plain.shape_text(plain.shape_of(arguments(3, 500, 0))), "rows=3, columns=500");
  const Source coarse = read(scale + "#pragma kernhone shape columns / 128, step\n");
  EXPECT_THAT(coarse.shape_of(arguments(3, 500, 0)), ElementsAre(3, 7));
}

TEST_F(JitSource, GuardsOnSizesAreDecidedOnceAndThoseOnPointersAtEachLaunch) {
  const Source source = read(scale);
  const auto steps = [&](std::int64_t block, std::int64_t columns) {
    return Steps(source, Config{{"BLOCK", block}}, {}, arguments(1, columns, 0));
  };
  EXPECT_FALSE(steps(32, 100).tests_pointers());
  EXPECT_THAT(steps(64, 100).obstacle(), HasSubstr("columns % BLOCK"));
  EXPECT_TRUE(steps(64, 128).holds_for(arguments(1, 128, 32)));
  EXPECT_FALSE(steps(64, 128).holds_for(arguments(1, 128, 36)));
}

TEST_F(JitSource, BuffersHaveTheirDeclaredExtents) {
  EXPECT_THAT(made_up_workload(read(scale), arguments(3, 5, 0)).allocations,
              ElementsAre(Field(&Allocation::size, 60), Field(&Allocation::size, 60)));
  EXPECT_THAT(refusal_of([&] { made_up_workload(read(scale), arguments(-3, 5, 0)); }),
              HasSubstr("`x` cannot have -15 elements"));
}

TEST_F(JitSource, BadLinesAreNamed) {
  EXPECT_THAT(complaint("float y[rows * columns]", "float* y"),
              HasSubstr("scale.cu:2: `float* y` does not say how many"));
  EXPECT_THAT(complaint("int step, const float x[", "Step step, const float x["),
              HasSubstr("neither a number nor"));
  EXPECT_THAT(complaint("columns % BLOCK", "colums % BLOCK"), HasSubstr("the closest is `columns`"));
  EXPECT_THAT(complaint("int step, const float x[", "int rows, const float x["),
              HasSubstr("`rows` names two things"));
  EXPECT_THAT(complaint("#pragma kernhone entry", "//"), HasSubstr("no `entry` line, and lies in no MEP"));
  EXPECT_THAT(refusal_of([] { read(scale, "#include HEADER\n"); }),
              HasSubstr("a macro names one of its headers"));
  const auto added = [&](const std::string& line) {
    return complaint("#include \"factor.h\"", "#pragma kernhone " + line);
  };
  EXPECT_THAT(added("shape BLOCK"), HasSubstr("only the integer parameters"));
  EXPECT_THAT(added("tolerance 2"), HasSubstr("between 0 and 1"));
  EXPECT_THAT(added("tensormap m = x[rows][columns] in [64]"), HasSubstr("as many axes"));
  EXPECT_THAT(added("tensormap m = rows[4] in [4]"), HasSubstr("`rows` is no array"));
}

}  // namespace
}  // namespace kernhone::jit
