#include "control/links/migration/links_db.h"

#include <fmt/core.h>

#include "control/links/routing/envelope.h"
#include "control/store/sqlite_untouched.h"
#include "dataplane/base/hash.h"

namespace switchyard::links {
namespace {

struct TableQuery {
  std::uint64_t first_format;
  const char* rows;
  const char* forwards;
  const char* backwards;
  const char* holds;
};

// The column `border` holds an endpoint's id.
constexpr TableQuery kTableQueries[] = {
    {1, "SELECT border, kind, name, value FROM fact", "border, kind, name",
     "border DESC, kind DESC, name DESC", "facts"},
    {2, "SELECT topic, number, checksum, record FROM retained", "number", "number DESC",
     "retained values"},
    {1, "SELECT border, number, taken, released, checksum, envelope FROM spool", "border, number",
     "border DESC, number DESC", "spooled messages"}};

}  // namespace

void LinksDb::Closer::operator()(sqlite3* database) const { sqlite3_close(database); }
void LinksDb::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

LinksDb::LinksDb(const std::filesystem::path& path) : path_(path) {
  sqlite3* opened = nullptr;
  const int outcome = open_sqlite_untouched(std::filesystem::absolute(path), opened);
  database_.reset(opened);
  if (outcome != SQLITE_OK) note_error();
  run("PRAGMA locking_mode = EXCLUSIVE");
  step();
  run("PRAGMA user_version");
  if (step()) format_ = number(0);
  rows_.reset();
  if (format_ > kFormat) {
    throw SpoolFailure(
        fmt::format("{} has format {}, and this broker reads only up to {}: use a newer broker",
                    path_, format_, kFormat));
  }
}

void LinksDb::note_error() {
  const int code = sqlite3_errcode(database_.get());
  const std::string cause = sqlite3_errmsg(database_.get());
  if (code != SQLITE_CORRUPT && code != SQLITE_NOTADB && code != SQLITE_ERROR)
    throw SpoolFailure(fmt::format("{}: {}", path_, cause));
  if (std::ranges::count(faults_, cause) == 0) faults_.push_back(cause);
  has_met_damage_ = true;
  rows_.reset();
}

void LinksDb::run(const std::string& sql) {
  rows_.reset();
  has_met_damage_ = false;
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK)
    note_error();
  rows_.reset(statement);
}

bool LinksDb::step() {
  if (rows_ == nullptr) return false;
  const int outcome = sqlite3_step(rows_.get());
  if (outcome != SQLITE_ROW && outcome != SQLITE_DONE) note_error();
  return outcome == SQLITE_ROW;
}

std::uint64_t LinksDb::number(int column) { return sqlite3_column_int64(rows_.get(), column); }

Bytes LinksDb::bytes(int column) {
  const auto* const data = static_cast<const char*>(sqlite3_column_blob(rows_.get(), column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(rows_.get(), column))};
}

// A bad page ends a walk, so the rows that can be reached from the table's other end follow.
bool LinksDb::next_row() {
  const TableQuery& query = kTableQueries[table_];
  if (format_ < query.first_format) return false;
  if (!std::exchange(has_begun_, true))
    run(fmt::format("{} ORDER BY {}", query.rows, query.forwards));
  if (step()) return true;
  if (!has_met_damage_ || std::exchange(is_past_damage_, true)) return false;
  const std::string backwards = fmt::format("{} ORDER BY {}", query.rows, query.backwards);
  std::size_t reachable = 0;
  for (run(backwards); step();) ++reachable;
  run(fmt::format("SELECT * FROM ({} LIMIT {}) ORDER BY {}", backwards, reachable, query.forwards));
  return step();
}

// Nothing if it fails its checksum.
std::optional<StoreRecord> LinksDb::record_of_row() {
  using Type = StoreRecord::Type;
  if (table_ == facts)
    return {{Type::fact, number(0), 0, 0, static_cast<MetaKind>(number(1)), bytes(2), bytes(3)}};
  if (table_ == values) {
    if (hash_of(bytes(3), hash_of(bytes(0), number(1))) != number(2)) return std::nullopt;
    return {{.type = Type::value, .first = number(1), .name = bytes(0), .value = bytes(3)}};
  }
  if (hash_of(bytes(5), number(1)) != number(4) || !LinkEnvelope::decode(bytes(5)))
    return std::nullopt;
  const Bytes state = number(3) != 0 ? "released" : "";
  return {{Type::old_message, number(0), number(1), number(2), {}, state, bytes(5)}};
}

std::optional<StoreRecord> LinksDb::next() {
  while (table_ != none) {
    if (!next_row()) {
      table_ = static_cast<Table>(table_ + 1);
      has_begun_ = is_past_damage_ = false;
    } else if (const std::optional<StoreRecord> record = record_of_row()) {
      return record;
    } else {
      ++bad_rows_[table_];
    }
  }
  return std::nullopt;
}

void LinksDb::check_structure() {
  for (run("PRAGMA integrity_check"); step();) {
    if (bytes(0) != "ok") std::ranges::replace(faults_.emplace_back(bytes(0)), '\n', ' ');
  }
}

std::vector<std::string> LinksDb::faults() const {
  std::vector<std::string> all = faults_;
  for (const Table table : {values, messages}) {
    if (bad_rows_[table] == 0) continue;
    all.push_back(fmt::format("{} that do not fit their checksums: {}", kTableQueries[table].holds,
                              bad_rows_[table]));
  }
  return all;
}

}  // namespace switchyard::links
