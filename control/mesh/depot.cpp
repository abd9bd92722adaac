#include "control/mesh/depot.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>

#include "dataplane/base/descriptor.h"
#include "dataplane/base/hash.h"
#include "dataplane/base/result.h"

namespace switchyard::mesh {
namespace {

constexpr const char* kDepotSettings = R"(
  PRAGMA locking_mode = EXCLUSIVE;
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  PRAGMA secure_delete = OFF;
  PRAGMA journal_size_limit = 67108864;)";

constexpr const char* kDepotSchema = R"(
  BEGIN;
  CREATE TABLE fact(border INTEGER, kind INTEGER, name BLOB, value BLOB,
                    PRIMARY KEY(border, kind, name)) WITHOUT ROWID;
  CREATE TABLE spool(border INTEGER, number INTEGER, taken INTEGER, released INTEGER,
                     checksum INTEGER, envelope BLOB);
  CREATE UNIQUE INDEX spool_order ON spool(border, number);
  PRAGMA user_version = 1;
  COMMIT;)";

}  // namespace

// One run of a statement. The bytes that it is given must outlast it.
class Depot::Query {
 public:
  template <typename... Values>
  Query(Depot& depot, const char* sql, Values... values) : depot_(depot) {
    auto& kept = depot.statements_[sql];
    if (kept == nullptr) {
      if (sqlite3_prepare_v2(depot.database_.get(), sql, -1, &statement_, nullptr) != SQLITE_OK)
        depot.fail();
      kept.reset(statement_);
    }
    statement_ = kept.get();
    (bind(values), ...);
  }
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query() { sqlite3_reset(statement_); }

  bool next() {
    const int outcome = sqlite3_step(statement_);
    if (outcome != SQLITE_ROW && outcome != SQLITE_DONE) depot_.fail();
    return outcome == SQLITE_ROW;
  }
  std::uint64_t number(int column) { return sqlite3_column_int64(statement_, column); }
  Bytes bytes(int column) {
    const auto* const data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  void bind(std::uint64_t value) { sqlite3_bind_int64(statement_, ++bound_, value); }
  void bind(Fact kind) { bind(static_cast<std::uint64_t>(kind)); }
  // A null pointer would be SQL's NULL.
  void bind(Bytes value) {
    sqlite3_bind_blob64(statement_, ++bound_, value.empty() ? "" : value.data(), value.size(),
                        SQLITE_STATIC);
  }

  Depot& depot_;
  sqlite3_stmt* statement_ = nullptr;
  int bound_ = 0;
};

void Depot::Closer::operator()(sqlite3* database) const { sqlite3_close(database); }
void Depot::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Depot::Depot(const std::filesystem::path& path) : path_(path) {
  // SQLite would let everyone read it.
  if (!Descriptor(::open(path_.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600)))
    throw DepotFailure(system_error("cannot open " + path_, errno).message);
  sqlite3* opened = nullptr;
  const int outcome = sqlite3_open_v2(path_.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
  database_.reset(opened);
  if (outcome != SQLITE_OK) fail();
  run_script(kDepotSettings);
  std::uint64_t format = 0;
  if (Query query(*this, "PRAGMA user_version"); query.next()) format = query.number(0);
  if (format > kFormat) {
    throw DepotFailure(
        fmt::format("{} has format {}, and this broker reads only up to {}: use a "
                    "newer broker",
                    path_, format, kFormat));
  }
  if (format == 0) run_script(kDepotSchema);
}

void Depot::destroy(const std::filesystem::path& path) {
  std::error_code ignored;  // A file that stays is empty of links, and does no harm.
  for (const char* const suffix : {"-wal", ""})
    std::filesystem::remove(path.string() + suffix, ignored);
}

void Depot::fail() const {
  throw DepotFailure(fmt::format("{}: {}", path_, sqlite3_errmsg(database_.get())));
}

void Depot::run_script(const char* sql) {
  if (sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

template <typename... Values>
void Depot::write(const char* sql, Values... values) {
  if (!std::exchange(is_writing_, true)) Query(*this, "BEGIN").next();
  Query(*this, sql, values...).next();
}

void Depot::commit() {
  if (std::exchange(is_writing_, false)) Query(*this, "COMMIT").next();
}

void Depot::put(BorderId border, Fact kind, Bytes name, Bytes value) {
  write("REPLACE INTO fact VALUES(?, ?, ?, ?)", border, kind, name, value);
}

void Depot::erase(BorderId border, Fact kind, Bytes name) {
  write("DELETE FROM fact WHERE border = ? AND kind = ? AND name = ?", border, kind, name);
}

void Depot::erase_all(BorderId border, Fact kind) {
  write("DELETE FROM fact WHERE border = ? AND kind = ?", border, kind);
}

std::map<std::string, std::string> Depot::facts(BorderId border, Fact kind) {
  std::map<std::string, std::string> found;
  Query query(*this, "SELECT name, value FROM fact WHERE border = ? AND kind = ?", border, kind);
  while (query.next()) found.emplace(query.bytes(0), query.bytes(1));
  return found;
}

std::set<BorderId> Depot::borders() {
  std::set<BorderId> found;
  Query query(*this, "SELECT DISTINCT border FROM fact UNION SELECT DISTINCT border FROM spool");
  while (query.next()) found.insert(query.number(0));
  return found;
}

void Depot::erase_border(BorderId border) {
  write("DELETE FROM fact WHERE border = ?", border);
  write("DELETE FROM spool WHERE border = ?", border);
}

void Depot::append(BorderId border, const Parcel& parcel) {
  write("INSERT INTO spool VALUES(?, ?, ?, 0, ?, ?)", border, parcel.number,
        static_cast<std::uint64_t>(parcel.taken.time_since_epoch().count()),
        hash_of(parcel.bytes, parcel.number), parcel.bytes);
}

void Depot::release(BorderId border, Number number) {
  write("UPDATE spool SET released = 1 WHERE border = ? AND number = ?", border, number);
}

void Depot::remove(BorderId border, Number number) {
  write("DELETE FROM spool WHERE border = ? AND number = ?", border, number);
}

bool Depot::scan(BorderId border, Number after, const std::function<bool(const Parcel&)>& visit) {
  Query query(*this,
              "SELECT number, taken, released, checksum, envelope FROM spool "
              "WHERE border = ? AND number > ? ORDER BY number",
              border, after);
  while (query.next()) {
    const Number number = query.number(0);
    const Bytes bytes = query.bytes(4);
    if (!visit({number, WallTime(WallTime::duration(query.number(1))), query.number(2) != 0,
                hash_of(bytes, number) == query.number(3), bytes}))
      return false;
  }
  return true;
}

Depot::Extent Depot::extent(BorderId border) {
  Query query(*this,
              "SELECT max(number), count(*), sum(length(envelope)) FROM spool WHERE border = ?",
              border);
  query.next();
  return {query.number(0), query.number(1), query.number(2)};
}

}  // namespace switchyard::mesh
