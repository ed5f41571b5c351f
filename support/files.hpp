#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace kernhone {

namespace fs = std::filesystem;

// The file's bytes. Throws InputError, naming the file.
std::string read_file(const fs::path& path);

// A file that a person or a model saved: without a byte-order mark and with LF line ends.
// Refuses UTF-16, and a file over `limit` bytes before reading it.
std::string read_text(const fs::path& path, std::size_t limit = std::size_t{256} << 20);

// The file appears whole or not at all. Its folder is created.
void write_file(const fs::path& path, std::string_view bytes);

// Whether `path` is `folder` or lies under it, by their spelling alone.
bool is_within(const fs::path& path, const fs::path& folder);

// Of the files under a folder, without following links.
std::uintmax_t bytes_under(const fs::path& folder,
                           const std::function<bool(const fs::path&)>& leaves_out = {});

std::optional<fs::path> find_program(std::string_view name);

// The `kernhone` program and its lib/kernhone, beside whichever of our programs is running.
fs::path kernhone_program();
fs::path resource_folder();

// kernhone's folders under XDG_DATA_HOME, XDG_CACHE_HOME and XDG_CONFIG_HOME. They may not exist yet.
fs::path data_folder();
fs::path cache_folder();
fs::path config_folder();

std::optional<std::string> environment_value(const char* name);

// It names the folder that holds each TempFolder, in place of TMPDIR.
inline constexpr const char* temporary_variable = "KERNHONE_TEMPORARY";

class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// A lock that other processes see, and that ends with this one.
class FileLock {
 public:
  enum class Mode { wait, try_once, share };

  explicit FileLock(const fs::path& path, Mode mode = Mode::wait);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  bool held() const { return held_; }

 private:
  int descriptor_ = -1;
  bool held_ = false;
};

}  // namespace kernhone
