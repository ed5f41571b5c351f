#include "patch/workspace.hpp"

#include "support/text.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/refusal.hpp"

namespace kernhone {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using Tree = Workspace::Tree;

class Copies : public testing::Test {
 protected:
  Copies() { write_files(root_, {{"a.cu", "old"}, {"data/in.txt", "input"}}); }

  Workspace& open(const std::string& build) {
    return workspace_.emplace(Project{root_, build}, root_ / "run/work",
                              [](const fs::path& folder) { return folder.filename() == "run"; });
  }

  std::string output_of(const std::string& line, Tree tree = Tree::base) {
    const Finished finished = workspace_->run_in(tree, shell_command(line));
    return finished.output + finished.errors;
  }

  FileTexts users_files() const {
    FileTexts files = files_under(root_);
    std::erase_if(files, [](const auto& file) { return file.first.starts_with("run/"); });
    return files;
  }

  TempFolder folder_;
  const fs::path root_ = folder_.path() / "my app";
  std::optional<Workspace> workspace_;
};

TEST_F(Copies, TheWatcherSeesEachCompilerWithItsWords) {
  const fs::path nvcc = folder_.path() / "nvcc";
  fs::copy_file(*find_program("true"), nvcc);
  open("cd data && " + shell_line({nvcc, "-c", "../a.cu", "", "-DA=b c"}) + " && ls >&2").base();
  EXPECT_THAT(workspace_->invocations(),
              ElementsAre(FieldsAre(root_ / "data", ElementsAre(nvcc, "-c", "../a.cu", "", "-DA=b c"))));
}

TEST_F(Copies, OnlyAFileThatIsIncludedMakesEverySourceBeCompiledAgain) {
  fs::copy_file(*find_program("true"), root_ / "nvcc");
  write_files(root_, {{"b.cu", ""},
                      {"c.cuh", ""},
                      {"Makefile", "all: a.o b.o\n%.o: %.cu\n\t@./nvcc -c $< && touch $@ && echo $<\n"}});
  open("MAKEFLAGS= make -s");
  EXPECT_EQ(workspace_->build_patched({{"a.cu", "new"}}).output, "a.cu\n");
  EXPECT_EQ(workspace_->build_patched({{"c.cuh", "new"}}).output, "a.cu\nb.cu\n");
  write_file(workspace_->base() / "c.cuh", "#include \"a.cu\"\n");
  EXPECT_EQ(workspace_->build_patched({{"a.cu", "new"}}).output, "a.cu\nb.cu\n");
}

TEST_F(Copies, APatchedSourceThatTheMakefileForgetsIsCompiledToo) {
  fs::copy_file(*find_program("true"), root_ / "nvcc");
  write_files(root_, {{"b.cu", ""}, {"Makefile", "app: b.cu\n\t@./nvcc a.cu b.cu && cp a.cu app\n"}});
  open("MAKEFLAGS= make -s").build_patched({{"a.cu", "new"}});
  EXPECT_EQ(output_of("cat app", Tree::patched), "new");
}

TEST_F(Copies, ALibraryWithAMakefileIsNoBuildFolder) {
  write_file(folder_.path() / "lib/Makefile", "");
  EXPECT_THAT(open("true -I ../lib -L ../lib -isystem ../lib").outside_copies(), testing::IsEmpty());
}

TEST_F(Copies, ABuildThatFailsIsShownWithItsLastWords) {
  EXPECT_THAT(refusal_of([&] { open("echo no rule >&2; exit 2").base(); }),
              explains("exited with status 2\n    no rule"));
}

TEST_F(Copies, EachRunStartsFromTheSameFilesAndTheUsersStayAsTheyAre) {
  const FileTexts before = users_files();
  open("cp a.cu app && chmod 755 app");
  const std::string look = "ls . data; cat app data/in.txt; stat -c %a app; ";
  const std::string first = output_of(look + "chmod 600 app; rm -r data; echo > data; mkdir out");
  EXPECT_EQ(first, ".:\na.cu\napp\ndata\n\ndata:\nin.txt\noldinput755\n");
  EXPECT_EQ(output_of(look + "echo INPU > data/in.txt"), first);
  EXPECT_EQ(output_of(look), first);

  ASSERT_TRUE(workspace_->build_patched({{"a.cu", "new"}}).ok());
  EXPECT_EQ(output_of("cat app", Tree::patched), "new");
  EXPECT_EQ(output_of("cat app"), "old");
  ASSERT_TRUE(workspace_->build_patched({}).ok());
  EXPECT_EQ(output_of("cat app", Tree::patched), "old");
  EXPECT_EQ(users_files(), before);
}

TEST_F(Copies, AbsolutePathsAndLinksLeadToTheCopyOrAreRefused) {
  write_file(root_ / "go.sh", "echo built > " + shell_word((root_ / "out").string()) + "; echo more >> link");
  fs::create_symlink(root_ / "data/in.txt", root_ / "link");
  const FileTexts before = users_files();
  open("sh go.sh");
  if (mounts_allowed()) {
    EXPECT_EQ(output_of("cat out data/in.txt"), "built\ninputmore\n");
  } else {
    EXPECT_THAT(refusal_of([&] { workspace_->base(); }), explains("it leads back into"));
  }
  EXPECT_EQ(users_files(), before);
}

TEST_F(Copies, NoPatchIsWrittenThroughALinkThatLeavesTheProject) {
  write_file(folder_.path() / "library/b.cuh", "theirs");
  fs::create_symlink(folder_.path() / "library", root_ / "library");
  EXPECT_FALSE(open("").build_patched({{"library/b.cuh", "ours"}}).ok());
  EXPECT_EQ(read_file(folder_.path() / "library/b.cuh"), "theirs");
}

}  // namespace
}  // namespace kernhone
