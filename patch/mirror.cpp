#include "patch/mirror.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <set>
#include <vector>

#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

bool clone_file(const fs::path& from, const fs::path& to) {
  const int source = open(from.c_str(), O_RDONLY | O_CLOEXEC);
  const int target = open(to.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  const bool cloned = ioctl(target, FICLONE, source) == 0;
  close(source);
  close(target);
  return cloned;
}

fs::perms mode_of_copy(const fs::path& file) {
  return fs::status(file).permissions() | fs::perms::owner_write;
}

bool is_current(const fs::directory_entry& from, const fs::path& to) {
  const fs::file_status status = fs::symlink_status(to);
  if (from.symlink_status().type() != status.type()) {
    return false;
  }
  if (fs::is_symlink(status)) {
    return fs::read_symlink(from) == fs::read_symlink(to);
  }
  return fs::is_directory(status) ||
         (from.file_size() == fs::file_size(to) && from.last_write_time() == fs::last_write_time(to) &&
          mode_of_copy(from) == status.permissions());
}

// Makes the folders and links, removes what should not be there, and lists the files to copy.
void prepare(const fs::path& from, const fs::path& to, const Excluded& excluded, const StandIns& stand_ins,
             std::vector<std::pair<fs::path, fs::path>>& copies) {
  fs::create_directories(to);
  std::set<fs::path> wanted;
  for (const auto& entry : fs::directory_iterator(from)) {
    const fs::file_status status = entry.symlink_status();
    if (fs::is_other(status) || (fs::is_directory(status) && excluded && excluded(entry.path()))) {
      continue;
    }
    const fs::path& target = *wanted.insert(to / entry.path().filename()).first;
    if (const auto stand_in = stand_ins.find(entry); stand_in != stand_ins.end()) {
      fs::remove_all(target);
      if (!stand_in->second.empty()) {
        fs::create_symlink(stand_in->second, target);
      }
      continue;
    }
    const bool current = is_current(entry, target);
    if (!current) {
      fs::remove_all(target);
    }
    if (fs::is_directory(status)) {
      prepare(entry.path(), target, excluded, stand_ins, copies);
    } else if (!current && fs::is_symlink(status)) {
      fs::copy_symlink(entry, target);
    } else if (!current) {
      copies.emplace_back(entry.path(), target);
    }
  }
  for (const fs::path& present : std::vector<fs::path>(fs::directory_iterator(to), {})) {
    if (!wanted.contains(present)) {
      fs::remove_all(present);
    }
  }
}

}  // namespace

void mirror(const fs::path& from, const fs::path& to, const Excluded& excluded, const StandIns& stand_ins) {
  std::vector<std::pair<fs::path, fs::path>> copies;
  prepare(from, to, excluded, stand_ins, copies);
  std::uintmax_t needed = 0;
  for (const auto& [source, target] : copies) {
    needed += clone_file(source, target) ? 0 : fs::file_size(source);
  }
  if (const std::uintmax_t free = fs::space(to).available; needed > free) {
    throw InputError(fmt::format(
        "{}: a copy of the project needs {}, and {} is free\n  choose a run folder on a larger disk with -o",
        to.string(), size_text(needed), size_text(free)));
  }
  for (const auto& [source, target] : copies) {
    if (!fs::exists(target) || fs::file_size(target) != fs::file_size(source)) {
      fs::copy_file(source, target, fs::copy_options::overwrite_existing);
    }
    fs::permissions(target, mode_of_copy(source));
    fs::last_write_time(target, fs::last_write_time(source));
  }
}

}  // namespace kernhone
