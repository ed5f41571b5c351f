#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "devices/backends.hpp"
#include "kernel/toolkit.hpp"

namespace kernhone {

// A digest of all that decides what the compiler makes of the program. Nothing if that cannot be known, as
// when a macro names a header.
std::optional<std::string> cache_key(const Toolkit& toolkit, const Program& program, int arch,
                                     Compiler compiler);

// Compiled code by its key, shared between processes without locks. It never throws: what is damaged or
// cannot be read is a miss, and what cannot be written is not kept.
class CodeCache {
 public:
  // The bound is kept in 256 equal parts, by a key's first two digits, so that no write lists the whole.
  explicit CodeCache(fs::path folder = cache_folder() / "code-v1",
                     std::uintmax_t most_bytes = std::uintmax_t{1} << 30)
      : folder_(std::move(folder)), part_size_(most_bytes / 256) {}

  std::optional<Binary> find(const std::string& key) const;
  // For a Binary that is `ok`. Those that were used longest ago make room.
  void store(const std::string& key, const Binary& binary) const;

 private:
  fs::path file_of(const std::string& key) const { return folder_ / key.substr(0, 2) / key; }

  fs::path folder_;
  std::uintmax_t part_size_;
};

}  // namespace kernhone
