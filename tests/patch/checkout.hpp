#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "kernel/toolkit.hpp"
#include "patch/series.hpp"
#include "support/process.hpp"
#include "support/text.hpp"
#include "tests/extractor/fixture.hpp"

namespace kernhone {

// A project in a subfolder of a repository, with a space in its path.
class Checkout {
 public:
  explicit Checkout(const std::map<std::string, std::string>& files) {
    for (const auto& [path, text] : files) {
      write_file(root() / path, text);
    }
    kernels_ = extract_folder(root()).kernels;
    shell("git init -q .. && git add . && git commit -q -m start");
  }

  fs::path root() const { return folder_.path() / "my app"; }
  std::string file(const std::string& path) const { return read_file(root() / path); }

  Winner winner(const std::string& kernel, const std::string& variant) const {
    return {.kernel = select_kernels(kernels_, {kernel}).at(0),
            .proposal = {.strategy = "do better", .text = variant},
            .trial = {.config = default_config(parse_variant(variant))}};
  }

  Series series(const std::vector<Winner>& winners) const {
    return make_series(root(), winners, repository_prefix(root()));
  }

  // Also checks that git arrives at the files that the series promises.
  Series apply(const std::vector<Winner>& winners) const {
    Series made = series(winners);
    EXPECT_THAT(made.refused, testing::IsEmpty());
    write_series(folder_.path() / "patches", made);
    shell("git am -q --keep-cr ../patches/*.patch");
    for (const auto& [path, text] : made.patches.at(winners.size() - 1).files) {
      EXPECT_EQ(file(path), text);
    }
    return made;
  }

  std::string shell(const std::string& line) const {
    Command command = shell_command(line);
    command.folder = root();
    command.environment = {{"GIT_CONFIG_GLOBAL", "/dev/null"}, {"GIT_CONFIG_NOSYSTEM", "1"},
                           {"GIT_AUTHOR_NAME", "Test"},        {"GIT_AUTHOR_EMAIL", "test@localhost"},
                           {"GIT_COMMITTER_NAME", "Test"},     {"GIT_COMMITTER_EMAIL", "test@localhost"}};
    const Finished finished = run(command);
    EXPECT_TRUE(finished.ok()) << line << "\n" << finished.errors;
    return finished.output;
  }

  // Compiles and links all of it, with warnings as errors. It may skip the test, so it comes last.
  void build(const std::string& flags = "") const {
    const auto toolkit = find_toolkit();
    if (!toolkit) {
      GTEST_SKIP() << "building the patched project needs the CUDA Toolkit";
    }
    shell(shell_word(toolkit->nvcc.string()) +
          " -Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror *.cu " + flags);
  }

 private:
  TempFolder folder_;
  std::vector<Kernel> kernels_;
};

}  // namespace kernhone
