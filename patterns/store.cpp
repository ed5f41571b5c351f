#include "patterns/store.hpp"

#include <SQLiteCpp/Backup.h>
#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/core.h>

#include <utility>

#include "patterns/rank.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/json.hpp"

namespace kernhone {

KERNHONE_JSON_DEFINE(Situation, project, device, kernel, source_digest, traits, bottleneck, repository, warp)
KERNHONE_JSON_DEFINE(Pattern, situation, strategy, gain, measured, failure, config, source, variant, idea,
                     lead, built_in, drawn_from)

namespace {

constexpr int format = 1;
constexpr int busy_milliseconds = 60000;

// The code stands apart from the lesson, so that recalling reads only that of its answers. The journal is
// SQLite's default, because a write-ahead log does not work on a home folder that is shared over a network.
constexpr const char* schema = R"(
  CREATE TABLE IF NOT EXISTS patterns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    lesson BLOB NOT NULL,
    source BLOB NOT NULL,
    variant BLOB NOT NULL
  );
  PRAGMA user_version = 1;)";

template <class Work>
auto guarded(const fs::path& file, Work work) {
  const auto failure = [&](const std::exception& error) {
    return Error(fmt::format(
        "{}: cannot use the pattern store: {}\n  move it away, or set XDG_DATA_HOME to another folder",
        file.string(), error.what()));
  };
  try {
    return work();
  } catch (const SQLite::Exception& error) {
    throw failure(error);
  } catch (const fs::filesystem_error& error) {
    throw failure(error);
  } catch (const Json::exception& error) {
    throw failure(error);
  }
}

std::string key_of(const Pattern& pattern) {
  const Situation& where = pattern.situation;
  return digest(pack({where.project, where.device, where.source_digest,
                      pattern.variant.empty() ? pattern.strategy : pattern.variant}));
}

// Returns the row's id, or 0 if `on_conflict` left an existing row alone.
std::int64_t insert(SQLite::Database& database, const std::string& key, Pattern pattern,
                    const std::string& on_conflict) {
  SQLite::Statement statement(database,
                              "INSERT INTO patterns (key, lesson, source, variant) VALUES (?, ?, ?, ?) "
                              "ON CONFLICT (key) DO " +
                                  on_conflict);
  const std::string source = std::exchange(pattern.source, {});
  const std::string variant = std::exchange(pattern.variant, {});
  statement.bind(1, key);
  int index = 2;
  for (const std::string& bytes : {pack(pattern), source, variant}) {
    statement.bind(index++, bytes.data(), static_cast<int>(bytes.size()));
  }
  if (statement.exec() == 0) {
    return 0;
  }
  SQLite::Statement find(database, "SELECT id FROM patterns WHERE key = ?");
  find.bind(1, key);
  return find.executeStep() ? find.getColumn(0).getInt64() : 0;
}

// From the columns id, lesson, source and variant.
Pattern pattern_in(SQLite::Statement& row) {
  auto pattern = unpack(row.getColumn(1).getString()).get<Pattern>();
  pattern.id = row.getColumn(0).getInt64();
  pattern.source = row.getColumn(2).getString();
  pattern.variant = row.getColumn(3).getString();
  return pattern;
}

std::vector<Pattern> patterns_in(const SQLite::Database& database, const char* query) {
  std::vector<Pattern> patterns;
  for (SQLite::Statement rows(database, query); rows.executeStep();) {
    patterns.push_back(pattern_in(rows));
  }
  return patterns;
}

std::vector<std::pair<std::string, Pattern>> parse_export(std::string_view text, std::string_view name) {
  try {
    const Json json = Json::parse(text);
    if (json.at("format").get<int>() > format) {
      throw InputError(fmt::format("{}: a newer kernhone wrote it\n  upgrade kernhone to import it", name));
    }
    std::vector<std::pair<std::string, Pattern>> patterns;
    for (const Json& entry : json.at("patterns")) {
      patterns.emplace_back(entry.at("key").get<std::string>(), entry.get<Pattern>());
      if (patterns.back().second.gain < 0) {
        throw InputError(
            fmt::format("{}: pattern {} has a negative gain\n  remove it", name, patterns.size()));
      }
    }
    return patterns;
  } catch (const Json::exception& error) {
    throw InputError(
        fmt::format("{}: it is no export of patterns: {}\n  make one with `kernhone patterns export`", name,
                    error.what()));
  }
}

}  // namespace

