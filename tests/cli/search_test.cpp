#include <csignal>
#include <optional>

#include "support/json.hpp"
#include "support/text.hpp"
#include "tests/cli/job.hpp"
#include "tests/cli/sums.hpp"
#include "tests/llm/wire.hpp"
#include "tests/support/refusal.hpp"

namespace kernhone {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using wire::Api;

const std::string key = "sk-test-0123456789abcdef";

std::string renamed(const std::string& text) {
  return replace_all(replace_all(text, "total", "tally"), "seed_of", "salt_of");
}

class Search : public Job {
 protected:
  void SetUp() override {
    lacks_toolkit();
    has_project({{"sum.cu", sums::program()}});
  }

  Json kernel() const { return result().at("kernels").at(0); }
  Json usage() const { return result().at("model"); }

  // In the project, the run, the pattern store and the cache.
  Words files_with(const std::string& text) const {
    Words paths;
    for (const auto& [path, bytes] : files_under(home())) {
      if (contains(bytes, text)) {
        paths.push_back(path);
      }
    }
    return paths;
  }
};

// The model is `coder`, on a server that wants the key.
class Service : public Search, public testing::WithParamInterface<Api> {
 protected:
  static std::string provider() { return GetParam() == Api::openai ? "openai" : "anthropic"; }
  static std::string prefix() { return GetParam() == Api::openai ? "OPENAI" : "ANTHROPIC"; }

  static std::string optimize(const std::string& options, const std::string& name = "coder") {
    return fmt::format("kernhone optimize --model {}/{} --configurations 1 {}", provider(), name, options);
  }

  static Served says(const std::string& text, bool truncated = false) {
    return wire::reply(GetParam(), {.text = text,
                                    .input_tokens = 900,
                                    .output_tokens = 100,
                                    .cached_tokens = 400,
                                    .truncated = truncated});
  }

  // Each prompt gets the next of the answers, and then the last again.
  void serves(std::vector<Served> answers) {
    const Loopback::Handler service = wire::service(
        "coder", [this, next = Loopback::in_turn(std::move(answers))](Api api, const std::string& prompt) {
          EXPECT_EQ(api, GetParam());
          const std::scoped_lock lock(mutex_);
          prompts_.push_back(prompt);
          return next(prompt);
        });
    server_.emplace([service](const std::string& request) {
      return contains(request, key) ? service(request) : wire::error(401, "a key is needed");
    });
    prompts_.clear();
    environment_[prefix() + "_BASE_URL"] = server_->url() + "/v1";
    environment_[prefix() + "_API_KEY"] = key;
  }

  // Since the last call of `serves`.
  Words heard() const {
    const std::scoped_lock lock(mutex_);
    return prompts_;
  }

