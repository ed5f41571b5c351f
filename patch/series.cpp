#include "patch/series.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "patch/architectures.hpp"
#include "support/error.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

using Files = std::map<std::string, std::string>;

// An edit of an earlier patch.
struct Made {
  std::string kernel;
  Edit edit;
};

bool overlap(const TextRange& one, const TextRange& other) {
  return one.begin < other.end && other.begin < one.end;
}

class Composer {
 public:
  explicit Composer(fs::path root) : root_(std::move(root)) {}

  const std::string& added() const { return added_; }

  // Throws InputError, and changes nothing, if an earlier patch has edited the same text.
  void add(const std::string& kernel, const Change& change) {
    for (const auto& [file, edits] : change.edits) {
      for (const Made& made : made_[file]) {
        if (std::ranges::any_of(edits,
                                [&](const Edit& edit) { return overlap(edit.range, made.edit.range); })) {
          throw InputError(fmt::format("{}:{}: the patch for `{}` changes the same code", file,
                                       line_at(read_file(root_ / file), made.edit.range.begin), made.kernel));
        }
      }
    }
    for (const auto& [file, edits] : change.edits) {
      for (const Edit& edit : edits) {
        // Two patches may need the same #include.
        const auto is_same = [&](const Made& made) {
          return made.edit.range == edit.range && made.edit.text == edit.text;
        };
        if (std::ranges::none_of(made_[file], is_same)) {
          made_[file].push_back({kernel, edit});
          added_ += edit.text + "\n";
        }
      }
    }
  }

  std::string text_of(const std::string& file) {
    std::vector<Edit> edits;
    std::ranges::transform(made_[file], std::back_inserter(edits), &Made::edit);
    return apply_edits(read_file(root_ / file), std::move(edits));
  }

 private:
  fs::path root_;
  std::map<std::string, std::vector<Made>> made_;
  std::string added_;
};

// With no environment and no repository above it, git reads none of the user's settings.
std::string diff_of(const fs::path& root, const Files& before, const Files& after,
                    const std::string& prefix) {
  const TempFolder folder;
  for (const auto& [file, text] : after) {
    const bool executable =
        (fs::status(root / file).permissions() & fs::perms::owner_exec) != fs::perms::none;
    for (const std::string side : {"a", "b"}) {
      const fs::path path = folder.path() / side / prefix / file;
      write_file(path, side == "b" ? text : before.contains(file) ? before.at(file) : read_file(root / file));
      fs::permissions(path, fs::perms::owner_exec,
                      executable ? fs::perm_options::add : fs::perm_options::remove);
    }
  }
  const Finished git =
      run({.words = {"git", "diff", "--no-index", "--no-prefix", "--text", "--patience", "a", "b"},
           .folder = folder.path(),
           .environment = {{"GIT_CONFIG_NOSYSTEM", "1"},
                           {"GIT_ATTR_NOSYSTEM", "1"},
                           {"GIT_CEILING_DIRECTORIES", folder.path().parent_path()}},
           .inherit_environment = false});
  if (git.status != 1 || git.output.empty()) {
    throw Error(fmt::format("git diff {}: {}\n  patches are made with git, so install it", git.ending(),
                            trim(git.errors)));
  }
  return git.output;
}

std::vector<std::vector<Winner>> by_kernel(std::span<const Winner> winners) {
  std::vector<std::vector<Winner>> groups;
  for (const Winner& winner : winners) {
    const auto group =
        std::ranges::find(groups, winner.kernel.id, [](const auto& each) { return each[0].kernel.id; });
    (group != groups.end() ? *group : groups.emplace_back()).push_back(winner);
  }
  return groups;
}

std::string mail_of(const Message& message, const std::string& diff) {
  return fmt::format(
      "From {} Mon Sep 17 00:00:00 2001\n"
      "From: kernhone <kernhone@localhost>\n"
      "Subject: [PATCH] {}\n"
      "MIME-Version: 1.0\n"
      "Content-Type: text/plain; charset=UTF-8\n"
      "Content-Transfer-Encoding: 8bit\n"
      "\n{}---\n{}",
      std::string(40, '0'), message.subject, message.body, diff);
}

}  // namespace

Series make_series(const fs::path& root, std::span<const Winner> winners, const std::string& prefix) {
  return winners.empty() ? Series() : make_series(root, ProjectText(root), winners, prefix);
}

Series make_series(const fs::path& root, const ProjectText& project, std::span<const Winner> winners,
                   const std::string& prefix) {
  Series series;
  Composer composer(root);
  for (std::vector<Winner>& alike : by_kernel(winners)) {
    Winner& winner = alike.front();
    const std::string& id = winner.kernel.id;
    Change change;
    try {
      change = joined_change(root, project.habits_around(winner.kernel), alike, composer.added());
      composer.add(id, change);
    } catch (const InputError& error) {
      series.refused[id] = error.what();
      continue;
    }
    std::ranges::copy(change.notes, std::back_inserter(winner.trial.evidence.notes));
    const Files before = series.patches.empty() ? Files() : series.patches.back().files;
    Files after = before;
    for (const auto& [file, edits] : change.edits) {
      after[file] = composer.text_of(file);
    }
    series.patches.push_back(
        {.kernel = id,
         .name = fmt::format("{:04}-{}.patch", series.patches.size() + 1, id),
         .text = mail_of(commit_message(alike, change.sites_left), diff_of(root, before, after, prefix)),
         .files = after});
  }
  return series;
}

std::string repository_prefix(const fs::path& root) {
  const Finished git = run({.words = {"git", "rev-parse", "--show-prefix"}, .folder = root});
  return git.ok() ? first_lines(git.output, 1) : "";
}

void write_series(const fs::path& folder, const Series& series) {
  fs::create_directories(folder);
  for (const fs::path& old :
       std::vector<fs::path>(fs::directory_iterator(folder), fs::directory_iterator())) {
    if (old.extension() == ".patch") {
      fs::remove(old);
    }
  }
  for (const Patch& patch : series.patches) {
    write_file(folder / patch.name, patch.text);
  }
}

}  // namespace kernhone
