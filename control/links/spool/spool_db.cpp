#include "control/links/spool/spool_db.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "control/links/spool/spool_query.h"
#include "control/store/sqlite_untouched.h"
#include "dataplane/base/descriptor.h"
#include "dataplane/base/hash.h"
#include "dataplane/base/result.h"

namespace switchyard::links {
namespace {

constexpr const char* kPragmas = R"(
  PRAGMA journal_mode = WAL;
  PRAGMA secure_delete = OFF;
  PRAGMA journal_size_limit = 67108864;)";

// Each takes the file from one format to the next.
constexpr const char* kMigrations[SpoolDb::kFormat] = {R"(
  BEGIN;
  CREATE TABLE fact(border INTEGER, kind INTEGER, name BLOB, value BLOB,
                    PRIMARY KEY(border, kind, name)) WITHOUT ROWID;
  CREATE TABLE spool(border INTEGER, number INTEGER, taken INTEGER, released INTEGER,
                     checksum INTEGER, envelope BLOB);
  CREATE UNIQUE INDEX spool_order ON spool(border, number);
  PRAGMA user_version = 1;
  COMMIT;)",
                                                       R"(
  BEGIN;
  CREATE TABLE retained(topic BLOB PRIMARY KEY, number INTEGER, checksum INTEGER, record BLOB);
  CREATE INDEX retained_order ON retained(number);
  PRAGMA user_version = 2;
  COMMIT;)"};

std::uint64_t checksum_of(const SpoolDb::Value& value) {
  return hash_of(value.record, hash_of(value.topic, value.number));
}

}  // namespace

void SpoolDb::Closer::operator()(sqlite3* database) const { sqlite3_close(database); }
void SpoolDb::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

SpoolDb::SpoolDb(const std::filesystem::path& path, Access access) : path_(path) {
  open(access);
  run_script("PRAGMA locking_mode = EXCLUSIVE");
  if (Query query(*this, "PRAGMA user_version"); query.next()) format_ = query.number(0);
  if (format_ > kFormat) {
    throw SpoolFailure(
        fmt::format("{} has format {}, and this broker reads only up to {}: use a newer broker",
                    path_, format_, kFormat));
  }
  if (access == Access::untouched) return;
  if (access == Access::unsynced) run_script("PRAGMA synchronous = OFF");
  run_script(kPragmas);
  if (access == Access::durable) run_script("PRAGMA synchronous = FULL");
  for (; format_ < kFormat; ++format_) run_script(kMigrations[format_]);
}

void SpoolDb::open(Access access) {
  const bool writes = access != Access::untouched;
  // Create the file here, since SQLite would make it readable by everyone.
  if (writes && !Descriptor(::open(path_.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600)))
    throw SpoolFailure(system_error("cannot open " + path_, errno).message);
  const std::string absolute = std::filesystem::absolute(path_);
  sqlite3* opened = nullptr;
  const int outcome =
      writes ? sqlite3_open_v2(absolute.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr)
             : open_sqlite_untouched(absolute, opened);
  database_.reset(opened);
  if (outcome != SQLITE_OK) fail();
}

void SpoolDb::destroy(const std::filesystem::path& path) {
  std::error_code ignored;  // A file that stays is empty of links, and does no harm.
  for (const char* const suffix : {"-wal", ""})
    std::filesystem::remove(path.string() + suffix, ignored);
}

void SpoolDb::fail() const {
  SpoolFailure failure(fmt::format("{}: {}", path_, sqlite3_errmsg(database_.get())));
  const int code = sqlite3_errcode(database_.get());
  failure.is_damage = code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR;
  throw failure;
}

