#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "capture/injection.hpp"
#include "capture/profile.hpp"
#include "patch/links.hpp"
#include "support/clock.hpp"
#include "support/process.hpp"

namespace kernhone {

struct Project {
  // Absolute.
  fs::path root;
  // Shell commands, or "".
  std::string build;
  std::string check;
  std::vector<std::string> application;
  // In seconds; 0 is none.
  double app_time_limit = 0;
};

// Copies of a project in which it is built and run, so that the user's tree stays as it is. Build caches and
// scripts hold absolute paths, so a command sees its copy at the project's own path where the system allows.
class Workspace {
 public:
  enum class Tree { base, patched };

  Workspace(Project project, fs::path folder, Excluded excluded,
            std::function<void(const std::string&)> progress = {});

  const Project& project() const { return project_; }
  // Chooses the recorder.
  void set_platform(Language platform) { platform_ = platform; }
  // As in seconds_now(). A command that is still running then is ended, and OutOfTime is thrown.
  void set_deadline(double deadline) { deadline_ = deadline; }
  // What its one build and its one profile have taken, or 0.
  double build_seconds() const { return build_seconds_; }
  double application_seconds() const { return base_profile_ ? base_profile_->finished.seconds : 0; }
  // Where a command's files really are, which it sees if there is no mount namespace.
  fs::path running_copy() const { return folder_ / "run"; }
  // The copy without patches, built. Throws InputError if the build fails.
  const fs::path& base();
  // What goes with it: the copies of linked folders, and of build folders outside the project.
  std::vector<Mount> outside_copies();
  // The compilers that its build ran, with the project's paths.
  const std::vector<Invocation>& invocations() const { return invocations_; }
  // Makes the patched tree: the base with these files, built.
  Finished build_patched(const std::map<std::string, std::string>& files);

  // An empty folder that the next command can write to.
  Mailbox fresh_mailbox();
  // In a throwaway copy of the tree, so that every run starts from the same files. Paths in the command are
  // the project's.
  Finished run_in(Tree tree, Command command);

  struct Recording {
    Finished finished;
    Profile profile;
    // It was ended early, which counts as a success.
    bool was_cut = false;
  };
  // Under the recorder, as the mailbox directs. Unless `is_due` is empty, a Cutoff asks it when to end the
  // command.
  Recording record(Tree tree, Command command, const Mailbox& mailbox,
                   const std::function<bool(double)>& is_due);
  // It is ended once it has used the device for `cut_after` seconds, unless that is 0.
  Recording profile(Tree tree, Command command, double cut_after = 0);
  // The application, unpatched; it is run once. Throws InputError if it fails or launches nothing.
  const Recording& base_profile();

 private:
  Finished run_at(const fs::path& copy, Command command);
  // With the compilers that it ran, in the project's paths.
  std::pair<Finished, std::vector<Invocation>> watched_build(const fs::path& copy);
  void refuse_ways_back() const;

  Project project_;
  fs::path folder_;
  Excluded excluded_;
  Language platform_ = Language::cuda;
  double deadline_ = never;
  double build_seconds_ = 0;
  std::function<void(const std::string&)> progress_;
  std::optional<Links> links_;
  TempFolder outside_;
  std::optional<fs::path> base_;
  std::vector<Invocation> invocations_;
  std::optional<Recording> base_profile_;
};

// The end of what it printed, indented, for a message.
std::string last_words(const Finished& finished);

}  // namespace kernhone
