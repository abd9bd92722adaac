// Spills a session's queue to a backlog on disk, and reads that back as the queue drains. One
// shard's thread only.
#pragma once

#include "dataplane/backlog/backlog_reader.h"
#include "dataplane/delivery/fwd.h"
#include "dataplane/delivery/session_log.h"
#include "dataplane/durable/state.h"
#include "dataplane/session/run_forms.h"

namespace switchyard {

class Backlogs {
 public:
  Backlogs(Runtime& runtime, Commits& commits, StateLog& state_log, Connections& connections,
           PayloadLogs& payload_logs, BacklogLogs& backlog_logs, BacklogReader& backlog_reader,
           Orphans& orphans, Sessions& sessions, RetainedWalks& walks, Groups& groups,
           Overflows& overflows, Outbound& outbound)
      : runtime_(runtime), commits_(commits), state_log_(state_log), connections_(connections),
        payload_logs_(payload_logs), backlog_logs_(backlog_logs), backlog_reader_(backlog_reader),
        orphans_(orphans), sessions_(sessions), walks_(walks), groups_(groups),
        overflows_(overflows), outbound_(outbound) {}

  // What a session has on disk alone.
  static std::uint64_t bytes_of(const Session& session);
  static std::uint64_t messages_of(const Session& session);
  // In memory and on disk.
  static std::uint64_t all_bytes_of(const Session& session) {
    return session.queue.bytes() + bytes_of(session);
  }

  // Whether its backlog is the one that counts, and not a scratch log.
  static bool is_stored_here(const Session& session) {
    return session.persistent && partition_of(session) == kNoPartition;
  }

  // False when a quota is 0.
  bool may_spill() const;
  // Whether `size` more stays within the quotas, or passes them by at most `overdraft`.
  bool has_room(const Session& session, std::size_t size, std::size_t overdraft = 0) const;
  bool has_total_room(std::size_t size, std::size_t overdraft = 0) const;

  // Whether a message at QoS 1 or 2 would go to the backlog. Once there is one, all do.
  bool must_spill(const Session& session, std::size_t size) const;
  // A message of a run, which the other sessions that spill it may share.
  void spill(Session& session, const Run& run, RunForms::Item& item, const Offer& offer);
  // Queues a delivery that is in nobody's custody, for any kind of session, wherever it belongs.
  void add(Session& session, Delivery delivery);
  // Call when a queue that has spilled has shrunk.
  void tend(Session& session);

  // To this node's log alone, for a backlog that is being copied from a partition's.
  void append(Backlog& backlog, const durable::record::Message& head, Bytes packet,
              const durable::record::Enqueue& terms);
  // Of a session that has ended.
  void discard(Session& session);
  // Call when the disk has done something, and now and then.
  void note_progress();

 private:
  std::size_t memory_share(const Session& session) const;
  Backlog& open(Session& session);
  void spill(Session& session, const Delivery& delivery);
  bool wants_refill(const Session& session) const;
  void refill(Session& session, BacklogReader::Batch& batch);
  void take(Session& session, BacklogReader::Item& item);
  static std::unique_ptr<Backlog> detach(Session& session);

  Runtime& runtime_;
  Commits& commits_;
  StateLog& state_log_;
  Connections& connections_;
  PayloadLogs& payload_logs_;
  BacklogLogs& backlog_logs_;
  BacklogReader& backlog_reader_;
  Orphans& orphans_;
  Sessions& sessions_;
  RetainedWalks& walks_;
  Groups& groups_;
  Overflows& overflows_;
  Outbound& outbound_;
  std::vector<SessionId> stalled_;  // Their refill waits for a commit, or for memory.
};

}  // namespace switchyard
