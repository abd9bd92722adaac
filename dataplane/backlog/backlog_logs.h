// The log of each backlog: appends to it, moves its cursor, and keeps what the state log says of it
// up to date. A clean session's is a scratch log, and so is a replicated one's. One shard's thread
// only.
#pragma once

#include <optional>

#include "dataplane/backlog/backlog_reader.h"
#include "dataplane/backlog/fwd.h"
#include "dataplane/durable/state.h"

namespace switchyard {

class BacklogLogs {
 public:
  BacklogLogs(Runtime& runtime, Commits& commits, StateLog& state_log, PayloadLogs& payload_logs,
              BacklogReader& backlog_reader)
      : runtime_(runtime), commits_(commits), state_log_(state_log), payload_logs_(payload_logs),
        backlog_reader_(backlog_reader) {}

  // What is left to read, with the messages that it only refers to.
  static std::uint64_t bytes_of(const Backlog& backlog);
  static std::uint64_t messages_of(const Backlog& backlog);
  // On disk, where a message that many refer to counts once.
  std::uint64_t bytes_on_all_shards() const;
  std::uint64_t segment_bytes() const;

  // `session` is its serial, or 0 for a clean one, which has no store.
  std::unique_ptr<Backlog> open(durable::Serial session, SessionStore* store);
  // Null if it has none.
  std::unique_ptr<Backlog> restore(const durable::StoredSession& stored, SessionStore& store);
  // For one that a partition's log has. The caller appends its items, from its cursor on.
  std::unique_ptr<Backlog> open_copy(const durable::StoredSession& stored, SessionStore& store);
  void close(std::unique_ptr<Backlog> backlog);
  // All that a start needs of it.
  void write_snapshot(const Backlog& backlog);

  void append(Backlog& backlog, const durable::record::Message& head, Bytes packet,
              const durable::record::Enqueue& terms);
  void append(Backlog& backlog, const durable::record::Payload& payload,
              const durable::record::Enqueue& terms, Bytes more_ids);

  // Call after `append`, for one of a partition. `message` has been written in this turn.
  static void replicate_last(const Backlog& backlog, durable::record::Enqueue terms,
                             std::uint64_t message);

  // If not, it asks for what is missing, and a later turn with news from the disk may find it so.
  bool is_readable(const Backlog& backlog);
  // Moves the cursor past a batch that was read at it. False when nothing is left.
  bool consume(Backlog& backlog, const BacklogReader::Batch& batch);

  // Call when the disk has done something.
  void note_progress() { others_bytes_.reset(); }

 private:
  char* extend(Backlog& backlog, std::size_t size, const durable::record::Enqueue& terms);
  std::unique_ptr<Backlog> open_log(bool is_scratch);
  void write_place(const Backlog& backlog);
  void write_share(const Backlog& backlog, durable::Serial log, std::uint64_t bytes);
  void take_from_share(Backlog& backlog, const durable::record::Payload& payload);
  void trim(const Backlog& backlog);

  Runtime& runtime_;
  Commits& commits_;
  StateLog& state_log_;
  PayloadLogs& payload_logs_;
  BacklogReader& backlog_reader_;
  // The other shards' counters are read when a message would spill, and kept until the disk has
  // done something.
  mutable std::optional<std::uint64_t> others_bytes_;
};

}  // namespace switchyard
