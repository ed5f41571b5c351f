#include "support/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include "support/error.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

fs::path user_folder(const char* variable, const char* under_home) {
  if (const auto value = environment_value(variable)) {
    return fs::path(*value) / "kernhone";
  }
  return fs::path(environment_value("HOME").value_or("/tmp")) / under_home / "kernhone";
}

}  // namespace

std::string read_file(const fs::path& path) {
  std::ifstream in(path, std::ios::binary);
  if (!in || fs::is_directory(path)) {
    throw InputError(
        fmt::format("{}: cannot read it: {}", path.string(), std::strerror(in ? EISDIR : errno)));
  }
  std::ostringstream bytes;
  bytes << in.rdbuf();
  return std::move(bytes).str();
}

std::string read_text(const fs::path& path, std::size_t limit) {
  if (fs::is_regular_file(path) && fs::file_size(path) > limit) {
    throw InputError(
        fmt::format("{}: it has {} bytes, and the limit is {}", path.string(), fs::file_size(path), limit));
  }
  const std::string bytes = read_file(path);
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF") ||
      bytes.find('\0') != std::string::npos) {
    throw InputError(fmt::format("{}: it is UTF-16 or binary\n  save it as UTF-8 text", path.string()));
  }
  return clean_text(bytes);
}

void write_file(const fs::path& path, std::string_view bytes) {
  if (path.has_parent_path()) {
    fs::create_directories(path.parent_path());
  }
  const fs::path partial = fmt::format("{}.{}.part", path.string(), syscall(SYS_gettid));
  std::ofstream out(partial, std::ios::binary);
  out.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  out.close();
  std::error_code ignored;
  if (const fs::file_status old = fs::status(path, ignored); out && fs::exists(old)) {
    fs::permissions(partial, old.permissions());
  }
  if (!out || std::rename(partial.c_str(), path.c_str()) != 0) {
    const std::string cause = std::strerror(errno);
    fs::remove(partial, ignored);
    throw Error(fmt::format("{}: cannot write it: {}", path.string(), cause));
  }
}

bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_normal().lexically_relative(folder.lexically_normal());
  return !relative.empty() && *relative.begin() != "..";
}

std::uintmax_t bytes_under(const fs::path& folder, const std::function<bool(const fs::path&)>& leaves_out) {
  std::uintmax_t bytes = 0;
  std::error_code fault;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, fault);
       entry != fs::end(entry); entry.increment(fault)) {
    if (fs::is_regular_file(entry->symlink_status(fault))) {
      bytes += entry->file_size(fault);
    } else if (leaves_out && entry->is_directory(fault) && leaves_out(*entry)) {
      entry.disable_recursion_pending();
    }
  }
  return bytes;
}

std::optional<fs::path> find_program(std::string_view name) {
  if (name.find('/') != std::string_view::npos) {
    return access(std::string(name).c_str(), X_OK) == 0 ? std::optional<fs::path>(name) : std::nullopt;
  }
  for (const std::string& folder : split(environment_value("PATH").value_or(""), ':')) {
    fs::path candidate = fs::path(folder) / name;
    if (access(candidate.c_str(), X_OK) == 0 && !fs::is_directory(candidate)) {
      return candidate;
    }
  }
  return std::nullopt;
}

fs::path kernhone_program() { return fs::read_symlink("/proc/self/exe").parent_path() / "kernhone"; }

fs::path resource_folder() { return kernhone_program().parent_path().parent_path() / "lib" / "kernhone"; }

fs::path data_folder() { return user_folder("XDG_DATA_HOME", ".local/share"); }

fs::path cache_folder() { return user_folder("XDG_CACHE_HOME", ".cache"); }

fs::path config_folder() { return user_folder("XDG_CONFIG_HOME", ".config"); }

std::optional<std::string> environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

TempFolder::TempFolder() {
  const std::optional<std::string> inherited = environment_value(temporary_variable);
  std::string name =
      (inherited && fs::exists(*inherited) ? fs::path(*inherited) : fs::temp_directory_path()) /
      "kernhone-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw Error(fmt::format("{}: cannot create it: {}\n  set TMPDIR to a folder that you can write to", name,
                            std::strerror(errno)));
  }
  path_ = fs::canonical(name);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

FileLock::FileLock(const fs::path& path, Mode mode) {
  fs::create_directories(path.parent_path());
  descriptor_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {
    throw Error(fmt::format("{}: cannot open it: {}", path.string(), std::strerror(errno)));
  }
  // Some cluster file systems have no locks at all; only a lock that someone else holds stops us.
  const int operation = mode == Mode::share ? LOCK_SH : mode == Mode::wait ? LOCK_EX : LOCK_EX | LOCK_NB;
  held_ = TEMP_FAILURE_RETRY(flock(descriptor_, operation)) == 0 || errno != EWOULDBLOCK;
}

FileLock::~FileLock() { close(descriptor_); }

}  // namespace kernhone
