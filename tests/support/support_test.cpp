#include <cstdlib>
#include <sstream>

#include "support/compression.hpp"
#include "support/hash.hpp"
#include "support/parallel.hpp"
#include "support/process.hpp"
#include "support/text.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/refusal.hpp"

namespace kernhone {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

std::string expanded(const std::string& frames, std::size_t size) {
  std::istringstream stream(frames);
  const std::vector<std::uint8_t> bytes = expand(stream, size);
  return {bytes.begin(), bytes.end()};
}

TEST(Compression, FramesExpandToTheirPartsOrToTheStartOfThem) {
  const std::string zeros(3 << 20, '\0');
  const std::string frames = compress("abc") + compress(zeros) + compress("def");
  EXPECT_LT(frames.size(), 1000U);
  EXPECT_TRUE(expanded(frames, 4 << 20) == "abc" + zeros + "def");
  EXPECT_EQ(expanded(frames, 4), "abc\0"s);
  EXPECT_EQ(refusal_of([&] { expanded(frames.substr(0, frames.size() - 1), 4 << 20); }), "it is cut short");
  EXPECT_NE(refusal_of([&] { expanded("no frame at all", 9); }), "");
}

TEST(Process, GivesItsInputAndKeepsBothOutputs) {
  Command command = shell_command("cat; echo oops >&2; exit 3");
  command.input = std::string(1 << 20, 'x');
  const Finished finished = run(command);
  EXPECT_TRUE(finished.output == command.input);
  EXPECT_EQ(finished.errors, "oops\n");
  EXPECT_EQ(finished.ending(), "exited with status 3");
}

TEST(Process, SaysHowItEnded) {
  EXPECT_THAT(run(shell_command("kill -SEGV $$")).ending(), HasSubstr("signal 11"));
  const Finished absent = run({{"no-such-program"}});
  EXPECT_EQ(absent.status, 127);
  EXPECT_THAT(absent.errors, HasSubstr("cannot run no-such-program: No such file"));
  EXPECT_THAT(run({{"true"}, "/no/such/folder"}).errors, HasSubstr("cannot enter /no/such/folder"));
}

TEST(Process, TheTimeLimitEndsGrandchildrenToo) {
  const TempFolder folder;
  const fs::path lock = folder.path() / "lock";
  Command command = shell_command("exec 9>lock; flock 9; sleep 1000 & wait");
  command.folder = folder.path();
  command.time_limit = 0.3;
  const Finished finished = run(command);
  EXPECT_FALSE(finished.ok());
  EXPECT_EQ(finished.ending(), "ran past its time limit");
  // This waits for as long as the grandchild lives.
  EXPECT_TRUE(FileLock(lock).held());
}

TEST(Process, DoesNotWaitForWhatItLeavesBehind) {
  EXPECT_EQ(run(shell_command("sleep 1000 & echo done")).output, "done\n");
}

TEST(Process, InheritsNoKey) {
  setenv("SOME_API_KEY", "secret", 1);
  setenv("SOME_SETTING", "kept", 1);
  Command command = shell_command("echo $SOME_API_KEY,$SOME_SETTING,$ADDED");
  command.environment = {{"ADDED", "new"}};
  EXPECT_EQ(run(command).output, ",kept,new\n");
  command.inherit_environment = false;
  EXPECT_EQ(run(command).output, ",,new\n");
}

TEST(Process, AMountIsSeenByTheChildAlone) {
  if (!mounts_allowed()) {
    GTEST_SKIP() << "this system allows no mount namespace";
  }
  const TempFolder folder;
  write_files(folder.path(), {{"copy/a", "copy"}, {"own/a", "own"}});
  Command command = shell_command("cat a; echo changed > a");
  command.folder = folder.path() / "own";
  command.mounts = {{folder.path() / "copy", command.folder}};
  EXPECT_EQ(run(command).output, "copy");
  EXPECT_THAT(files_under(folder.path()), ElementsAre(Pair("copy/a", "changed\n"), Pair("own/a", "own")));
}

TEST(Process, AServerAnswersUntilItIsStopped) {
  Server server(shell_command("echo hello >&2; exec cat >&0"));
  EXPECT_FALSE(server.channel().ready(0));
  for (const std::string& message : {""s, "a\0b"s}) {
    ASSERT_TRUE(server.channel().send(message));
    EXPECT_EQ(server.channel().receive(), message);
  }
  EXPECT_EQ(server.stop().errors, "hello\n");
  EXPECT_EQ(server.channel().receive(), std::nullopt);
  EXPECT_FALSE(server.channel().send("late"));
}

TEST(Files, TextIsReadAsPeopleSaveIt) {
  const TempFolder folder;
  const fs::path file = folder.path() / "new folder/a.txt";
  const auto refusal = [&](const std::string& bytes) {
    write_file(file, bytes);
    return refusal_of([&] { read_text(file, 16); });
  };
  write_file(file, "\xEF\xBB\xBFone\r\n\xE9\rtwo");
  EXPECT_EQ(read_text(file), "one\n\xE9\ntwo");
  EXPECT_THAT(refusal("\xFF\xFEx\0"s), explains("UTF-16"));
  EXPECT_THAT(refusal(std::string(17, 'x')), HasSubstr("the limit is 16"));
  EXPECT_THAT(refusal_of([&] { read_text(folder.path()); }), HasSubstr("Is a directory"));
  EXPECT_THAT(refusal_of([&] { read_text(folder.path() / "b"); }), HasSubstr("b: cannot read it: No such"));
}

TEST(Files, WritingKeepsTheModeAndLeavesNothingElse) {
  const TempFolder folder;
  const fs::path file = folder.path() / "script";
  write_file(file, "old");
  fs::permissions(file, fs::perms::owner_all);
  write_file(file, "");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_all);
  fs::create_directory(folder.path() / "folder");
  EXPECT_THROW(write_file(folder.path() / "folder", "x"), Error);
  EXPECT_THAT(files_under(folder.path()), ElementsAre(Pair("script", "")));
}

