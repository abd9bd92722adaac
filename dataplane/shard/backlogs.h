// Lets a persistent session's queue go on in a log of its own, and brings that back as the queue
// drains. One shard's thread only.
#pragma once

#include <optional>

#include "dataplane/durable/records.h"
#include "dataplane/log/reading.h"
#include "dataplane/session/session.h"

namespace switchyard {

class Shard;

class Backlogs {
 public:
  explicit Backlogs(Shard& shard) : shard_(shard) {}

  // What a session has on disk alone.
  static std::uint64_t bytes_of(const Session& session);
  static std::uint64_t messages_of(const Session& session);
  // Whether `size` more stays within the quotas, or passes them by at most `overdraft`.
  bool has_room(const Session& session, std::size_t size, std::size_t overdraft = 0) const;

  // Whether a message at QoS 1 or 2 would go to the backlog. Once there is one, all do.
  bool must_spill(const Session& session, std::size_t size) const;
  void spill(Session& session, const Delivery& delivery);
  // Queues a delivery that is in nobody's custody, for any kind of session, wherever it belongs.
  void add(Session& session, Delivery delivery);
  // Call when a queue that has spilled has shrunk.
  void tend(Session& session);

  void restore(Session& session, const durable::record::Backlog& stored);
  void write_place(const Session& session);
  void discard(Session& session);
  // Call when the disk has done something.
  void note_progress();

 private:
  bool may_spill() const;
  std::uint64_t bytes_on_all_shards() const;
  std::size_t memory_share(const Session& session) const;
  bool wants_refill(const Session& session) const;
  Session* find_spilled(SessionId id);
  void refill(Session& session, const log::Reading& reading);
  void move_on(const Session& session);
  void take_frame(Session& session, const log::Frame& frame);
  void adopt(Session& session, log::Log& backlog, const log::Point& cursor);
  void close(Session& session);
  void count(std::uint64_t gained, std::uint64_t lost);

  Shard& shard_;
  // The other shards' counters are read when a message would spill, and kept until the disk has
  // done something.
  mutable std::optional<std::uint64_t> others_bytes_;
  std::vector<SessionId> stalled_;  // Their refill waits for a commit.
};

}  // namespace switchyard
