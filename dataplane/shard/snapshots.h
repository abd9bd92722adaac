// Keeps the state log short: writes all that the shard keeps anew, a little in each turn, and then
// removes the segments from before. One shard's thread only.
#pragma once

#include <string>
#include <unordered_map>

#include "dataplane/shard/ledger.h"

namespace switchyard {

class Shard;

class Snapshots {
 public:
  explicit Snapshots(Shard& shard) : shard_(shard) {}

  // `live_bytes` is about what a snapshot would take now.
  void expect(std::uint64_t live_bytes);
  void begin();
  bool is_under_way() const { return stage_ != Stage::idle; }
  std::size_t advance();

 private:
  enum class Stage : std::uint8_t { idle, sessions, retained, delays, claims, rest, committing };

  void write_session(Session& session);
  void finish();

  Shard& shard_;
  Stage stage_ = Stage::idle;
  std::uint64_t due_bytes_ = 0;  // Of the log.
  std::uint64_t start_ = 0;      // The position at which it began.
  std::uint64_t written_ = 0;
  log::Ticket paced_by_ = 0;
  std::uint32_t next_session_ = 0;
  std::string next_topic_;
  std::uint64_t next_delay_ = 0;
  std::uint64_t next_claim_ = 0;
  std::unordered_map<const void*, StateLog::Written> messages_;  // Of this turn.
};

}  // namespace switchyard
