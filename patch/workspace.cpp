#include "patch/workspace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "capture/cutoff.hpp"
#include "kernel/toolkit.hpp"
#include "kernel/turn.hpp"
#include "patch/source_text.hpp"
#include "support/error.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::uintmax_t largest_text = std::uintmax_t{4} << 20;
constexpr std::array build_files = {"CMakeCache.txt", "Makefile", "build.ninja"};
// The folder after one of these is only read.
constexpr std::array reading_flags = {"-I",
                                      "-L",
                                      "-S",
                                      "-isystem",
                                      "-iquote",
                                      "-idirafter",
                                      "-isysroot",
                                      "-ccbin",
                                      "-rpath",
                                      "--include-path",
                                      "--library-path",
                                      "--system-include",
                                      "--compiler-bindir",
                                      "--sysroot",
                                      "--cuda-path"};

// A build that has nothing to do shows no compile commands.
void touch_kernel_sources(const fs::path& copy) {
  constexpr std::array signs = {"__global__", "<<<", "hipLaunchKernel", "clEnqueueNDRangeKernel"};
  constexpr std::array endings = {".cuh", ".c", ".cpp", ".cc", ".cxx", ".hpp", ".h"};
  for (const auto& entry : fs::recursive_directory_iterator(copy)) {
    const fs::path ending = entry.path().extension();
    if (!fs::is_regular_file(entry.symlink_status())) {
      continue;
    }
    const bool is_code = std::ranges::count(endings, ending) > 0 && entry.file_size() < largest_text;
    const std::string text = is_code ? read_file(entry) : "";
    const auto has = [&](const char* sign) { return contains(text, sign); };
    if (ending == ".cu" || ending == ".hip" || std::ranges::any_of(signs, has)) {
      fs::last_write_time(entry, fs::file_time_type::clock::now());
    }
  }
}

bool compiles(const std::vector<Invocation>& invocations, const fs::path& file) {
  return std::ranges::any_of(invocations, [&](const Invocation& invocation) {
    return std::ranges::any_of(invocation.words, [&](const std::string& word) {
      return (fs::path(invocation.folder) / word).lexically_normal() == file;
    });
  });
}

bool is_any_included(const fs::path& copy, const std::map<std::string, std::string>& files) {
  for (const auto& entry : fs::recursive_directory_iterator(copy)) {
    if (!is_source(entry.path().string()) || !fs::is_regular_file(entry.symlink_status()) ||
        entry.file_size() >= largest_text) {
      continue;
    }
    for (const std::string& line : lines_of(read_file(entry))) {
      const auto names = [&](const auto& file) {
        return contains(line, fs::path(file.first).filename().string());
      };
      if (trim(line).starts_with('#') && contains(line, "include") && std::ranges::any_of(files, names)) {
        return true;
      }
    }
  }
  return false;
}

// The build folders outside the project that a build command names: those that are configured already, and
// those that it makes.
std::vector<fs::path> build_folders_outside(const Project& project) {
  std::vector<fs::path> folders;
  std::string before;
  for (const std::string& word : split_words(replace_all(replace_all(project.build, ";", " "), "&", " "))) {
    const bool is_joined = word.starts_with("-B") && word != "-B";
    const bool is_made = is_joined || before == "-B" || before == "mkdir";
    const bool is_read = std::ranges::count(reading_flags, before) > 0;
    before = before == "mkdir" && word == "-p" ? before : word;
    std::error_code fault;
    const fs::path named = fs::weakly_canonical(project.root / word.substr(is_joined ? 2 : 0), fault);
    const fs::path folder = named.has_filename() ? named : named.parent_path();
    if (fault || is_within(folder, project.root) || is_within(project.root, folder) ||
        word.find_first_of("$`") != word.npos) {
      continue;
    }
    const auto is_there = [&](const char* file) { return fs::exists(folder / file, fault); };
    if (is_made || (!is_read && std::ranges::any_of(build_files, is_there))) {
      folders.push_back(folder);
    }
  }
  return folders;
}

}  // namespace

std::string last_words(const Finished& finished) {
  const std::string text(trim(last_lines(finished.output, 6) + "\n" + last_lines(finished.errors, 12)));
  return text.empty() ? "" : "\n" + indent(text, "    ");
}

Workspace::Workspace(Project project, fs::path folder, Excluded excluded,
                     std::function<void(const std::string&)> progress)
    : project_(std::move(project)),
      folder_(std::move(folder)),
      excluded_(std::move(excluded)),
      progress_(std::move(progress)) {}

