#include "dataplane/shard/overflows.h"

#include <fmt/core.h>

#include "dataplane/shard/link_errands.h"
#include "dataplane/shard/shard.h"

namespace switchyard {

namespace {

// How far past its quota a backlog may go while its oldest are being read.
constexpr std::size_t kMostOverdraft = 64 * kMiB;

constexpr mqtt::Fault kTotalQuota{
    mqtt::Reason::quota_exceeded,
    "the subscribers' backlogs have reached the broker's max_total_backlog_size"};

}  // namespace

Overflows::Overflows(Shard& shard)
    : shard_(shard), pool_(shard.pool), max_queue_bytes_(shard.limits.max_queue_bytes) {}

Overflow Overflows::policy_of(const Session& session) const {
  return session.acl.profile().limits.overflow.value_or(shard_.limits.overflow);
}

bool Overflows::is_relieved(const Session& session) const {
  const std::size_t slack = std::min(shard_.limits.max_backlog_bytes, queue_limit()) / 2;
  return (session.queue.has_spilled() || session.queued_bytes() <= queue_limit() / 2) &&
         (!session.persistent || shard_.backlogs.has_room(session, slack));
}

bool Overflows::evicts_from(const Session& session) const {
  return policy_of(session) == Overflow::drop_oldest && !shard_.backlogs.has_room(session, 0);
}

void Overflows::evict(Session& session) {
  while (session.queue.can_evict() && evicts_from(session)) {
    session.queue.drop_waiting();
    drop(session, DropCause::queue_evicted);
  }
}

// An empty queue takes one message of any size, so that its quota is not a packet limit too.
bool Overflows::is_at_quota(Session& session, std::size_t size) {
  if (!shard_.backlogs.may_spill()) return session.queue.has_spilled() || !has_room(session, size);
  std::uint64_t held = Backlogs::all_bytes_of(session);
  if (PersistentState* const persistent = session.persistent.get())
    held -= persistent->inherited_bytes = std::min(persistent->inherited_bytes, held);
  return held != 0 && held + size > shard_.limits.max_backlog_bytes;
}

// A run has one answer, so it is taken whole if there is room for a message of it.
mqtt::Fault Overflows::admit(Session& session, const Run& run, std::size_t disk_bytes,
                             bool is_shared, const AckToken& token) {
  const std::size_t size = run.packets.size() + run.count * Message::footprint_of(0);
  const bool may_refuse = token.can_be_refused();
  const bool has_disk = may_refuse
                            ? shard_.commits.takes(token, disk_bytes)
                            : token.transaction != 0 || shard_.commits.storage.has_room(disk_bytes);
  if (session.persistent && !has_disk)
    return refuse(session, run, kDiskFault, DropCause::storage_unavailable);
  if (may_refuse && session.persistent && shard_.fabric.tunnels.has_links.load()) {
    if (const mqtt::Fault fault = link_refusal(shard_, session, run))
      return refuse(session, run, fault, DropCause::refused);
  }
  if (!takes_whole_runs(session)) return {};

  // What a group takes back only moves between its members. A session that is moving to another
  // node has sent its subscriptions ahead.
  const bool is_exempt =
      (is_shared && !may_refuse) || (session.is_moving && session.connection == nullptr);
  if (session.cutoff == Session::Cutoff::none && !is_exempt &&
      is_at_quota(session, size / run.count))
    shard_.cutoffs.begin(session);
  if (session.cutoff != Session::Cutoff::none) {
    // Its group picks it until it has left, and may have no other member.
    if (!is_shared) return kNoRecipient;
    shard_.cutoffs.hold(token.publisher);
  }
  if (!shard_.backlogs.may_spill() || !shard_.backlogs.must_spill(session, size)) return {};
  if (!has_disk) return refuse(session, run, kDiskFault, DropCause::storage_unavailable);
  if (may_refuse && !shard_.backlogs.has_total_room(disk_bytes))
    return refuse(session, run, kTotalQuota, DropCause::refused);
  return {};
}

mqtt::Fault Overflows::refuse(Session& session, const Run& run, mqtt::Fault fault,
                              DropCause cause) {
  drop(session, cause, run.count);
  return fault;
}

Overflows::Room Overflows::make_room_on_disk(Session& session, std::size_t size, mqtt::Qos qos,
                                             const AckToken& token) {
  const Overflow policy = policy_of(session);
  // QoS 0 joins a backlog to keep its order, but must not be what ends a session.
  const std::size_t most_at_most_once = std::min(shard_.limits.max_backlog_bytes / 2,
                                                 session.persistent ? SIZE_MAX : max_queue_bytes_);
  const bool is_full = policy == Overflow::end_session && session.backlog &&
                       session.backlog->at_most_once_bytes + size > most_at_most_once;
  const bool must_take =
      shard_.transactions.is_repeated(token) ||
      (policy == Overflow::refuse && qos != mqtt::Qos::at_most_once && !token.can_be_refused());
  if (must_take || (!is_full && shard_.backlogs.has_room(session, size))) return Room::made;
  return apply_policy(session, size, true, token);
}

Overflows::Room Overflows::apply_policy(Session& session, std::size_t size, bool is_kept,
                                        const AckToken& token) {
  switch (policy_of(session)) {
    case Overflow::end_session:  // Only QoS 0 comes here.
    case Overflow::drop_newest: break;
    case Overflow::drop_oldest:
      while (session.queue.can_evict()) {
        session.queue.drop_waiting();
        drop(session, DropCause::queue_evicted);
        if (is_kept ? shard_.backlogs.has_room(session, size) : has_room(session, size))
          return Room::made;
      }
      if (session.queue.has_waiting()) break;
      if (session.queue.has_spilled() && !shard_.backlogs.has_room(session, size, kMostOverdraft))
        break;
      // What is on the wire cannot be evicted, so one message may always wait behind it.
      if (size <= pool_.room()) return Room::made;
      break;
    case Overflow::disconnect:
      if (Connection* const connection = session.open_connection()) {
        shard_.connections.close(*connection, CloseCause::queue_overflow,
                                 "the client did not keep up, and its queue is full");
      }
      break;
    case Overflow::hold_publishers:
      // What is already on its way is taken, past the limit, while there is memory.
      if (hold_publisher(session, token) && size <= pool_.room()) return Room::made;
      break;
    case Overflow::refuse:
      // The links' session is no reason to disconnect a publisher at QoS 0.
      if (!token.awaits_results() && access::is_own_user(session.acl.user())) break;
      drop(session, DropCause::refused);
      return Room::refused;
  }
  drop(session, DropCause::queue_full);
  shard_.drop_reports.report(token, DropReports::kFull);
  return Room::dropped;
}

bool Overflows::hold_publisher(Session& session, const AckToken& token) {
  if (!session.holding) {
    session.holding = std::make_unique<Session::Holding>();
    shard_.set_timer(session.holding->deadline, TimerKind::hold, Sessions::id_of(session).index,
                     shard_.now + shard_.limits.hold_timeout);
  }
  if (!session.holding->deadline.is_set()) return false;
  shard_.backpressure.hold(session.holding->publishers, token.publisher);
  return true;
}

void Overflows::give_up_holding(Session& session) {
  shard_.backpressure.release(session.holding->publishers);
  if (Connection* const connection = session.open_connection()) {
    shard_.connections.close(*connection, CloseCause::hold_timeout,
                             "the client's full queue held its publishers for too long");
  }
}

void Overflows::stop_holding(Session& session) {
  if (session.holding) shard_.backpressure.release(session.holding->publishers);
  session.holding.reset();
}

void Overflows::discard(Session& session) {
  stop_holding(session);
  if (!session.has_moved)
    shard_.stats[DropCause::session_ended].add(session.queue.count_undelivered());
  session.queue.clear();
  shard_.backlogs.discard(session);
}

void Overflows::drop(Session& session, DropCause cause, std::size_t count) {
  shard_.stats[cause].add(count);
  session.dropped += count;
  if (cause != DropCause::offline && !std::exchange(session.drops_logged, true)) {
    shard_.notices.post([&] {
      return fmt::format("began to drop messages for client {}: {}",
                         quoted(session.client_id.bytes()), name_of(cause));
    });
  }
}

}  // namespace switchyard
