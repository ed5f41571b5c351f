#include "extractor/summary_cache.hpp"

#include <algorithm>

#include "extractor/options.hpp"
#include "kernel/json.hpp"
#include "kernel/toolkit.hpp"
#include "support/cache.hpp"
#include "support/hash.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace kernhone {

KERNHONE_JSON_DECLARE(LaunchSite);
KERNHONE_JSON_DEFINE(FoundKernel, kernel, keys, label, scoped_label, undefined)
KERNHONE_JSON_DEFINE(FoundLaunch, name, kernel_key, signature, site)
KERNHONE_JSON_DEFINE(Summary, kernels, launches, reached_by, defined, errors, warnings)

namespace {

constexpr std::size_t digest_size = 32;
constexpr std::uintmax_t most_bytes = std::uintmax_t{512} << 20;

std::string contents_of(const fs::path& path) {
  std::error_code absent;
  const fs::file_status status = fs::status(path, absent);
  // Kernels are named by the path without links.
  return fs::is_regular_file(status) ? digest(read_file(path)) + fs::canonical(path).string()
         : fs::exists(status)        ? "folder"
                                     : "";
}

}  // namespace

fs::path SummaryCache::file_of(const CompileCommand& command) const {
  std::vector<std::string> parts = command.words;
  const auto toolkit = find_toolkit(read_options(command.folder, command.words).flags.compiler);
  parts.insert(parts.end(), {root_, command.folder, command.file, command.preamble,
                             std::to_string(command.literal.value_or(0)), stamp_of(kernhone_program()),
                             toolkit ? toolkit->root : "", environment_value("CPATH").value_or(""),
                             environment_value("CPLUS_INCLUDE_PATH").value_or("")});
  return folder_ / digest(pack(parts));
}

std::string SummaryCache::state_of(const std::vector<std::string>& paths) {
  const std::scoped_lock lock(mutex_);
  std::string state;
  for (const std::string& path : paths) {
    auto known = contents_.find(path);
    if (known == contents_.end()) {
      known = contents_.emplace(path, contents_of(path)).first;
    }
    state.append(known->second).push_back('\n');
  }
  return digest(state);
}

// A file is a digest of the rest, and then the paths, their state and the summary.
std::optional<Summary> SummaryCache::find(const CompileCommand& command) {
  try {
    const fs::path file = file_of(command);
    const std::string bytes = read_file(file);
    const std::string_view rest = std::string_view(bytes).substr(digest_size);
    if (!bytes.starts_with(digest(rest))) {
      return std::nullopt;
    }
    const Json entry = unpack(rest);
    if (state_of(split(entry.at("paths").get<std::string>(), '\0')) != entry.at("state").get<std::string>()) {
      return std::nullopt;
    }
    std::error_code read_only;
    fs::last_write_time(file, fs::file_time_type::clock::now(), read_only);
    return entry.at("summary").get<Summary>();
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

void SummaryCache::store(const CompileCommand& command, const Summary& summary) {
  try {
    const std::vector<std::string> paths(summary.paths.begin(), summary.paths.end());
    const std::string state = state_of(paths);
    // The parser may have seen such a file as it was before.
    const auto was_written_meanwhile = [&](const std::string& path) {
      std::error_code absent;
      const fs::file_time_type time = fs::last_write_time(path, absent);
      return time > began_ && time <= fs::file_time_type::clock::now() && !fs::is_directory(path);
    };
    if (std::ranges::none_of(paths, was_written_meanwhile)) {
      const std::string rest =
          pack({{"paths", join(paths, std::string(1, '\0'))}, {"state", state}, {"summary", summary}});
      write_file(file_of(command), digest(rest) + rest);
    }
  } catch (const std::exception&) {
    return;
  }
}

void SummaryCache::trim() const {
  std::error_code unreadable;
  if (fs::directory_iterator(folder_, unreadable) != fs::directory_iterator()) {
    trim_folder(folder_, most_bytes);
  }
}

}  // namespace kernhone