TEST(Files, WithinMeansWholeNames) {
  EXPECT_TRUE(is_within("/data/app", "/data/app"));
  EXPECT_TRUE(is_within("/data/app/src/a.cu", "/data/app/"));
  EXPECT_FALSE(is_within("/data/apple", "/data/app"));
  EXPECT_FALSE(is_within("/data/app/../b", "/data/app"));
  EXPECT_FALSE(is_within("app", "/data/app"));
}

TEST(Files, ALockHasOneHolder) {
  const TempFolder folder;
  const auto is_free = [&] { return FileLock(folder.path() / "lock", FileLock::Mode::try_once).held(); };
  {
    const FileLock lock(folder.path() / "lock");
    EXPECT_FALSE(is_free());
  }
  EXPECT_TRUE(is_free());
}

TEST(Text, SplitsAndJoins) {
  EXPECT_THAT(split("a::b:", ':'), ElementsAre("a", "", "b", ""));
  EXPECT_THAT(lines_of(""), ElementsAre());
  EXPECT_EQ(first_lines("a\nb\nc", 2), "a\nb");
  EXPECT_EQ(last_lines("a\nb\n", 5), "a\nb");
  EXPECT_EQ(indent("a\n\nb\n", "  "), "  a\n\n  b\n");
  EXPECT_EQ(replace_all("aaa", "a", "aa"), "aaaaaa");
  EXPECT_EQ(replace_all("a", "", "b"), "a");
  EXPECT_EQ(line_at("a\nb", 2), 2);
  EXPECT_EQ(closest("flux_y", {"step", "flux_x"}), "flux_x");
}

TEST(Text, AShellReadsBackEveryWord) {
  const std::vector<std::string> words = {"", "a b", "it's", "$HOME", "`id`", "*", "~", "a\nb", "\\", "\xE9"};
  EXPECT_EQ(run(shell_command("printf '%s|' " + shell_line(words))).output, join(words, "|") + "|");
  EXPECT_EQ(shell_word("src/a-1.cu"), "src/a-1.cu");
}

TEST(Text, AmountsHaveUnits) {
  EXPECT_EQ(duration_text(0.00125), "1.25 ms");
  EXPECT_EQ(duration_text(120), "120 s");
  EXPECT_EQ(size_text(1), "1 byte");
  EXPECT_EQ(size_text(64 << 20), "64.0 MiB");
  EXPECT_EQ(count_text(2, "launch"), "2 launches");
}

// xxHash publishes this value for the empty input.
TEST(Digest, StaysTheSameInEveryRelease) { EXPECT_EQ(digest(""), "99aa06d3014798d86001c324468d497f"); }

TEST(Parallel, DoesEachOnceAndPassesOnAnException) {
  std::vector<int> visits(100);
  parallel_for(visits.size(), [&](std::size_t i) { ++visits[i]; }, 4);
  EXPECT_THAT(visits, testing::Each(1));
  const auto fail_once = [](std::size_t i) {
    if (i == 57) {
      throw InputError("57");
    }
  };
  EXPECT_EQ(refusal_of([&] { parallel_for(100, fail_once, 4); }), "57");
}

}  // namespace
}  // namespace kernhone
