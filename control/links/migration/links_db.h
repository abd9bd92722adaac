// Reads links.db, the SQLite file in which earlier releases kept the links' spools. It changes
// nothing on disk. One thread.
#pragma once

#include <filesystem>
#include <memory>

#include "control/links/spool/records.h"

struct sqlite3;
struct sqlite3_stmt;

namespace switchyard::links {

// Any call throws a SpoolFailure for a newer format, or a file that cannot be read. Damage is not
// such a failure: what it hides is left out, and named in `faults`.
class LinksDb {
 public:
  static constexpr const char* kFile = "links.db";
  static constexpr const char* kJournalFile = "links.db-wal";

  explicit LinksDb(const std::filesystem::path& path);

  // The facts, then the retained records in the order of their numbers, then each spool's messages
  // in order. Valid until the next call.
  std::optional<StoreRecord> next();
  // Has SQLite check the file's structure too.
  void check_structure();
  // What has been found wrong so far, as sentences.
  std::vector<std::string> faults() const;

 private:
  static constexpr std::uint64_t kFormat = 2;
  enum Table : std::uint8_t { facts, values, messages, none };
  struct Closer {
    void operator()(sqlite3* database) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  void note_error();
  void run(const std::string& sql);
  bool step();
  std::uint64_t number(int column);
  Bytes bytes(int column);
  bool next_row();
  std::optional<StoreRecord> record_of_row();

  const std::string path_;
  std::unique_ptr<sqlite3, Closer> database_;
  std::unique_ptr<sqlite3_stmt, Closer> rows_;
  std::uint64_t format_ = 0;
  Table table_ = facts;
  bool has_begun_ = false;       // With this table.
  bool is_past_damage_ = false;  // In this table.
  bool has_met_damage_ = false;  // In the latest statement.
  std::vector<std::string> faults_;
  std::array<std::size_t, none> bad_rows_{};
};

}  // namespace switchyard::links
