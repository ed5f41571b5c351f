#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "llm/model.hpp"
#include "record/state.hpp"
#include "support/files.hpp"
#include "support/json_fwd.hpp"

namespace SQLite {
class Database;
}

namespace kernhone {

inline constexpr const char* record_file = "run.sqlite";

struct Exchange {
  Request request;
  std::optional<Reply> reply;
  // With that of earlier tries that failed.
  Usage usage;
};

// A run's database. Each `store` is on disk when it returns.
class Record {
 public:
  static Record create(const fs::path& folder, const Settings& settings);
  // Throws InputError if the folder holds no run, or one from a newer release.
  static Record open(const fs::path& folder);
  Record(Record&&) noexcept;
  ~Record();

  Settings settings() const;
  void store(const Settings& settings);
  RunState state() const;
  void store(const RunState& state);

  // In the order in which they were first stored. Times from one device say nothing of another.
  std::vector<Attempt> attempts(const std::string& kernel, const std::string& device) const;
  void store(const std::string& kernel, const std::string& device, const Attempt& attempt);
  // One more trial of a stored attempt that is still `untuned`.
  void store(const std::string& kernel, const std::string& device, const std::string& attempt,
             const Trial& trial);

  std::optional<Exchange> exchange(const std::string& id) const;
  std::vector<Exchange> exchanges() const;
  void store(const Exchange& exchange);

  // A worker has a copy of its own, and tells of each state, attempt and trial that it stores there.
  void copy_to(const fs::path& folder) const;
  void listen(std::function<void(const Json&)> listener) { listener_ = std::move(listener); }
  // For a change that has no "state".
  void repeat(const Json& change);

 private:
  explicit Record(const fs::path& file, int flags);
  void tell(const Json& change) const;

  std::unique_ptr<SQLite::Database> database_;
  std::function<void(const Json&)> listener_;
};

}  // namespace kernhone
