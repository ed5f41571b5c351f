#include "patch/links.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <fstream>

namespace kernhone {
namespace {

constexpr std::size_t place_limit = 64;
// For each place.
constexpr std::size_t entry_limit = 20'000;
constexpr std::uintmax_t byte_limit = std::uintmax_t{256} << 20;
constexpr std::uintmax_t total_byte_limit = std::uintmax_t{1} << 30;

constexpr std::uintmax_t least_input = std::uintmax_t{1} << 20;

// Data is often marked executable too.
bool is_program(const fs::path& file) {
  std::string magic(4, ' ');
  std::ifstream(file).read(magic.data(), std::ssize(magic));
  return magic == "\177ELF";
}

bool may_write(const fs::path& path) { return access(path.c_str(), R_OK | W_OK) == 0; }

// A build writes its objects and programs again. What lies on another file system would not be read-only.
bool may_be_input(const fs::directory_entry& file, const fs::path& root) {
  const fs::path ending = file.path().extension();
  struct stat own{};
  struct stat roots{};
  return file.file_size() >= least_input && ending != ".o" && ending != ".a" &&
         stat(file.path().c_str(), &own) == 0 && stat(root.c_str(), &roots) == 0 &&
         own.st_dev == roots.st_dev && !is_program(file);
}

fs::path below(const fs::path& folder, const fs::path& path, const fs::path& from) {
  return path == from ? folder : folder / path.lexically_relative(from);
}

// Nothing if it cannot be read, or has more entries than that.
std::optional<std::vector<fs::directory_entry>> entries_of(const fs::path& folder, std::size_t most) {
  std::error_code unreadable;
  std::vector<fs::directory_entry> entries;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    if (entries.size() == most) {
      return std::nullopt;
    }
    entries.push_back(entry);
  }
  return unreadable ? std::nullopt : std::optional(std::move(entries));
}

void point(const fs::path& link, const fs::path& target) {
  fs::remove(link);
  fs::create_symlink(target, link);
}

Mount mount_point(const fs::path& from, const fs::path& at) {
  fs::remove(at);
  fs::create_directory(at);
  return {from, at};
}

void copy_with_time(const fs::path& from, const fs::path& to) {
  fs::remove(to);
  fs::copy_file(from, to);
  fs::last_write_time(to, fs::last_write_time(from));
}

}  // namespace

Links::Links(const fs::path& root, Excluded excluded, const std::vector<fs::path>& others)
    : excluded_(std::move(excluded)), places_{fs::canonical(root)}, files_(1) {
  survey_project();
  for (const fs::path& folder : others) {
    if (!place_of(folder) && is_new_place(folder)) {
      places_.push_back(folder);
      files_.emplace_back();
    }
  }
  for (std::size_t place = 1; place < places_.size(); ++place) {
    survey_place(place);
  }
  choose_copies();
}

void Links::survey_project() {
  std::vector<std::pair<fs::path, fs::path>> links;
  std::vector<File> large;
  std::uintmax_t others = 0;
  for (auto entry = fs::recursive_directory_iterator(places_[0]); entry != fs::end(entry); ++entry) {
    std::error_code unresolved;
    if (entry->is_symlink()) {
      links.emplace_back(fs::canonical(*entry, unresolved), *entry);
    } else if (entry->is_directory() && excluded_ && excluded_(*entry)) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file() && may_be_input(*entry, places_[0])) {
      large.push_back({.original = *entry, .size = entry->file_size()});
    } else if (entry->is_regular_file()) {
      others += entry->file_size();
    }
  }
  share_inputs(std::move(large), others);
  // A folder comes before what lies in it, so that both are seen in one copy.
  std::ranges::sort(links);
  for (const auto& [target, link] : links) {
    redirect(link, 0);
  }
}

void Links::share_inputs(std::vector<File> large, std::uintmax_t others) {
  std::ranges::sort(large, {}, [](const File& file) { return std::tie(file.size, file.original); });
  for (std::uintmax_t bytes = others; const File& file : large) {
    bytes += file.size;
    if (bytes > most_copied_bytes && mounts_allowed()) {
      stand_ins_[file.original] = original_of(0, file.original);
    }
  }
}

void Links::survey_place(std::size_t place) {
  std::size_t room = entry_limit;
  for (std::deque<fs::path> folders = {places_[place]}; !folders.empty(); folders.pop_front()) {
    const auto entries = may_write(folders.front()) ? entries_of(folders.front(), room) : std::nullopt;
    if (!entries) {
      stand_ins_[folders.front()] = original_of(place, folders.front());
      continue;
    }
    room -= entries->size();
    for (const fs::directory_entry& entry : *entries) {
      if (entry.is_symlink()) {
        redirect(entry, place);
      } else if (entry.is_regular_file()) {
        files_[place].push_back({entry, below(std::to_string(place), entry, places_[place]),
                                 entry.file_size(), entry.last_write_time(), may_write(entry)});
      } else if (entry.is_directory() && !(excluded_ && excluded_(entry))) {
        folders.push_back(entry);
      }
    }
  }
}

std::optional<std::size_t> Links::place_of(const fs::path& path) const {
  const auto found =
      std::ranges::find_if(places_, [&](const fs::path& place) { return is_within(path, place); });
  return found != places_.end() ? std::optional<std::size_t>(found - places_.begin()) : std::nullopt;
}

