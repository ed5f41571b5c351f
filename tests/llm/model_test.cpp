#include "llm/model.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <future>

#include "llm/providers.hpp"
#include "llm/reply.hpp"
#include "support/error.hpp"
#include "tests/support/refusal.hpp"

namespace kernhone {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const Request request{.id = "k-1", .system = "Rules.", .prompt = "Speed it up."};

Reply ask(const std::string& spec, const fs::path& folder = {}, const Request& asked = request) {
  return make_model(spec, {.exchange_folder = folder})->answer(asked, {});
}

TEST(Model, NoneIsNull) { EXPECT_EQ(make_model("none", {}), nullptr); }

TEST(Model, RefusesOtherSpecs) {
  for (const char* spec : {"", "gpt", "openai/", "command: ", "folders"}) {
    EXPECT_THAT([&] { make_model(spec, {}); }, ThrowsMessage<InputError>(HasSubstr("openai/NAME"))) << spec;
  }
}

TEST(CommandModel, GetsThePromptOnStdin) { EXPECT_EQ(ask("command:cat").text, "Rules.\n\nSpeed it up.\n"); }

TEST(CommandModel, FailsOneRequestOrTheRun) {
  EXPECT_EQ(ask("command:echo busy >&2; exit 3").error, "the model's command exited with status 3: busy");
  EXPECT_THROW(ask("command:./no-such-program"), InputError);
}

TEST(CommandModel, IsCheckedWithoutBeingRun) {
  const TempFolder folder;
  const std::string mark = (folder.path() / "ran").string();
  const auto check = [](const std::string& line) {
    return refusal_of([&] { make_model("command:" + line, {})->check(); });
  };
  for (const std::string& line : {"touch " + mark, "A=1 touch " + mark, "cd / && touch " + mark,
                                  "/bin/sh -c 'touch " + mark + "'", "no-such-program || touch " + mark}) {
    EXPECT_EQ(check(line), "") << line;
  }
  EXPECT_FALSE(fs::exists(mark));
  EXPECT_THAT(check("no-such-program -p"), explains("no program 'no-such-program'"));
  EXPECT_THAT(check("./no-such-program"), explains("no program"));
  EXPECT_THAT(check("cat 'open"), explains("cannot be run"));
}

TEST(CommandModel, StopsWhenAskedOrAtItsLimits) {
  const std::stop_source source;
  auto reply = std::async(std::launch::async, [&] {
    return make_model("command:sleep 1000", {})->answer(request, source.get_token());
  });
  EXPECT_EQ(reply.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  source.request_stop();
  EXPECT_EQ(reply.get().error, "it was stopped");
  EXPECT_THAT(make_model("command:sleep 1000", {.time_limit = 0.05})->answer(request, {}).error,
              HasSubstr("time limit"));
  const Reply endless = ask("command:yes");
  EXPECT_TRUE(endless.truncated);
  EXPECT_EQ(endless.text.size(), reply_limit);
}

TEST(CommandModel, PassesOnAnOverflow) {
  EXPECT_TRUE(ask("command:echo Prompt is too long >&2; exit 1").overflowed);
}

TEST(CommandModel, NeitherGetsNorRepeatsASecret) {
  setenv("ANTHROPIC_AUTH_TOKEN", "token-1234", 1);
  setenv("ANTHROPIC_BASE_URL", "http://me:password@localhost", 1);
  setenv("OPENAI_BASE_URL", "http://localhost/v1", 1);
  EXPECT_EQ(ask("command:echo $ANTHROPIC_AUTH_TOKEN,$ANTHROPIC_BASE_URL,$OPENAI_BASE_URL").text,
            ",,http://localhost/v1\n");
  EXPECT_EQ(ask("command:echo token-1234").text, "[key]\n");
  EXPECT_THAT(ask("command:echo token-1234 >&2; exit 1").error, testing::EndsWith(": [key]"));
}

TEST(FolderModel, RefusesAReplyThatIsTooLong) {
  const TempFolder folder;
  write_file(folder.path() / "k-1.reply.md", std::string(16 * reply_limit + 1, 'x'));
  EXPECT_THAT(refusal_of([&] { ask("folder", folder.path()); }), HasSubstr("the limit is"));
}

TEST(FolderModel, WaitsForAReplyAndReadsItAsSaved) {
  const TempFolder folder;
  EXPECT_TRUE(ask("folder", folder.path()).pending);
  EXPECT_EQ(read_file(folder.path() / "k-1.prompt.md"), "Rules.\n\nSpeed it up.\n");
  write_file(folder.path() / "k-1.reply.md", "");
  EXPECT_TRUE(ask("folder", folder.path()).pending);
  write_file(folder.path() / "k-1.reply.md", "\xEF\xBB\xBFone\r\ntwo");
  EXPECT_EQ(ask("folder", folder.path()).text, "one\ntwo");
}

TEST(FolderModel, PutsAsideAReplyToAnotherPrompt) {
  const TempFolder folder;
  ask("folder", folder.path());
  write_file(folder.path() / "k-1.reply.md", "old");
  const Reply reply = ask("folder", folder.path(), {.id = "k-1", .prompt = "Another."});
  EXPECT_TRUE(reply.pending);
  EXPECT_THAT(reply.note, HasSubstr("k-1.stale.md"));
  EXPECT_EQ(read_file(folder.path() / "k-1.stale.md"), "old");
}

TEST(LastCodeBlock, ReadsFencesAsModelsWriteThem) {
  EXPECT_EQ(last_code_block("```\na\n```\ntext\n```cuda\nb\n\nc\n```\nbye"), "b\n\nc\n");
  EXPECT_EQ(last_code_block("````c++\r\n```\r\na\r\n````\r\n"), "```\na\n");
  EXPECT_EQ(last_code_block("~~~\na\n~~~~"), "a\n");
  EXPECT_EQ(last_code_block("1. so:\n   ```\n   a\n     b\n   ```"), "a\n  b\n");
  EXPECT_EQ(last_code_block("```cpp\nf() {\n}```\nbye"), "f() {\n}\n");
  EXPECT_EQ(last_code_block("```cpp\nunterminated"), "unterminated\n");
  EXPECT_EQ(last_code_block("```\na\n```\n```"), "a\n");
  EXPECT_EQ(last_code_block("```inline``` only"), std::nullopt);
}

TEST(LastCodeBlock, ReadsNoBreakSpacesAndLeavesOutColours) {
  EXPECT_EQ(last_code_block("\x1B[?25l```\n\x1B[1;32mint\x1B[0m x;\n```\x1B["), "int x;\n");
  EXPECT_EQ(last_code_block("\u00A0```\n\u00A0int\u00A0x;\n\u00A0```\n"), "int x;\n");
}

TEST(LastCodeBlock, LeavesOutThinking) {
  EXPECT_EQ(last_code_block("```\na\n```\n<think>\n```\nb\n```\n</think>"), "a\n");
  EXPECT_EQ(last_code_block("```\nb\n```\n</think>no code"), std::nullopt);
  EXPECT_EQ(last_code_block("<think>\n```\nb\n```"), std::nullopt);
}

TEST(Strategy, IsOneShortClause) {
  EXPECT_EQ(strategy_of("Sure.\n**Strategy:** Give each row a `warp`. It helps.\n"), "give each row a warp");
  EXPECT_EQ(strategy_of("## Strategy\n\nL2 reuse by tiles"), "L2 reuse by tiles");
  EXPECT_EQ(strategy_of("<think>Strategy: no</think>Tile it.\n```\nStrategy: no\n```"), "tile it");
  EXPECT_EQ(strategy_of("```\na\n```"), "");
  EXPECT_EQ(strategy_of("Strategy: fuse " + std::string(200, 'x')), "fuse");
}

}  // namespace
}  // namespace kernhone