void Workspace::refuse_ways_back() const {
  const std::string root = project_.root.string();
  const auto refuse = [&](const fs::path& file) {
    throw InputError(fmt::format(
        "{}: it leads back into {}, and this system allows no mount namespace to show a copy there\n"
        "  remove it, make its paths relative, or start from a fresh checkout",
        file.string(), root));
  };
  for (const auto& entry : fs::recursive_directory_iterator(*base_)) {
    const fs::path name = entry.path().lexically_relative(*base_);
    if (entry.is_symlink()) {
      if (is_within(root, fs::read_symlink(entry))) {
        refuse(name);
      }
    } else if (*name.begin() != ".git" && name.filename() != "compile_commands.json" &&
               entry.is_regular_file() && entry.file_size() < largest_text) {
      const std::string text = read_file(entry);
      if (text.find('\0') == text.npos && contains(text, root)) {
        refuse(name);
      }
    }
  }
  // Behind a link there may be logs and data, which can name the project and do no harm.
  for (const auto& entry : fs::recursive_directory_iterator(Links::beside(*base_))) {
    const fs::path name = entry.path().filename();
    if (std::ranges::count(build_files, name) > 0 && entry.is_regular_file() &&
        contains(read_file(entry), root)) {
      refuse(name.string() + ", in a folder that the project links to");
    }
  }
}

Mailbox Workspace::fresh_mailbox() {
  const fs::path here = folder_ / "mailbox";
  fs::remove_all(here);
  fs::create_directories(here);
  if (mounts_allowed()) {
    return {here, outside_.path()};
  }
  // LD_PRELOAD cannot hold a path with a space in it.
  const fs::path there = outside_.path() / "mailbox";
  fs::remove(there);
  fs::create_symlink(fs::absolute(here), there);
  return {here, there};
}

Finished Workspace::run_at(const fs::path& copy, Command command) {
  command.folder = command.folder.empty() ? project_.root : command.folder;
  if (mounts_allowed()) {
    fs::create_directories(folder_ / "mailbox");
    command.mounts = links_->cover(copy);
    command.mounts.insert(command.mounts.begin(), {folder_ / "mailbox", outside_.path()});
  } else {
    links_->show(copy);
    command.folder = replace_all(command.folder.string(), project_.root.string(), copy.string());
    for (std::string& word : command.words) {
      word = replace_all(word, project_.root.string(), copy.string());
    }
  }
  command.environment["PWD"] = command.folder.string();
  const double left = deadline_ - seconds_now();
  const bool ends_first = deadline_ < never && (command.time_limit <= 0 || left < command.time_limit);
  command.time_limit = ends_first ? left : command.time_limit;
  Finished finished = left > 0 ? run(command) : Finished{.timed_out = true};
  if (ends_first && finished.timed_out) {
    throw OutOfTime();
  }
  require_room(finished.ok() ? "" : finished.output + finished.errors, folder_);
  links_->show(*base_);
  for (const fs::path& file : links_->unshare_changed({*base_, folder_ / "patched"})) {
    if (progress_) {
      progress_(fmt::format(
          "warning: {} changed while `{}` ran. It lies behind a link and was taken for input, so it had not "
          "been copied; from now on it is",
          file.string(), shell_line(command.words)));
    }
  }
  return finished;
}

std::pair<Finished, std::vector<Invocation>> Workspace::watched_build(const fs::path& copy) {
  const Mailbox mailbox = fresh_mailbox();
  Command command = shell_command(project_.build);
  command.environment = watch_build(mailbox);
  Finished finished = run_at(copy, command);
  std::vector<Invocation> invocations = finished.ok() ? read_invocations(mailbox) : std::vector<Invocation>();
  for (Invocation& invocation : invocations) {
    invocation.folder = replace_all(invocation.folder, copy.string(), project_.root.string());
    for (std::string& word : invocation.words) {
      word = replace_all(word, copy.string(), project_.root.string());
    }
  }
  return {std::move(finished), std::move(invocations)};
}

const fs::path& Workspace::base() {
  if (base_) {
    return *base_;
  }
  if (seconds_now() > deadline_) {
    throw OutOfTime();
  }
  const std::vector<fs::path> outside = build_folders_outside(project_);
  for (const fs::path& folder : outside) {
    if (!mounts_allowed()) {
      throw InputError(fmt::format(
          "{}: the build would write there, and this system allows no mount namespace to show a copy in its "
          "place\n  build in a folder inside the project",
          folder.string()));
    }
    // A copy can only be shown over a folder that is there.
    fs::create_directories(folder);
  }
  if (progress_ && !project_.build.empty()) {
    progress_("building a copy of the project: " + project_.build);
  }
  base_ = folder_ / "base";
  links_.emplace(project_.root, excluded_, outside).copy_project(*base_);
  if (!mounts_allowed()) {
    refuse_ways_back();
  }
  if (project_.build.empty()) {
    return *base_;
  }
  touch_kernel_sources(*base_);
  // Without a namespace, what the build writes down of its paths must hold for the patched tree too.
  const fs::path place = mounts_allowed() ? *base_ : folder_ / "patched";
  if (place != *base_) {
    Links::copy(*base_, place);
  }
  auto [finished, invocations] = watched_build(place);
  if (!finished.ok()) {
    throw InputError(fmt::format(
        "the build `{}` {}{}\n  make it work in the project first{}", project_.build, finished.ending(),
        last_words(finished),
        find_toolkit() ? ""
                       : "; with no CUDA compiler here, name the sources instead: `kernhone optimize *.cu`"));
  }
  if (place != *base_) {
    Links::copy(place, *base_);
  }
  invocations_ = std::move(invocations);
  build_seconds_ = finished.seconds;
  return *base_;
}