void SpoolDb::run_script(const char* sql) {
  if (sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

template <typename... Values>
void SpoolDb::write(const char* sql, Values... values) {
  if (!std::exchange(is_writing_, true)) Query(*this, "BEGIN").next();
  Query(*this, sql, values...).next();
}

void SpoolDb::commit() {
  if (std::exchange(is_writing_, false)) Query(*this, "COMMIT").next();
}

void SpoolDb::pin() {
  commit();
  if (sqlite3_wal_checkpoint_v2(database_.get(), nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr,
                                nullptr) != SQLITE_OK)
    fail();
  keep_pinned(true);
}

void SpoolDb::keep_pinned(bool is_pinned) {
  constexpr int kUsualPages = 1000;
  sqlite3_wal_autocheckpoint(database_.get(), is_pinned ? 0 : kUsualPages);
  sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_pinned ? 1 : 0, nullptr);
}

void SpoolDb::put(EndpointId endpoint, MetaKind kind, Bytes name, Bytes value) {
  write("REPLACE INTO fact VALUES(?, ?, ?, ?)", endpoint, kind, name, value);
}

void SpoolDb::erase(EndpointId endpoint, MetaKind kind, Bytes name) {
  write("DELETE FROM fact WHERE border = ? AND kind = ? AND name = ?", endpoint, kind, name);
}

void SpoolDb::erase_all(EndpointId endpoint, MetaKind kind) {
  write("DELETE FROM fact WHERE border = ? AND kind = ?", endpoint, kind);
}

std::map<std::string, std::string> SpoolDb::metadata(EndpointId endpoint, MetaKind kind) {
  std::map<std::string, std::string> found;
  Query query(*this, "SELECT name, value FROM fact WHERE border = ? AND kind = ?", endpoint, kind);
  while (query.next()) found.emplace(query.bytes(0), query.bytes(1));
  return found;
}

std::uint64_t SpoolDb::number(EndpointId endpoint, MetaKind kind) {
  const std::string stored = metadata(endpoint, kind)[""];
  return stored.size() == sizeof(std::uint64_t) ? load<std::uint64_t>(stored.data()) : 0;
}

std::set<EndpointId> SpoolDb::endpoints() {
  std::set<EndpointId> found;
  Query query(*this, "SELECT DISTINCT border FROM fact UNION SELECT DISTINCT border FROM spool");
  while (query.next()) found.insert(query.number(0));
  return found;
}

void SpoolDb::erase_endpoint(EndpointId endpoint) {
  write("DELETE FROM fact WHERE border = ?", endpoint);
  write("DELETE FROM spool WHERE border = ?", endpoint);
}

void SpoolDb::append(EndpointId endpoint, const SpooledMessage& spooled) {
  write("INSERT INTO spool VALUES(?, ?, ?, 0, ?, ?)", endpoint, spooled.number,
        static_cast<std::uint64_t>(spooled.taken.time_since_epoch().count()),
        hash_of(spooled.bytes, spooled.number), spooled.bytes);
}

void SpoolDb::release(EndpointId endpoint, Number number) {
  write("UPDATE spool SET released = 1 WHERE border = ? AND number = ?", endpoint, number);
}

void SpoolDb::remove(EndpointId endpoint, Number number) {
  write("DELETE FROM spool WHERE border = ? AND number = ?", endpoint, number);
}

SpoolDb::SpooledMessage SpoolDb::message_in(Query& row) {
  const Number number = row.number(0);
  const Bytes bytes = row.bytes(4);
  return {number, WallTime(WallTime::duration(row.number(1))), row.number(2) != 0,
          hash_of(bytes, number) == row.number(3), bytes};
}

bool SpoolDb::scan(EndpointId endpoint, Number after,
                   const std::function<bool(const SpooledMessage&)>& visit) {
  Query query(*this,
              "SELECT number, taken, released, checksum, envelope FROM spool "
              "WHERE border = ? AND number > ? ORDER BY number",
              endpoint, after);
  while (query.next()) {
    if (!visit(message_in(query))) return false;
  }
  return true;
}

SpoolDb::Stats SpoolDb::stats(EndpointId endpoint) {
  Query query(*this,
              "SELECT max(number), count(*), sum(length(envelope)) FROM spool WHERE border = ?",
              endpoint);
  query.next();
  return {query.number(0), query.number(1), query.number(2)};
}

void SpoolDb::put_value(const Value& value) {
  write("REPLACE INTO retained VALUES(?, ?, ?, ?)", value.topic, value.number, checksum_of(value),
        value.record);
}

void SpoolDb::erase_value(Bytes topic) { write("DELETE FROM retained WHERE topic = ?", topic); }

SpoolDb::Value SpoolDb::value_of(Query& row) {
  Value value{row.bytes(0), row.number(1), row.bytes(3)};
  if (checksum_of(value) != row.number(2)) value.record = {};
  return value;
}

bool SpoolDb::visit_values(Query& rows, const VisitValue& visit) {
  while (rows.next()) {
    if (!visit(value_of(rows))) return false;
  }
  return true;
}

void SpoolDb::find_value(Bytes topic, const VisitValue& visit) {
  Query rows(*this, "SELECT * FROM retained WHERE topic = ?", topic);
  visit_values(rows, visit);
}

bool SpoolDb::scan_values(Number after, const VisitValue& visit) {
  Query rows(*this, "SELECT * FROM retained WHERE number > ? ORDER BY number", after);
  return visit_values(rows, visit);
}

bool SpoolDb::scan_values(Bytes after_topic, const VisitValue& visit) {
  Query rows(*this, "SELECT * FROM retained WHERE topic > ? ORDER BY topic", after_topic);
  return visit_values(rows, visit);
}

SpoolDb::Number SpoolDb::last_value_number() {
  Query query(*this, "SELECT max(number) FROM retained");
  query.next();
  return query.number(0);
}

}  // namespace switchyard::links
