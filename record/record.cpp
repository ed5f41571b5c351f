#include "record/record.hpp"

#include <SQLiteCpp/Backup.h>
#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>
#include <SQLiteCpp/Transaction.h>
#include <SQLiteCpp/VariadicBind.h>
#include <fmt/core.h>

#include "kernel/json.hpp"
#include "record/json.hpp"
#include "support/error.hpp"
#include "support/json.hpp"

namespace kernhone {

KERNHONE_JSON_DEFINE(Settings, root, sources, database, build, extra_args, check, application, kernels, model,
                     device, target_gpu, rounds, candidates, configurations, time_limit, exact, repairs,
                     requests, reply_tokens, max_tokens, max_cost, prices, prompts, share_code,
                     app_time_limit, snapshot_gib, slurm, jobs)
KERNHONE_JSON_DEFINE(Attempt, id, round, proposal, trials, examined, confirmed, untuned, idea, drawn_from,
                     rival, bottleneck)
KERNHONE_JSON_DEFINE(Usage, calls, input_tokens, cached_tokens, output_tokens, estimated, cost, stopped,
                     incomplete)
KERNHONE_JSON_DEFINE(Improvement, proposal, trial, application_speedup, patch)
KERNHONE_JSON_DEFINE(Elsewhere, device, improvement)
KERNHONE_JSON_DEFINE(KernelState, id, name, file, line, share, has_mep, status, reason, stanza, seconds,
                     notes, improvement, bottleneck, left, elsewhere)
KERNHONE_JSON_DEFINE(ApplicationResult, verified, kernel_speedup, wall_speedup, reason, was_cut_short)
KERNHONE_JSON_DEFINE(RunState, device, discovered, synthesised, finished, commands, digests, kernels,
                     application, usage, platform, is_only_planned, verifying_time, can_go_further,
                     a_patch_has_failed)
KERNHONE_JSON_DEFINE(Request, id, system, prompt, shared_bytes)
KERNHONE_JSON_DEFINE(Reply, id, text, input_tokens, output_tokens, cached_tokens, truncated, error)
KERNHONE_JSON_DEFINE(Exchange, request, reply, usage)

namespace {

constexpr int format = 1;
constexpr int busy_milliseconds = 30000;

// Each value is CBOR.
constexpr const char* schema = R"(
CREATE TABLE run (settings BLOB NOT NULL, state BLOB NOT NULL);
INSERT INTO run VALUES (x'a0', x'a0');
CREATE TABLE attempts (kernel TEXT, device TEXT, id TEXT, attempt BLOB NOT NULL, UNIQUE (kernel, device, id));
CREATE TABLE exchanges (id TEXT PRIMARY KEY, exchange BLOB NOT NULL);
PRAGMA user_version = 1;
)";

// An attempt's trials since it was last stored whole. It is made when it is first needed, so older runs lack
// it.
constexpr const char* trials_table =
    "CREATE TABLE IF NOT EXISTS trials (kernel TEXT, device TEXT, id TEXT, trial BLOB NOT NULL)";

// The value is the statement's last parameter.
void put(SQLite::Database& database, const char* sql, std::initializer_list<std::string> keys,
         const Json& value) try {
  SQLite::Statement statement(database, sql);
  int index = 0;
  for (const std::string& key : keys) {
    statement.bind(++index, key);
  }
  const std::string bytes = pack(value);
  statement.bind(++index, bytes.data(), static_cast<int>(bytes.size()));
  statement.exec();
} catch (const SQLite::Exception& error) {
  throw Error(fmt::format("{}: cannot write to it: {}\n  check the room on its disk", database.getFilename(),
                          error.what()));
}

InputError damaged(const std::string& file, std::string_view cause) {
  return InputError(fmt::format(
      "{}: it is damaged: {}\n  remove its folder, and start again with `kernhone optimize`", file, cause));
}

template <class Value>
std::vector<Value> get(const SQLite::Database& database, const char* sql,
                       std::initializer_list<std::string> keys = {}) try {
  SQLite::Statement statement(database, sql);
  int index = 0;
  for (const std::string& key : keys) {
    statement.bind(++index, key);
  }
  std::vector<Value> values;
  while (statement.executeStep()) {
    values.push_back(unpack(statement.getColumn(0).getString()));
  }
  return values;
} catch (const Json::exception& error) {
  throw damaged(database.getFilename(), error.what());
}

}  // namespace

const Trial& Attempt::standing() const {
  if (confirmed || examined) {
    return confirmed ? *confirmed : *examined;
  }
  return *std::ranges::max_element(
      trials, {}, [](const Trial& trial) { return trial.passed() ? trial.timing.speedup() : -1; });
}

void Usage::add(const Usage& other) {
  calls += other.calls;
  input_tokens += other.input_tokens;
  cached_tokens += other.cached_tokens;
  output_tokens += other.output_tokens;
  estimated = estimated || other.estimated;
  cost += other.cost;
}

