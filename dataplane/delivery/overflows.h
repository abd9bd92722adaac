// Limits a subscriber's queue, and applies the overflow policy when it is full. One shard's thread
// only.
#pragma once

#include <algorithm>

#include "dataplane/delivery/fwd.h"
#include "dataplane/message/run.h"
#include "dataplane/runtime/runtime.h"
#include "dataplane/session/session.h"

namespace switchyard {

class Overflows {
 public:
  enum class Room : std::uint8_t { made, dropped, refused };

  Overflows(Runtime& runtime, Commits& commits, Receipts& receipts, Connections& connections,
            Backlogs& backlogs, Cutoffs& cutoffs)
      : runtime_(runtime), commits_(commits), receipts_(receipts), connections_(connections),
        backlogs_(backlogs), cutoffs_(cutoffs) {}

  // What one queue may hold now. It is never more than the memory that is still free, so as that
  // runs out the largest queues overflow first, and some always remains for the small ones.
  std::size_t queue_limit() const {
    return std::min(runtime_.limits.max_queue_bytes, runtime_.pool.room());
  }

  // Decides on a run at QoS 1 or 2, which would add `disk_bytes` if it were stored. It gives a
  // refusal, or `kNoRecipient` if the session is cut off. `is_shared`: it comes by a shared group.
  mqtt::Fault admit(Session& session, const Run& run, std::size_t disk_bytes, bool is_shared,
                    const AckToken& token);
  // Whether all that `admit` lets in is taken. Under the other policies each message needs room.
  bool takes_whole_runs(const Session& session) const {
    return policy_of(session) == Overflow::end_session;
  }
  // Decides the fate of a message of this size, and counts it if that is a drop.
  // What `is_kept` on disk comes under the quotas of backlogs instead.
  Room make_room(Session& session, std::size_t size, bool is_kept, mqtt::Qos qos,
                 const AckToken& token) {
    if (is_kept) return make_room_on_disk(session, size, qos, token);
    return has_room(session, size) ? Room::made : apply_policy(session, size, false, token);
  }
  // Call when a queue has shrunk.
  void relieve(Session& session) {
    if (session.holding && is_relieved(session)) stop_holding(session);
  }
  // Under `drop_oldest` a backlog may pass its quota for a moment, while its oldest are being read.
  bool evicts_from(const Session& session) const;
  void evict(Session& session);
  void give_up_holding(Session& session);

  void drop(Session& session, DropCause cause, std::size_t count = 1);
  // Empties the queue of a session that has ended.
  void discard(Session& session);

 private:
  // An empty queue takes one message of any size, so that its limit is not a packet limit too.
  bool has_room(const Session& session, std::size_t size) const {
    const std::size_t queued = session.queued_bytes();
    return queued + size <= queue_limit() ||
           (queued == 0 && size <= std::max(runtime_.pool.room(), kKiB));
  }
  Overflow policy_of(const Session& session) const;
  bool is_relieved(const Session& session) const;
  bool is_at_quota(Session& session, std::size_t size);
  mqtt::Fault refuse(Session& session, const Run& run, mqtt::Fault fault, DropCause cause);
  Room make_room_on_disk(Session& session, std::size_t size, mqtt::Qos qos, const AckToken& token);
  Room apply_policy(Session& session, std::size_t size, bool is_kept, const AckToken& token);
  bool hold_publisher(Session& session, const AckToken& token);
  void stop_holding(Session& session);

  Runtime& runtime_;
  Commits& commits_;
  Receipts& receipts_;
  Connections& connections_;
  Backlogs& backlogs_;
  Cutoffs& cutoffs_;
};

}  // namespace switchyard
