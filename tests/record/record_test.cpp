#include "record/record.hpp"

#include <SQLiteCpp/Database.h>

#include "report/report.hpp"
#include "tests/support/refusal.hpp"

namespace kernhone {
namespace {

using testing::HasSubstr;
using testing::Not;

class Stored : public testing::Test {
 protected:
  Record open() const { return Record::open(folder_.path()); }

  std::string refusal_after(const std::string& sql) const {
    SQLite::Database(file_.string(), SQLite::OPEN_READWRITE).exec(sql);
    return refusal_of([&] { open().state(); });
  }

  TempFolder folder_;
  const fs::path file_ = folder_.path() / record_file;
  const Settings settings_{
      .root = "..", .build = "make 'caf\xE9'", .application = {"./app", ""}, .time_limit = 1.5};
  Record record_ = Record::create(folder_.path(), settings_);
};

TEST_F(Stored, EverythingComesBackByteForByte) {
  EXPECT_TRUE(open().settings() == settings_);
  EXPECT_FALSE(open().state().discovered);
  const Proposal proposal{Origin::model, "tile", std::string("// \xFF\0;", 6)};
  record_.store(RunState{.discovered = true,
                         .kernels = {{.id = "k", .improvement = Improvement{proposal, {{{"R", -4}}}}}}});
  const Improvement improvement = open().state().kernels.at(0).improvement.value();
  EXPECT_EQ(improvement.proposal.text, proposal.text);
  EXPECT_EQ(improvement.trial.config.at("R"), -4);
  EXPECT_EQ(improvement.application_speedup, std::nullopt);

  record_.store(Exchange{{.id = "it's", .prompt = "ask"}});
  EXPECT_FALSE(open().exchange("it's").value().reply);
  record_.store(Exchange{{.id = "it's"}, Reply{.text = "answer"}});
  EXPECT_EQ(open().exchange("it's").value().reply.value().text, "answer");
  EXPECT_FALSE(open().exchange("other"));
}

TEST_F(Stored, AttemptsKeepTheirOrderAndTheirDevice) {
  record_.store("k", "gpu", {"z"});
  record_.store("k", "gpu", {"a"});
  record_.store("k", "gpu", {"z", 2});
  record_.store("k", "other", {"b"});
  std::string text;
  for (const Attempt& attempt : open().attempts("k", "gpu")) {
    text += attempt.id + std::to_string(attempt.round);
  }
  EXPECT_EQ(text, "z2a0");
}

TEST_F(Stored, EachTrialIsKeptBeforeItsAttemptIsTunedAndCountsOnce) {
  Attempt attempt{.id = "a", .trials = {{{{"R", 1}}}}, .untuned = true};
  record_.store("k", "gpu", attempt);
  record_.store("k", "gpu", "a", attempt.trials.emplace_back(Trial{{{"R", 2}}}));
  EXPECT_EQ(open().attempts("k", "gpu").at(0).trials.at(1).config.at("R"), 2);
  record_.store("k", "gpu", attempt);
  EXPECT_EQ(open().attempts("k", "gpu").at(0).trials.size(), 2U);
}

TEST_F(Stored, TheStrictestCheckHasTheLastWord) {
  Attempt attempt{
      .trials = {{.outcome = Outcome::fault, .timing = {9, 1}}, {.timing = {3, 1}}, {.timing = {2, 1}}}};
  EXPECT_EQ(attempt.standing().timing.speedup(), 3);
  attempt.examined = Trial{.timing = {4, 1}};
  EXPECT_EQ(attempt.standing().timing.speedup(), 4);
  attempt.confirmed = Trial{.outcome = Outcome::wrong_result};
  EXPECT_FALSE(attempt.standing().passed());
}

TEST_F(Stored, ANewerFormatIsRefused) {
  EXPECT_THAT(refusal_after("PRAGMA user_version = 2"), explains("a newer kernhone"));
}

TEST_F(Stored, DamageIsNamed) {
  for (const char* sql : {"UPDATE run SET state = x'ff'", "UPDATE run SET state = x'a1676b65726e656c7301'",
                          "DELETE FROM run", "DROP TABLE run"}) {
    EXPECT_THAT(refusal_after(sql), explains("run.sqlite: it is damaged")) << sql;
  }
  write_file(file_, std::string(4096, 'x'));
  EXPECT_THAT(refusal_of([&] { open(); }), explains("run.sqlite: it is damaged"));
  fs::remove(file_);
  EXPECT_THAT(refusal_of([&] { open(); }), explains("there is no run here"));
}

TEST_F(Stored, TheReportShowsEveryonesTextAsText) {
  const std::string tag = "<script>";
  record_.store(
      RunState{.kernels = {{.id = tag, .file = tag, .has_mep = true, .reason = tag, .notes = {tag}}}});
  record_.store(tag, "", {"id", 1, {Origin::model, tag, tag}, {{.outcome = Outcome::fault, .detail = tag}}});
  record_.store(Exchange{{.id = "id", .prompt = tag}, Reply{.text = tag}});
  EXPECT_THAT(report_html(record_, folder_.path()), testing::AllOf(HasSubstr("Reply"), Not(HasSubstr(tag))));
}

}  // namespace
}  // namespace kernhone
