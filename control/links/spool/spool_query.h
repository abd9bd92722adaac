// Runs SpoolDb's prepared statements. One thread.
#pragma once

#include <sqlite3.h>

#include "control/links/spool/spool_db.h"

namespace switchyard::links {

// One run of a statement. The bytes that it is given must outlast it.
class SpoolDb::Query {
 public:
  template <typename... Values>
  Query(SpoolDb& db, const char* sql, Values... values) : db_(db) {
    auto& kept = db.statements_[sql];
    if (kept == nullptr) {
      if (sqlite3_prepare_v2(db.database_.get(), sql, -1, &statement_, nullptr) != SQLITE_OK)
        db.fail();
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
    if (outcome != SQLITE_ROW && outcome != SQLITE_DONE) db_.fail();
    return outcome == SQLITE_ROW;
  }
  std::uint64_t number(int column) { return sqlite3_column_int64(statement_, column); }
  Bytes bytes(int column) {
    const auto* const data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  void bind(std::uint64_t value) { sqlite3_bind_int64(statement_, ++bound_, value); }
  void bind(MetaKind kind) { bind(static_cast<std::uint64_t>(kind)); }
  // A null pointer would be SQL's NULL.
  void bind(Bytes value) {
    sqlite3_bind_blob64(statement_, ++bound_, value.empty() ? "" : value.data(), value.size(),
                        SQLITE_STATIC);
  }

  SpoolDb& db_;
  sqlite3_stmt* statement_ = nullptr;
  int bound_ = 0;
};

}  // namespace switchyard::links