PatternStore::PatternStore(const fs::path& file) : file_(file) {
  guarded(file_, [&] {
    fs::create_directories(fs::absolute(file).parent_path());
    database_ = std::make_unique<SQLite::Database>(
        file.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE, busy_milliseconds);
    const int version = database_->execAndGet("PRAGMA user_version").getInt();
    if (version > format) {
      throw InputError(fmt::format(
          "{}: a newer kernhone wrote it\n  upgrade kernhone, or set XDG_DATA_HOME to another folder",
          file.string()));
    }
    if (version == 0) {
      database_->exec(fmt::format("BEGIN IMMEDIATE; {} COMMIT;", schema));
    }
  });
}

PatternStore::~PatternStore() = default;

void PatternStore::copy_to(const fs::path& file) const {
  guarded(file_, [&] {
    SQLite::Database copy(file.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    SQLite::Backup(copy, *database_).executeStep();
  });
}

std::int64_t PatternStore::remember(const Pattern& pattern) {
  if (listener_) {
    listener_(pattern);
  }
  return guarded(file_, [&] {
    return insert(
        *database_, key_of(pattern), pattern,
        "UPDATE SET lesson = excluded.lesson, source = excluded.source, variant = excluded.variant");
  });
}

bool PatternStore::has_win_of(const Pattern& pattern) const {
  return guarded(file_, [&] {
    SQLite::Statement row(*database_, "SELECT id, lesson, '', '' FROM patterns WHERE key = ?");
    row.bind(1, key_of(pattern));
    return row.executeStep() && pattern_in(row).won();
  });
}

std::vector<Recalled> PatternStore::recall(const Situation& situation, const RecallOptions& options) const {
  return guarded(file_, [&] {
    std::vector<Recalled> answers =
        rank(patterns_in(*database_, "SELECT id, lesson, '', '' FROM patterns"), situation, options);
    for (Recalled& answer : answers) {
      // One that another job has just forgotten is left with no id.
      const Pattern whole = find(answer.pattern.id).value_or(Pattern());
      answer.pattern =
          answer.match != Match::another_project || options.with_all_code ? whole : without_code(whole);
    }
    std::erase_if(answers, [](const Recalled& answer) { return answer.pattern.id == 0; });
    return answers;
  });
}

std::vector<Pattern> PatternStore::list() const {
  return guarded(file_, [&] {
    return patterns_in(*database_, "SELECT id, lesson, source, variant FROM patterns ORDER BY id");
  });
}

std::optional<Pattern> PatternStore::find(std::int64_t id) const {
  return guarded(file_, [&] {
    SQLite::Statement row(*database_, "SELECT id, lesson, source, variant FROM patterns WHERE id = ?");
    row.bind(1, id);
    return row.executeStep() ? std::optional(pattern_in(row)) : std::nullopt;
  });
}

bool PatternStore::forget(std::int64_t id) {
  return guarded(file_, [&] {
    SQLite::Statement statement(*database_, "DELETE FROM patterns WHERE id = ?");
    statement.bind(1, id);
    return statement.exec() > 0;
  });
}

std::string PatternStore::export_text(bool with_code) const {
  return guarded(file_, [&] {
    Json patterns = Json::array();
    SQLite::Statement rows(*database_, "SELECT id, lesson, source, variant, key FROM patterns ORDER BY id");
    while (rows.executeStep()) {
      Json entry = with_code ? pattern_in(rows) : without_code(pattern_in(rows));
      entry["key"] = rows.getColumn(4).getString();
      patterns.push_back(std::move(entry));
    }
    return json_text({{"format", format}, {"patterns", patterns}});
  });
}

std::size_t PatternStore::import_text(std::string_view text, std::string_view name) {
  const auto patterns = parse_export(text, name);
  return guarded(file_, [&] {
    SQLite::Transaction transaction(*database_);
    std::size_t added = 0;
    for (const auto& [key, pattern] : patterns) {
      added += insert(*database_, key, pattern, "NOTHING") != 0 ? 1 : 0;
    }
    transaction.commit();
    return added;
  });
}

}  // namespace kernhone
