#include "devices/cuda/cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "devices/cuda/compile.hpp"
#include "support/cache.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::size_t digest_size = 32;
constexpr std::array header_variables = {"CPATH", "CPLUS_INCLUDE_PATH"};
constexpr std::array option_variables = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"};

// Every header that a text could include. Conditions are ignored, and so is the order of the folders.
class Headers {
 public:
  Headers(const Toolkit& toolkit, const Flags& flags)
      : libraries_(flags.include_folders.begin(), flags.include_folders.end()),
        installed_(toolkit.include_folders) {
    installed_.insert(installed_.end(), {"/usr/local/include", "/usr/include"});
    for (const char* variable : header_variables) {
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

  const std::string& description() const { return description_; }

 private:
  bool add(std::string_view directive, const fs::path& folder) {
    const std::size_t open = directive.find_first_not_of("#( \tabcdefghijklmnopqrstuvwxyz_");
    if (open == directive.npos || (directive[open] != '<' && directive[open] != '"')) {
      return false;
    }
    const fs::path name = directive.substr(open + 1, directive.find_first_of(">\"", open + 1) - open - 1);
    for (const fs::path& base : installed_) {
      description_ += fs::exists(base / name) ? stamp_of(base / name) : "";
    }
    return (directive[open] == '<' || read(folder / name)) &&
           std::ranges::all_of(libraries_, [&](const fs::path& base) { return read(base / name); }) &&
           (name.is_relative() || read(name));
  }

  bool read(const fs::path& file) {
    if (!fs::is_regular_file(file) || !seen_.insert(fs::canonical(file)).second) {
      return true;
    }
    const std::string text = read_file(file);
    description_ += fmt::format("{} {}\n", file.string(), digest(text));
    return follow(text, file.parent_path());
  }

  std::vector<fs::path> libraries_;
  std::vector<fs::path> installed_;
  std::set<fs::path> seen_;
  std::string description_;
};

}  // namespace

std::optional<std::string> cache_key(const Toolkit& toolkit, const Program& program, int arch,
                                     Compiler compiler) {
  Headers headers(toolkit, program.flags);
  try {
    if (!headers.follow(program.source, ".")) {
      return std::nullopt;
    }
  } catch (const std::exception&) {
    return std::nullopt;
  }
  std::vector<std::string> parts = {compiler == Compiler::quickest ? "quickest" : "project",
                                    digest(program.source),
                                    join(program.entries, "\n"),
                                    join(program.globals, "\n"),
                                    join(compiler_options(program.flags, arch), "\n"),
                                    headers.description()};
  // kernhone adds headers and options of its own, and nvcc preprocesses with the host's compiler.
  for (const fs::path& tool :
       {kernhone_program(), toolkit.nvcc, toolkit.root / "bin/ptxas", toolkit.root / "nvvm/bin/cicc",
        find_library(toolkit, "libnvrtc").value_or(""), find_program("gcc").value_or("")}) {
    parts.push_back(stamp_of(tool));
  }
  for (const char* variable : option_variables) {
    parts.push_back(environment_value(variable).value_or(""));
  }
  return digest(join(parts, "\n\n"));
}

// A file is a digest of its key and the rest; the entries, globals and log, each ended by a zero; the image.
std::optional<Binary> CodeCache::find(const std::string& key) const {
  std::string bytes;
  try {
    bytes = read_file(file_of(key));
  } catch (const std::exception&) {
    return std::nullopt;
  }
  if (bytes.size() < digest_size || !bytes.starts_with(digest(key + bytes.substr(digest_size)))) {
    return std::nullopt;
  }
  std::size_t at = digest_size;
  const auto field = [&] {
    std::string text(bytes.data() + std::min(at, bytes.size()));
    at += text.size() + 1;
    return text;
  };
  Binary binary{.ok = true};
  binary.entries = lines_of(field());
  binary.globals = lines_of(field());
  binary.log = field();
  binary.image = bytes.erase(0, at);
  std::error_code read_only;
  fs::last_write_time(file_of(key), fs::file_time_type::clock::now(), read_only);
  return binary;
}

void CodeCache::store(const std::string& key, const Binary& binary) const {
  std::string bytes;
  for (const std::vector<std::string>* symbols : {&binary.entries, &binary.globals}) {
    for (const std::string& symbol : *symbols) {
      bytes += symbol + '\n';
    }
    bytes += '\0';
  }
  bytes += binary.log.substr(0, binary.log.find('\0')) + '\0' + binary.image;
  try {
    if (digest_size + bytes.size() <= part_size_) {
      write_file(file_of(key), digest(key + bytes) + bytes);
      trim_folder(file_of(key).parent_path(), part_size_);
    }
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace kernhone