 private:
  mutable std::mutex mutex_;
  Words prompts_;
  std::optional<Loopback> server_;
};

INSTANTIATE_TEST_SUITE_P(, Service, testing::Values(Api::openai, Api::anthropic),
                         [](const auto& each) { return each.param == Api::openai ? "OpenAi" : "Anthropic"; });

TEST_P(Service, AMissingKeyOrAWrongNameFailsBeforeAnyWork) {
  serves({says("unused")});
  const std::string variable = prefix() + "_API_KEY";
  const std::string build = "--build 'touch \"$XDG_DATA_HOME.built\"'";
  EXPECT_THAT(refused("unset " + variable + "; " + optimize(build)), explains(variable));
  EXPECT_THAT(refused(variable + "=sk-another-key " + optimize(build)), explains(variable));
  EXPECT_THAT(refused(optimize(build, "codr")), explains("the closest is 'coder'"));
  EXPECT_THAT(refused(optimize(build + " --max-cost 1")), explains("--prices"));
  EXPECT_THAT(heard(), IsEmpty());
  EXPECT_FALSE(fs::exists(home() / "data.built"));
  EXPECT_EQ(types("git status --short --ignored").output, "");
}

TEST_P(Service, AnOverflowAndAnOutageCostNoWorkAndNoReplyIsPaidForTwice) {
  serves({wire::error(400, "prompt is too long"),
          says(sums::reply(sums::kernel(128), "Strategy: add a quarter\n" + key)),
          wire::error(503, "we are down, " + key, "retry-after-ms: 1\r\n")});
  // With a limit on the reply, an overflow can only be the prompt's.
  const Finished night = types(optimize("--rounds 2 --candidates 1 --reply-tokens 2000"));
  const Words first = heard();
  ASSERT_THAT(first, SizeIs(2 + 6));
  EXPECT_THAT(first[0],
              AllOf(HasSubstr(sums::kernel(512)), HasSubstr("total<<<n / 64, 64>>>"), HasSubstr("n = 128")));
  EXPECT_THAT(first[1], AllOf(HasSubstr(sums::kernel(512)), Not(HasSubstr("total<<<"))));
  EXPECT_LT(first[1].size(), first[0].size());
  EXPECT_THAT(night.output, AllOf(HasSubstr("went on without the model"), HasSubstr("we are down, [key]"),
                                  HasSubstr("`kernhone resume`")));
  EXPECT_THAT(night.output + night.errors, Not(HasSubstr(key)));
  EXPECT_EQ(usage().at("incomplete"), true);
  EXPECT_EQ(kernel().at("reason"), "add a quarter");
  EXPECT_THAT(file("kernhone-run/" + kernel().at("patch").get<std::string>()), HasSubstr("& 127;"));

  const std::string whole = sums::reply(sums::kernel(1), "Strategy: use the closed form");
  serves({says(whole, true), says(whole)});
  const Finished morning = types("kernhone resume");
  const Words second = heard();
  ASSERT_THAT(second, SizeIs(2));
  EXPECT_EQ(second[0], first.back());
  // The second round builds on the first's winner, and knows how it fared.
  EXPECT_THAT(second[0], AllOf(HasSubstr(sums::kernel(128)), HasSubstr("- add a quarter: ")));
  EXPECT_THAT(second[1], HasSubstr("the reply was cut off"));
  EXPECT_THAT(outcomes(),
              ElementsAre("total.r1.c1.short: passed", "total.r2.c1: malformed", "total.r2.c1.fix1: passed"));
  EXPECT_EQ(usage(), Json({{"calls", 3},
                           {"input_tokens", 2700},
                           {"cached_tokens", 1200},
                           {"output_tokens", 300},
                           {"estimated", false},
                           {"cost", 0},
                           {"stopped", ""},
                           {"incomplete", false}}));
  EXPECT_THAT(morning.output, HasSubstr("3 replies, for 2700 tokens in (1200 cached) and 300 out"));
  types("kernhone resume");
  EXPECT_THAT(heard(), SizeIs(2));
  EXPECT_THAT(files_with(key), IsEmpty());

  EXPECT_THAT(files_under(root() / "kernhone-run/patches"), SizeIs(1));
  applies_patches();
  EXPECT_THAT(file("sum.cu"), HasSubstr(sums::kernel(1)));
}

TEST_P(Service, APromptThatFitsInNoFormIsSentWholeOnResume) {
  serves({wire::error(400, "prompt is too long")});
  EXPECT_THAT(types(optimize("--rounds 1 --candidates 1 --reply-tokens 2000")).output,
              HasSubstr("Some requests got no reply"));
  serves({says(sums::reply(sums::kernel(1)))});
  types("kernhone resume");
  EXPECT_THAT(outcomes(), ElementsAre("total.r1.c1: passed"));
}

TEST_P(Service, TheLimitsOnTokensAndCostStopTheAskingAndAHigherOneGoesOn) {
  serves({says("I cannot.")});
  // A reply costs 0.5 for its fresh input, 0.04 for the cached, and 0.5 for its output.
  EXPECT_THAT(
      types(optimize("--rounds 1 --candidates 8 --repairs 0 --max-tokens 2500 --prices 1000,5000,100"))
          .output,
      HasSubstr("without the model: --max-tokens was reached"));
  EXPECT_THAT(heard(), SizeIs(3));
  EXPECT_EQ(result().at("finished"), true);

  EXPECT_THAT(types("kernhone resume --max-tokens 0 --max-cost 5").output,
              AllOf(HasSubstr("without the model: --max-cost was reached"), HasSubstr("at a cost of 5.20")));
  EXPECT_THAT(heard(), SizeIs(5));

  EXPECT_THAT(types("kernhone resume --max-cost 100").output, Not(HasSubstr("without the model")));
  EXPECT_THAT(heard(), SizeIs(8));
  EXPECT_NEAR(usage().at("cost").get<double>(), 8 * 1.04, 1e-9);
}

TEST_F(Search, ABuildAndAModelsCommandAreGivenNoKey) {
  environment_.insert({{"OPENAI_API_KEY", key}, {"ANTHROPIC_API_KEY", key}, {"NOTES", home()}});
  EXPECT_THAT(refused("kernhone optimize --build 'env > \"$NOTES/build\"'"),
              explains("compiled no CUDA source"));
  types(
      "kernhone optimize --model 'command:env | tee \"$NOTES/model\"' --rounds 1 --candidates 1 --repairs 0 "
      "--configurations 1");
  EXPECT_THAT(files_with("NOTES=" + home().string()), AllOf(Contains("build"), Contains("model")));
  EXPECT_THAT(files_with(key), IsEmpty());
  EXPECT_EQ(usage().at("estimated"), true);
}

TEST_F(Search, TheUsersOwnPromptsAreUsedHoweverTheyWereSaved) {
  types("kernhone prompts mine");
  EXPECT_EQ(file("mine/propose.md"), source_text("prompts/propose.md"));
  write_files(root() / "mine", {{"system.md", "\xEF\xBB\xBFYou are brief.\r\nVery brief.\r\n"},
                                {"propose.md", "Hurry: {{direction}}\r\n{{kernel}}"},
                                {"directions.md", "\xEF\xBB\xBFGo left.\r\n\r\nGo right.\r\n"}});
  fs::remove(root() / "mine/kernel.md");
  write_files(home() / "config/kernhone/prompts",
              {{"system.md", "Overruled."}, {"kernel.md", "It is {{name}}."}});
  types("kernhone optimize --model folder --prompts mine --rounds 1 --candidates 2 --configurations 1", 75);
  EXPECT_EQ(prompt("total.r1.c1"), "You are brief.\nVery brief.\n\nHurry: Go left.\nIt is total.\n");
  EXPECT_THAT(prompt("total.r1.c2"), HasSubstr("Hurry: Go right.\n"));

  // What is refused does not become the run's setting.
  write_file(root() / "bad/repair.md", "Mend it.\r\n{{diagnoses}}\r\n");
  EXPECT_THAT(refused("kernhone resume --prompts bad"),
              explains("repair.md:2: this prompt has no field `diagnoses`"));
  EXPECT_THAT(refused("kernhone resume --prompts absent"), explains("no such folder of prompts"));
  EXPECT_THAT(refused("kernhone resume --device abacus"), explains("abacus"));
  EXPECT_THAT(refused("kernhone resume --target-gpu h1000"), explains("h1000"));
  replies("total.r1.c1", "No.");
  types("kernhone resume", 75);
  EXPECT_THAT(prompt("total.r1.c1.fix1"), HasSubstr("You are brief."));
}

TEST_F(Search, PromptsInTheUsersHomeAreFoundAndListNeedsNone) {
  environment_["HOME"] = home();
  write_file(home() / "config/kernhone/config.toml", "prompts = \"~/mine\"\n");
  types("kernhone list");
  write_file(home() / "mine/system.md", "You are brief.");
  types("kernhone optimize --model folder --rounds 1 --candidates 1 --configurations 1", 75);
  EXPECT_THAT(prompt("total.r1.c1"), HasSubstr("You are brief."));
}

TEST_F(Search, AStoredWinOutlivesARunInWhichItFails) {
  const std::string optimize =
      "rm -rf kernhone-run && kernhone optimize --rounds 1 --candidates 1 --configurations 1 ";
  write_file(root() / "reply",
             sums::reply("#pragma kernhone when n > 100\n" + replace_all(sums::kernel(1), "total", "quick") +
                         "#pragma kernhone launch quick<<<grid, block>>>(n, seed_of, out)\n"));
  types(optimize + "--model 'command:cat reply'");
  ASSERT_EQ(kernel().at("origin"), "model");
  write_file(root() / "sum.cu", replace_all(sums::program(), "n = 128", "n = 64"));
  types(optimize);
  EXPECT_EQ(kernel().at("attempts").back().at("outcome"), "never ran");
  write_file(root() / "sum.cu", sums::program());
  types(optimize);
  EXPECT_EQ(kernel().at("origin"), "pattern");
}

TEST_F(Search, TwinsInOneRunShareAWinAndAKilledRunKeepsItsReplies) {
  write_file(root() / "twin.cu", renamed(sums::program()));
  write_file(root() / "reply", sums::reply(sums::kernel(1)));
  // It can answer for one kernel only, and at its second call it ends the job.
  write_file(root() / "model", R"sh(echo >> calls
if [ "$(wc -l < calls)" = 2 ]; then kill -TERM "$(cat job)"; exit 1; fi
if grep -q 'The kernel `total`'; then cat reply; else echo 'I cannot.'; fi
)sh");
  types(
      "echo $$ > job; exec kernhone optimize --model 'command:sh model' --requests 1 --rounds 1 --candidates "
      "1 "
      "--repairs 0 --configurations 1",
      128 + SIGTERM);
  types("kernhone resume");
  EXPECT_EQ(file("calls"), "\n\n\n");
  EXPECT_EQ(usage().at("calls"), 2);
  const Json kernels = result().at("kernels");
  ASSERT_EQ(kernels.size(), 2U);
  for (const Json& each : kernels) {
    EXPECT_EQ(each.at("origin"), each.at("id") == "total" ? "model" : "pattern") << each;
  }
}

TEST_F(Search, AWinGoesToItsTwinAndWithoutItsCodeToOtherProjects) {
  const std::string optimize = "kernhone optimize --rounds 1 --candidates 1 --configurations 1 ";
  const std::string with_reply = optimize + "--model 'command:cat > prompt; cat reply' ";
  write_file(root() / "reply",
             sums::reply(replace_all(sums::kernel(1), "return;", "return;  // Our trade secret."),
                         "Strategy: use the closed form for seed_of\n"
                         "Idea: The order of the terms, which seed_of sets, does not matter."));
  types(with_reply);
  ASSERT_EQ(kernel().at("origin"), "model");

  write_file(root() / "twin.cu", renamed(sums::program()));
  types("rm -r kernhone-run && " + optimize + "twin.cu");
  EXPECT_EQ(kernel().at("origin"), "pattern");
  EXPECT_EQ(kernel().at("reason"), "use the closed form for salt_of");
  EXPECT_EQ(usage().at("calls"), 0);
  EXPECT_THAT(file("kernhone-run/" + kernel().at("patch").get<std::string>()),
              AllOf(HasSubstr("Our trade secret"), HasSubstr("salt_of"), Not(HasSubstr("seed_of"))));

  const auto similar = [](const std::string& text) {
    return replace_all(replace_all(replace_all(text, "total", "other"), "seed_of", "in"), "sum + seed",
                       "sum - seed");
  };
  write_file(home() / "other/other.cu", similar(sums::program()));
  types("cd ../other && " + optimize + "--model folder", 75);
  const std::string asked = file("../other/kernhone-run/exchange/other.r1.c1.prompt.md");
  EXPECT_THAT(asked, AllOf(HasSubstr("(another project"), HasSubstr("): use the closed form for [a name]: "),
                           HasSubstr("The order of the terms, which [a name] sets")));
  for (const char* word : {"trade secret", "130816", "seed_of", "salt_of", "`total`", "tally"}) {
    EXPECT_THAT(asked, Not(HasSubstr(word)));
  }

  // The lesson has paid off for two kernels. A winner that cites it makes that three.
  EXPECT_THAT(asked, HasSubstr("It has paid off in 2 of 2 tries."));
  const std::size_t line = asked.rfind("- L", asked.find("): use the closed form for [a name]: ")) + 2;
  const std::string lesson = asked.substr(line, asked.find(' ', line) - line);
  write_file(home() / "other/kernhone-run/exchange/other.r1.c1.reply.md",
             sums::reply(similar(sums::kernel(1)),
                         "Strategy: fold the loop\nLessons: " + lesson + ", as L1 is fast"));
  types("cd ../other && kernhone resume");
  const Json patterns = Json::parse(types("kernhone patterns export").output).at("patterns");
  EXPECT_EQ(patterns.back().at("strategy"), "fold the loop");
  EXPECT_EQ(patterns.back().at("drawn_from").size(), 1U);
  write_file(home() / "third/third.cu", replace_all(similar(sums::program()), "sum - seed", "sum * seed"));
  types("cd ../third && " + optimize + "--model folder --share-code", 75);
  EXPECT_THAT(file("../third/kernhone-run/exchange/other.r1.c1.prompt.md"),
              AllOf(HasSubstr("It has paid off in 3 of 3 tries."), HasSubstr("The code of L"),
                    HasSubstr("130816"), Not(HasSubstr("[a name]"))));
}

}  // namespace
}  // namespace kernhone
