#include <SQLiteCpp/Database.h>

#include "support/json.hpp"
#include "support/text.hpp"
#include "tests/cli/job.hpp"
#include "tests/cli/sums.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// Release 0.1 (commit edc6a14) wrote the files, so they are never to be made again. It ran
// `optimize --model folder --rounds 1 --candidates 1 --configurations 1` to its end, which is finished.sql,
// and then `resume --rounds 2` up to the first prompt, which adds waiting.sql. The databases are dumped as
// SQL, mep.json is without its white space, and the reports, the patch and the MEP's harness are left out.
class Released : public Job {
 protected:
  void SetUp() override {
    lacks_toolkit();
    has_project(files_under(source_path("tests/cli/data/release-0.1")));
  }

  void restores(const fs::path& database, const std::string& dump) const {
    fs::create_directories(database.parent_path());
    SQLite::Database(database.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE).exec(file(dump));
  }
};

TEST_F(Released, ARunIsReportedAndGoesOnWhereItWaited) {
  restores(root() / "kernhone-run/run.sqlite", "finished.sql");
  const std::string table = types("kernhone report").output;
  EXPECT_THAT(table, AllOf(HasSubstr("improved"), HasSubstr("1.27x"), HasSubstr("add half of the terms")));
  EXPECT_EQ(types("kernhone resume").output, table);

  restores(root() / "kernhone-run/run.sqlite", "waiting.sql");
  const std::string asked = prompt("total.r2.c1");
  replies("total.r2.c1", sums::reply(replace_all(sums::kernel(1), "sum + seed", "sum")));
  EXPECT_THAT(types("kernhone resume", 75).errors, Not(HasSubstr("`add half of the terms`")));
  EXPECT_EQ(prompt("total.r2.c1"), asked);
  ASSERT_THAT(open_prompts(), ElementsAre("total.r2.c1.fix1"));
  replies("total.r2.c1.fix1", sums::reply(sums::kernel(1)));
  types("kernhone resume");
  EXPECT_THAT(outcomes(),
              ElementsAre("total.r1.c1: passed", "total.r2.c1: wrong result", "total.r2.c1.fix1: passed"));
  EXPECT_EQ(result().at("model").at("calls"), 3);
  types("git apply kernhone-run/patches/*.patch");
  EXPECT_THAT(file("sum.cu"), HasSubstr(sums::kernel(1)));
}

TEST_F(Released, AnMepJudgesVariants) {
  write_file(root() / "right.cu", sums::kernel(1));
  write_file(root() / "wrong.cu", replace_all(sums::kernel(1), "sum + seed", "sum"));
  EXPECT_THAT(types("kernhone check kernhone-run/kernels/total right.cu").output, StartsWith("faster: "));
  EXPECT_THAT(types("kernhone check kernhone-run/kernels/total wrong.cu", 1).output,
              StartsWith("rejected: wrong result"));
}

TEST_F(Released, APatternStoreGivesItsWinAndTakesMore) {
  restores(home() / "data/kernhone/patterns.sqlite", "patterns.sql");
  const std::string listed = types("kernhone patterns").output;
  EXPECT_THAT(listed, HasSubstr("2  total  add half of the terms: 1.27x (estimated)"));
  EXPECT_THAT(types("kernhone patterns show 2").output, HasSubstr("(seed ^ k) & 255"));
  // The project was at another path then.
  types("rm -r kernhone-run && kernhone optimize sum.cu --share-code --configurations 1");
  EXPECT_EQ(result().at("kernels").at(0).at("origin"), "pattern");
  EXPECT_EQ(result().at("kernels").at(0).at("reason"), "add half of the terms");
  EXPECT_THAT(types("kernhone patterns").output, AllOf(StartsWith(listed), Not(listed)));
}

}  // namespace
}  // namespace kernhone