std::vector<Mount> Workspace::outside_copies() {
  const fs::path& tree = base();
  return links_->outside(tree);
}

Finished Workspace::build_patched(const std::map<std::string, std::string>& files) {
  const fs::path copy = folder_ / "patched";
  Links::copy(base(), copy);
  for (const auto& [file, bytes] : files) {
    // A linked folder could lead the write out of the copy.
    if (!is_within(fs::weakly_canonical((copy / file).parent_path()), fs::canonical(copy))) {
      return {.status = 1, .errors = file + " lies behind a link that leaves the project"};
    }
    write_file(copy / file, bytes);
    // The file system's own clock is coarse, and could give it the time of its object.
    fs::last_write_time(copy / file, fs::file_time_type::clock::now());
  }
  if (project_.build.empty()) {
    return {};
  }
  // A Makefile may not know what its objects depend on. Where only sources have changed, which no other
  // includes, it is enough to see each of them compiled.
  const auto are_compiled = [&](const std::vector<Invocation>& invocations) {
    return std::ranges::all_of(
        files, [&](const auto& file) { return compiles(invocations, project_.root / file.first); });
  };
  if (are_compiled(invocations_) && !is_any_included(copy, files)) {
    if (const auto [finished, invocations] = watched_build(copy);
        !finished.ok() || are_compiled(invocations)) {
      return finished;
    }
  }
  touch_kernel_sources(copy);
  return run_at(copy, shell_command(project_.build));
}

Finished Workspace::run_in(Tree tree, Command command) {
  Links::copy(tree == Tree::base ? base() : folder_ / "patched", running_copy());
  const auto turn = command.environment.empty() ? nullptr : std::make_unique<GpuTurn>();
  return run_at(running_copy(), std::move(command));
}

Workspace::Recording Workspace::profile(Tree tree, Command command, double cut_after) {
  base();
  const std::function<bool(double)> is_due = [&](double seconds) { return seconds >= cut_after; };
  return record(tree, std::move(command), fresh_mailbox(), cut_after > 0 ? is_due : nullptr);
}

Workspace::Recording Workspace::record(Tree tree, Command command, const Mailbox& mailbox,
                                       const std::function<bool(double)>& is_due) {
  command.environment = record_application(mailbox, platform_);
  std::optional<Cutoff> cutoff;
  if (is_due) {
    command.stop = cutoff.emplace(mailbox.here, is_due).stop();
  }
  Finished finished = run_in(tree, std::move(command));
  const bool was_cut = cutoff && cutoff->has_happened();
  cutoff.reset();
  if (was_cut) {
    finished = {.output = finished.output, .errors = finished.errors, .seconds = finished.seconds};
  }
  return {std::move(finished), read_profile(mailbox.here), was_cut};
}

const Workspace::Recording& Workspace::base_profile() {
  if (base_profile_) {
    return *base_profile_;
  }
  Recording recording = profile(Tree::base, {.words = project_.application}, project_.app_time_limit);
  const std::string name = shell_line(project_.application);
  const std::string_view language = language_name(platform_);
  if (!recording.finished.ok()) {
    throw InputError(
        fmt::format("the application `{}` {}{}\n  it is started in the project's root; for another folder, "
                    "give `-- sh -c 'cd DIR && ./app'`{}",
                    name, recording.finished.ending(), last_words(recording.finished),
                    project_.build.empty() ? "; to have it built, give --build" : ""));
  }
  if (recording.profile.processes.empty()) {
    throw InputError(fmt::format(
        "the application `{}` never loaded kernhone's recorder{}\n  either it did not start {}, or it runs "
        "without {} and the KERNHONE_ variables: a script, a container or mpirun must "
        "pass "
        "them on, on this machine",
        name, last_words(recording.finished), language,
        platform_ == Language::cuda ? "CUDA_INJECTION64_PATH" : "LD_PRELOAD"));
  }
  if (recording.profile.entries.empty() && recording.was_cut) {
    throw InputError(fmt::format("the application `{}` finished no {} kernel in {}\n  raise --app-time-limit",
                                 name, language, duration_text(project_.app_time_limit)));
  }
  if (recording.profile.entries.empty()) {
    throw InputError(fmt::format(
        "the application `{}` launched no {} kernel{}\n  give it arguments that make it use the GPU, and "
        "build it for this GPU",
        name, language, last_words(recording.finished)));
  }
  return base_profile_.emplace(std::move(recording));
}

}  // namespace kernhone
