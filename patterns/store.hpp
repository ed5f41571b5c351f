#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "patterns/pattern.hpp"
#include "support/files.hpp"
#include "support/json_fwd.hpp"

namespace SQLite {
class Database;
}

namespace kernhone {

KERNHONE_JSON_DECLARE(Pattern);

// The closest first.
enum class Match { same_kernel, same_project, another_project };

// A stored answer, and how well it fits the question.
struct Recalled {
  // From another project, it is without_code unless the question says otherwise.
  Pattern pattern;
  Match match = Match::another_project;
  bool same_device = true;
  // Of the traits, from 0 to 1.
  double similarity = 0;
  // How often its strategy has won and been tried, on kernels with similar traits.
  int wins = 0;
  int tries = 0;
  bool same_warp = true;
};

struct RecallOptions {
  std::size_t limit = 5;
  bool with_all_code = false;
  // It is shown each pattern without its source and variant. The others still count in the tallies.
  std::function<bool(const Pattern&)> wanted;
};

// "same kernel", "another project, another device".
std::string match_text(const Recalled& recalled);

// Several jobs may have one store open. Every method throws Error, naming the file, if it cannot be used.
class PatternStore {
 public:
  // Creates it if need be. Throws InputError if a newer release wrote it.
  explicit PatternStore(const fs::path& file = data_folder() / "patterns.sqlite");
  ~PatternStore();

  // Returns its id. The same variant for the same kernel, project and device is one lesson, and is updated.
  std::int64_t remember(const Pattern& pattern);
  // Whether `remember` would replace a win.
  bool has_win_of(const Pattern& pattern) const;

  // Up to `limit` wins, the most promising first, then up to `limit` dead ends. Of those from other
  // projects, a strategy appears once.
  std::vector<Recalled> recall(const Situation& situation, const RecallOptions& options = {}) const;

  // By id.
  std::vector<Pattern> list() const;
  std::optional<Pattern> find(std::int64_t id) const;
  // Whether there was one.
  bool forget(std::int64_t id);

  // JSON. Without code, it holds nothing of any project but the strategies.
  std::string export_text(bool with_code) const;
  // All or nothing; returns how many were new. Throws InputError, with `name`, for anything but an export.
  std::size_t import_text(std::string_view text, std::string_view name);

  // A worker has a copy of its own, and tells of each pattern that it remembers there.
  void copy_to(const fs::path& file) const;
  void listen(std::function<void(const Pattern&)> listener) { listener_ = std::move(listener); }

 private:
  std::function<void(const Pattern&)> listener_;
  fs::path file_;
  std::unique_ptr<SQLite::Database> database_;
};

}  // namespace kernhone