// A copy cannot be shown over a folder that holds the project, or the way to the copies.
bool Links::is_new_place(const fs::path& folder) const {
  return places_.size() <= place_limit && !is_within(fs::canonical(portal_.path()), folder) &&
         std::ranges::none_of(places_, [&](const fs::path& place) { return is_within(place, folder); }) &&
         may_write(folder) && entries_of(folder, entry_limit);
}

void Links::redirect(const fs::path& link, std::size_t place) {
  const fs::path text = fs::read_symlink(link);
  const fs::path inner = (link.parent_path().lexically_relative(places_[place]) / text).lexically_normal();
  if (text.is_relative() && *inner.begin() != "..") {
    return;
  }
  std::error_code unresolved;
  const fs::path target = fs::weakly_canonical(link.parent_path() / text, unresolved);
  const fs::file_status status = fs::status(target, unresolved);
  if (fs::is_directory(status) && !place_of(target) && is_new_place(target)) {
    places_.push_back(target);
    files_.emplace_back();
  }
  if (const auto home = place_of(target)) {
    stand_ins_[link] = below(portal_.path() / std::to_string(*home), target, places_[*home]);
  } else if (fs::is_regular_file(status) && files_[0].size() < entry_limit) {
    // A program finds its libraries from where it lies.
    const bool is_executable = (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
    const fs::path copy = fs::path("0") / std::to_string(files_[0].size()) / target.filename();
    files_[0].push_back({target, copy, fs::file_size(target), fs::last_write_time(target),
                         may_write(target) && !is_executable});
    stand_ins_[link] = portal_.path() / "copies" / copy;
  } else if (!fs::exists(status)) {
    // A write through it would make a file outside.
    stand_ins_[link] = "";
  } else if (!is_within(places_[0], target)) {
    stand_ins_[link] = target;
  }
}

// Inputs are what is large, so the smallest files are copied first. A build rewrites its objects in place.
void Links::choose_copies() {
  for (std::size_t place = 0; place < places_.size(); ++place) {
    std::uintmax_t room = std::min(byte_limit, total_byte_limit / places_.size());
    std::ranges::stable_sort(files_[place], {}, &File::size);
    for (File& file : files_[place]) {
      file.shared = !file.writable || (file.size > room && file.original.extension() != ".o");
      room -= file.shared ? 0 : std::min(room, file.size);
      if (file.shared && place > 0) {
        stand_ins_[file.original] = original_of(place, file.original);
      }
    }
  }
}

fs::path Links::original_of(std::size_t place, const fs::path& path) const {
  return below(portal_.path() / (std::to_string(place) + ".original"), path, places_[place]);
}

fs::path Links::beside(const fs::path& tree) { return tree.string() + ".linked"; }

void Links::copy_project(const fs::path& tree) {
  mirror(places_[0], tree, excluded_, stand_ins_);
  fs::remove_all(beside(tree));
  fs::create_directories(beside(tree));
  for (std::size_t place = 1; place < places_.size(); ++place) {
    mirror(places_[place], beside(tree) / std::to_string(place), excluded_, stand_ins_);
  }
  for (const File& file : files_[0]) {
    fs::create_directories((beside(tree) / file.copy).parent_path());
    if (file.shared) {
      point(beside(tree) / file.copy, file.original);
    } else {
      copy_with_time(file.original, beside(tree) / file.copy);
    }
  }
  show(tree);
}

void Links::copy(const fs::path& from, const fs::path& to) {
  mirror(from, to);
  mirror(beside(from), beside(to));
}

std::vector<Mount> Links::outside(const fs::path& tree) const {
  std::vector<Mount> folders;
  for (std::size_t place = 1; place < places_.size(); ++place) {
    folders.push_back({beside(tree) / std::to_string(place), places_[place]});
  }
  return folders;
}

void Links::show(const fs::path& tree) const {
  point(portal_.path() / "copies", beside(tree));
  point(portal_.path() / "0", tree);
  point(original_of(0, places_[0]), places_[0]);
  for (std::size_t place = 1; place < places_.size(); ++place) {
    point(portal_.path() / std::to_string(place), beside(tree) / std::to_string(place));
    point(original_of(place, places_[place]), places_[place]);
  }
}

std::vector<Mount> Links::cover(const fs::path& tree) const {
  // The copies may lie in the root or in another place, so they are taken before any of those is covered.
  std::vector<Mount> mounts = {mount_point(beside(tree), portal_.path() / "copies")};
  for (std::size_t place = 0; place < places_.size(); ++place) {
    mounts.emplace_back(mount_point(places_[place], original_of(place, places_[place]))).is_read_only =
        place == 0;
  }
  for (std::size_t place = 0; place < places_.size(); ++place) {
    point(portal_.path() / std::to_string(place), places_[place]);
    mounts.push_back({place == 0 ? tree : portal_.path() / "copies" / std::to_string(place), places_[place]});
  }
  return mounts;
}

std::vector<fs::path> Links::unshare_changed(const std::vector<fs::path>& trees) {
  std::vector<fs::path> changed;
  for (std::vector<File>& files : files_) {
    for (File& file : files) {
      std::error_code gone;
      if (!file.shared || fs::last_write_time(file.original, gone) == file.time || gone) {
        continue;
      }
      file.shared = false;
      changed.push_back(file.original);
      for (const fs::path& tree : trees) {
        if (fs::is_symlink(beside(tree) / file.copy)) {
          copy_with_time(file.original, beside(tree) / file.copy);
        }
      }
    }
  }
  return changed;
}

}  // namespace kernhone
