#pragma once

#include "jit/runtime.hpp"
#include "jit/source.hpp"

namespace kernhone::jit {

// What one search found.
struct Result {
  std::string device;
  std::string architecture;
  std::string driver;
  std::string compiler;
  std::vector<std::int64_t> shape;
  Setting setting;
  double seconds = 0;
  double reference_seconds = 0;
  // The search's budget, unless it ended before that.
  std::optional<std::size_t> budget;
  // A configuration that was left out only for the launch's pointers.
  Setting left_out;

  bool is_for(const Identity& identity) const;
};

// Whether its search left out what these pointers allow.
bool was_held_back(const Result& result, const Source& source, const DeviceInfo& device,
                   const Bytes& located_arguments);

// With only the fields that name it.
Result result_for(const Identity& identity, const std::vector<std::int64_t>& shape);

// One Source's results and compiled code. What is damaged or cannot be read is a miss. Each thing is a file
// that appears whole, so processes share a folder without locks.
class Cache {
 public:
  // Only the first folder is written to.
  Cache(const Source& source, std::vector<fs::path> folders)
      : source_(source), folders_(std::move(folders)) {}

  const std::vector<fs::path>& folders() const { return folders_; }

  std::optional<Result> find(const Identity& identity, const std::vector<std::int64_t>& shape) const;
  // This device's come first, then those of its architecture, and among them the nearest shapes.
  std::vector<Result> nearest(const Identity& identity, const std::vector<std::int64_t>& shape) const;
  // Throws Error if it cannot.
  void store(const Result& result) const;
  // Whoever tunes that shape holds it, so that the ranks of a job do not all do the same.
  fs::path lock_file(const Result& wanted) const;

  std::optional<Binary> find_code(const Identity& identity, const Setting& setting) const;
  void store_code(const Identity& identity, const Setting& setting, const Binary& binary) const;

  // Returns how many results it copied. Throws Error if it cannot.
  std::size_t export_to(const fs::path& folder) const;

 private:
  std::vector<Result> all() const;
  std::optional<Result> read(const fs::path& file) const;
  fs::path name_of(const Result& result) const;
  std::string code_key(const Result& where, const Setting& setting) const;
  std::optional<Binary> find_code(const std::string& key) const;

  const Source& source_;
  std::vector<fs::path> folders_;
};

fs::path default_cache_folder();

// Throws InputError if a newer release wrote that cache.
void require_known_format(const fs::path& folder);
// The same, and creates it. Throws Error if it cannot be written to.
void prepare_cache(const fs::path& folder);

}  // namespace kernhone::jit
