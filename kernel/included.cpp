#include "kernel/included.hpp"

#include <algorithm>
#include <set>

#include "support/hash.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

class Headers {
 public:
  Headers(const std::vector<std::string>& libraries, std::vector<fs::path> installed)
      : libraries_(libraries.begin(), libraries.end()), installed_(std::move(installed)) {
    for (const char* variable : {"CPATH", "CPLUS_INCLUDE_PATH"}) {
      if (const auto folders = environment_value(variable)) {
        std::ranges::copy(split(*folders, ':'), std::back_inserter(libraries_));
      }
    }
  }

  // Returns whether each was named outright.
  bool follow(std::string_view text, const fs::path& folder) {
    return std::ranges::all_of(lines_of(text), [&](const std::string& whole) {
      const std::string_view line = trim(whole);
      if (!line.starts_with('#')) {
        return true;
      }
      std::size_t at = line.find("__has_include");
      if (trim(line.substr(1)).starts_with("include")) {
        return add(line, folder);
      }
      for (; at != line.npos; at = line.find("__has_include", at + 1)) {
        add(line.substr(at), folder);
      }
      return true;
    });
  }

  const Included& found() const { return found_; }

 private:
  bool add(std::string_view directive, const fs::path& folder) {
    const std::size_t open = directive.find_first_not_of("#( \tabcdefghijklmnopqrstuvwxyz_");
    if (open == directive.npos || (directive[open] != '<' && directive[open] != '"')) {
      return false;
    }
    const fs::path name = directive.substr(open + 1, directive.find_first_of(">\"", open + 1) - open - 1);
    for (const fs::path& base : installed_) {
      if (fs::exists(base / name)) {
        found_.installed.push_back(base / name);
      }
    }
    return (directive[open] == '<' || read(folder / name)) &&
           std::ranges::all_of(libraries_, [&](const fs::path& base) { return read(base / name); }) &&
           (name.is_relative() || read(name));
  }

  bool read(const fs::path& file) {
    if (!fs::is_regular_file(file) || !seen_.insert(fs::canonical(file)).second) {
      return true;
    }
    const std::string text = clean_text(read_file(file));
    found_.read.emplace_back(file, digest(text));
    return follow(text, file.parent_path());
  }

  std::vector<fs::path> libraries_;
  std::vector<fs::path> installed_;
  std::set<fs::path> seen_;
  Included found_;
};

}  // namespace

std::optional<Included> included_by(std::string_view text, const fs::path& folder,
                                    const std::vector<std::string>& include_folders,
                                    const std::vector<fs::path>& installed_folders) {
  Headers headers(include_folders, installed_folders);
  try {
    return headers.follow(text, folder) ? std::optional(headers.found()) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace kernhone
