#include <gmock/gmock.h>

#include "patch/workspace.hpp"
#include "support/text.hpp"
#include "tests/support/folder.hpp"

namespace kernhone {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Tree = Workspace::Tree;

class Linked : public testing::Test {
 protected:
  Linked() {
    write_files(root_, {{"a.cu", "old"}});
    write_files(elsewhere_, {{"build/a.o", "mine"}, {"deeper/log", "mine"}, {"single", "mine"}});
    fs::create_symlink(elsewhere_ / "build", root_ / "build");
  }

  Workspace& open(const std::string& build) {
    return workspace_.emplace(
        Project{root_, build}, root_ / "run/work",
        [](const fs::path& folder) { return folder.filename() == "run"; },
        [&](const std::string& line) { warnings_.push_back(line); });
  }

  std::string output_of(const std::string& line, Tree tree = Tree::base) {
    const Finished finished = workspace_->run_in(tree, shell_command(line));
    return finished.output + finished.errors;
  }

  TempFolder folder_;
  const fs::path root_ = folder_.path() / "my app";
  const fs::path elsewhere_ = folder_.path() / "elsewhere";
  std::optional<Workspace> workspace_;
  std::vector<std::string> warnings_;
};

TEST_F(Linked, NoWriteReachesTheUsersFiles) {
  fs::create_symlink("../elsewhere/single", root_ / "single");
  fs::create_symlink(elsewhere_ / "absent", root_ / "absent");
  fs::create_symlink("../deeper", elsewhere_ / "build/deeper");
  fs::create_symlink(root_, elsewhere_ / "build/back");
  const FileTexts before = files_under(elsewhere_);
  const std::string files = " build/a.o build/new build/deeper/log build/back/made single absent";
  ASSERT_TRUE(open("tee" + files + " < a.cu").build_patched({{"a.cu", "new"}}).ok());
  EXPECT_EQ(output_of("cat made" + files, Tree::patched), "newnewnewnewnewnewnew");
  EXPECT_EQ(output_of("cat made" + files), "oldoldoldoldoldoldold");
  // Headers that a build generates are read from here.
  EXPECT_EQ(read_file(workspace_->base() / "build/new"), "old");
  if (mounts_allowed()) {
    EXPECT_EQ(output_of("cd -P build && pwd && rm a.o"), (elsewhere_ / "build").string() + "\n");
  }
  EXPECT_EQ(files_under(elsewhere_), before);
  EXPECT_FALSE(fs::exists(root_ / "made"));
}

TEST_F(Linked, AProjectsHugeInputIsSharedAndCannotBeWrittenTo) {
  if (!mounts_allowed()) {
    GTEST_SKIP() << "this needs a mount namespace";
  }
  write_files(root_, {{"data/huge", "input"}, {"data/small", "old"}});
  fs::resize_file(root_ / "data/huge", std::uintmax_t{200} << 30);
  fs::resize_file(root_ / "data/small", std::uintmax_t{2} << 20);
  open("");
  EXPECT_THAT(output_of("head -c 5 data/huge; echo new > data/small; cat data/small; echo > data/huge"),
              testing::AllOf(HasSubstr("inputnew"), HasSubstr("Read-only file system")));
  EXPECT_EQ(fs::file_size(root_ / "data/huge"), std::uintmax_t{200} << 30);
  EXPECT_EQ(fs::file_size(root_ / "data/small"), std::uintmax_t{2} << 20);
  EXPECT_LT(bytes_under(root_ / "run"), std::uintmax_t{10} << 20);
}

TEST_F(Linked, ALargeFileIsReadWhereItIsUntilItChanges) {
  const fs::path large = elsewhere_ / "build/large";
  write_file(large, "input");
  fs::resize_file(large, std::uintmax_t{300} << 20);
  fs::last_write_time(large, fs::last_write_time(large) - std::chrono::hours(1));
  open("");
  EXPECT_EQ(output_of("head -c 5 build/large"), "input");
  EXPECT_TRUE(fs::equivalent(workspace_->base() / "build/large", large));

  output_of("echo first > build/large");
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr(large.string())));
  output_of("echo second > build/large");
  EXPECT_EQ(read_file(large), "first\n");
}

}  // namespace
}  // namespace kernhone