Record::Record(const fs::path& file, int flags)
    : database_(std::make_unique<SQLite::Database>(file.string(), flags, busy_milliseconds)) {}

Record::Record(Record&&) noexcept = default;
Record::~Record() = default;

Record Record::create(const fs::path& folder, const Settings& settings) {
  // It is made in memory, so that a run that is killed now has a whole record or none.
  Record record(":memory:", SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
  record.database_->exec(schema);
  record.store(settings);
  const TempFolder elsewhere;
  record.copy_to(elsewhere.path());
  write_file(folder / record_file, read_file(elsewhere.path() / record_file));
  return open(folder);
}

void Record::copy_to(const fs::path& folder) const {
  SQLite::Database copy((folder / record_file).string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
  SQLite::Backup(copy, *database_).executeStep();
}

Record Record::open(const fs::path& folder) {
  const std::string file = (folder / record_file).string();
  if (!fs::exists(file)) {
    throw InputError(fmt::format("{}: there is no run here\n  name the folder that `kernhone optimize` wrote",
                                 folder.string()));
  }
  try {
    Record record(file, SQLite::OPEN_READWRITE);
    if (const int found = record.database_->execAndGet("PRAGMA user_version").getInt(); found > format) {
      throw InputError(fmt::format("{}: a newer kernhone wrote it, in format {}\n  open it with that release",
                                   file, found));
    }
    if (get<Settings>(*record.database_, "SELECT settings FROM run").empty()) {
      throw damaged(file, "it holds no settings");
    }
    return record;
  } catch (const SQLite::Exception& error) {
    throw damaged(file, error.what());
  }
}

Settings Record::settings() const { return get<Settings>(*database_, "SELECT settings FROM run").at(0); }

void Record::store(const Settings& settings) { put(*database_, "UPDATE run SET settings = ?", {}, settings); }

RunState Record::state() const { return get<RunState>(*database_, "SELECT state FROM run").at(0); }

void Record::store(const RunState& state) {
  put(*database_, "UPDATE run SET state = ?", {}, state);
  tell({{"state", state}});
}

std::vector<Attempt> Record::attempts(const std::string& kernel, const std::string& device) const {
  // Another process may be writing, and both tables must be seen at one moment.
  const SQLite::Transaction reading(*database_);
  std::vector<Attempt> attempts =
      get<Attempt>(*database_, "SELECT attempt FROM attempts WHERE kernel = ? AND device = ? ORDER BY rowid",
                   {kernel, device});
  for (Attempt& attempt : attempts) {
    if (attempt.untuned && database_->tableExists("trials")) {
      std::ranges::move(
          get<Trial>(*database_,
                     "SELECT trial FROM trials WHERE kernel = ? AND device = ? AND id = ? ORDER BY rowid",
                     {kernel, device, attempt.id}),
          std::back_inserter(attempt.trials));
    }
  }
  return attempts;
}

void Record::store(const std::string& kernel, const std::string& device, const Attempt& attempt) {
  SQLite::Transaction writing(*database_, SQLite::TransactionBehavior::IMMEDIATE);
  put(*database_,
      "INSERT INTO attempts VALUES (?, ?, ?, ?) ON CONFLICT (kernel, device, id) DO UPDATE SET attempt = "
      "excluded.attempt",
      {kernel, device, attempt.id}, attempt);
  if (database_->tableExists("trials")) {
    SQLite::Statement forget(*database_, "DELETE FROM trials WHERE kernel = ? AND device = ? AND id = ?");
    SQLite::bind(forget, kernel, device, attempt.id);
    forget.exec();
  }
  writing.commit();
  tell({{"kernel", kernel}, {"device", device}, {"attempt", attempt}});
}

void Record::store(const std::string& kernel, const std::string& device, const std::string& attempt,
                   const Trial& trial) {
  database_->exec(trials_table);
  put(*database_, "INSERT INTO trials VALUES (?, ?, ?, ?)", {kernel, device, attempt}, trial);
  tell({{"kernel", kernel}, {"device", device}, {"id", attempt}, {"trial", trial}});
}

void Record::tell(const Json& change) const {
  if (listener_) {
    listener_(change);
  }
}

void Record::repeat(const Json& change) {
  if (change.contains("attempt")) {
    store(change.at("kernel"), change.at("device"), change.at("attempt").get<Attempt>());
  } else {
    store(change.at("kernel"), change.at("device"), change.at("id"), change.at("trial"));
  }
}

std::optional<Exchange> Record::exchange(const std::string& id) const {
  const std::vector found = get<Exchange>(*database_, "SELECT exchange FROM exchanges WHERE id = ?", {id});
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

std::vector<Exchange> Record::exchanges() const {
  return get<Exchange>(*database_, "SELECT exchange FROM exchanges ORDER BY rowid");
}

void Record::store(const Exchange& exchange) {
  put(*database_, "INSERT OR REPLACE INTO exchanges VALUES (?, ?)", {exchange.request.id}, exchange);
}

}  // namespace kernhone
