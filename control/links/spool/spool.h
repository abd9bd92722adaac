// The messages that wait for one endpoint. They lie in chunks in the links' log, and memory holds
// only an index of those, and the bodies of a few. It does no I/O. One thread.
#pragma once

#include <functional>
#include <map>

#include "control/links/config/options.h"
#include "control/links/spool/records.h"

namespace switchyard::links {

// What the spools of one store have in common.
struct SpoolShared {
  const StoreTuning tuning;
  PendingCommit commit{tuning.chunk_bytes};
  std::uint64_t spooled_bytes = 0;
  std::uint64_t loaded_bytes = 0;  // At least the size of the bodies in memory.
  std::uint64_t freed_bytes = 0;   // Of the chunks that have died since the log was last reviewed.
};

class Spool {
 public:
  // A message's MQTT packet id is its number modulo this, and so survives a restart.
  static constexpr Number kPacketIds = 60'000;

  struct Stats {
    Number last = 0;
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };
  // The chunk that lies earliest in the log.
  struct Oldest {
    std::uint64_t position = UINT64_MAX;
    Number first = 0;
  };

  Spool(SpoolShared& shared, EndpointId endpoint) : shared_(shared), endpoint_(endpoint) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool() { shared_.spooled_bytes -= stats_.bytes; }

  const Stats& stats() const { return stats_; }
  // Leaves the numbers up to `last` unused.
  void skip_to(Number last);
  SpooledMessage append(WallTime taken, Bytes envelope);
  void release(Number number);
  void settle(Number number, std::size_t size);
  // Gives `visit` the messages after `after`, in order. False if it stops early: because `visit`
  // returned false, or because the next message has to be read first. `visit` may settle.
  bool scan(Number after, const std::function<bool(const SpooledMessage&)>& visit);
  // How many messages have been found lost to damage since the last call.
  std::uint64_t take_lost() { return std::exchange(lost_, 0); }

  // The rest is for the store.

  // Adds the changes since the last call to the commit.
  void end_turn();
  // A frame of this spool has been written, read, or found by a replay.
  void note_written(const ChunkHead& head, const LinkLogWrite::Frame& frame);
  void note_read(const ChunkHead& head, const log::Frame& frame);
  void note_found(NumberRange range, const ChunkPlace& place);
  void replay(const StoreRecord& record);
  void end_replay();

  // Where to read next, if a chunk is needed. Call `end_read` after `note_read` for each frame.
  std::optional<log::Point> begin_read();
  void end_read();
  std::uint64_t loaded_bytes() const;
  void unload();

  // Adds all that a replay needs to know of this spool to the commit. Returns its rough size.
  std::size_t write_checkpoint();
  std::size_t chunks() const { return chunks_.size(); }
  Oldest oldest() const;
  // Copying forward writes the messages of a chunk again at the log's end, with those of the chunks
  // that follow it and fit. It frees old segments, and keeps the index short.
  void copy_forward(Number first);
  void copy_forward_if_fragmented();
  bool is_copying() const { return copy_ != nullptr; }
  // True if a copy has ended.
  bool advance_copy();

 private:
  struct Chunk {
    Number last = 0;
    std::optional<ChunkPlace> place;    // Once it is durable.
    std::shared_ptr<std::string> body;  // Null if it has to be read.
  };
  using Chunks = std::map<Number, Chunk>;  // By their first numbers.

  bool is_small(const Chunk& chunk) const;
  Chunks::iterator chunk_reaching(Number number);
  Chunks::iterator erase(Chunks::iterator chunk);
  Chunk& replace(NumberRange range);
  void mark_settled(NumberRange range);
  void set_totals(std::uint64_t messages, std::uint64_t bytes);
  void write_ranges(StoreRecord::Type type, const NumberSet& numbers);
  void write_totals();

  SpoolShared& shared_;
  const EndpointId endpoint_;
  Stats stats_;
  Chunks chunks_;
  std::uint64_t stored_bytes_ = 0;  // Of the durable chunks.
  Chunk* growing_ = nullptr;        // It is in the pending commit.
  NumberSet settled_;
  NumberSet released_;
  NumberSet newly_settled_;
  NumberSet newly_released_;
  bool has_changed_ = false;
  std::uint64_t lost_ = 0;

  Number wanted_ = 0;   // The first number of a chunk to read.
  Number reading_ = 0;  // The same, while it is being read.
  std::uint64_t reading_offset_ = 0;
  std::shared_ptr<std::string> copy_;  // The chunk that a copy has gathered so far.
  NumberRange copied_;                 // It stands for these. At first the range is empty.
};

}  // namespace switchyard::links
