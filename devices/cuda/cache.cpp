#include "devices/cuda/cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "devices/cuda/compile.hpp"
#include "kernel/included.hpp"
#include "support/cache.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace kernhone {
namespace {

constexpr std::size_t digest_size = 32;
constexpr std::array option_variables = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"};

}  // namespace

std::optional<std::string> cache_key(const Toolkit& toolkit, const Program& program, int arch,
                                     Compiler compiler) {
  std::vector<fs::path> installed = toolkit.include_folders;
  installed.insert(installed.end(), {"/usr/local/include", "/usr/include"});
  const std::optional<Included> included =
      included_by(program.source, ".", program.flags.include_folders, installed);
  if (!included) {
    return std::nullopt;
  }
  std::vector<std::string> parts = {compiler == Compiler::quickest ? "quickest" : "project",
                                    digest(program.source), join(program.entries, "\n"),
                                    join(program.globals, "\n"),
                                    join(compiler_options(program.flags, arch), "\n")};
  for (const auto& [file, contents] : included->read) {
    parts.push_back(file.string() + " " + contents);
  }
  std::ranges::transform(included->installed, std::back_inserter(parts), stamp_of);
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
