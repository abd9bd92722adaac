#include "dataplane/delivery/overflows.h"

#include <fmt/core.h>

#include "dataplane/connections/connections.h"
#include "dataplane/delivery/backlogs.h"
#include "dataplane/delivery/cutoffs.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/receipts.h"

namespace switchyard {

namespace {

// How far past its quota a backlog may go while its oldest are being read.
constexpr std::size_t kMostOverdraft = 64 * kMiB;

constexpr mqtt::Fault kTotalQuota{
    mqtt::Reason::quota_exceeded,
    "the subscribers' backlogs have reached the broker's max_total_backlog_size"};

// Why the session must refuse a run at QoS 1 or 2, if it is the links' own and a link that the run
// would cross cannot take it.
mqtt::Fault link_refusal(const SpoolGate& gate, const Session& session, const Run& run) {
  if (!access::is_own_user(session.acl.user())) return {};

  if (!gate && !run.is_large()) return {};
  for (Bytes packets = run.packets; !packets.empty();) {
    const mqtt::Publish fields = fields_of(mqtt::take_frame(packets).packet, run.version);
    const std::size_t size = mqtt::encoded_size(fields, mqtt::Version::v5);
    if (size > kLargestLinkMessage)
      return {mqtt::Reason::quota_exceeded, "the message is too large to cross a link"};
    if (const char* const objection = gate ? gate(fields.topic, size) : nullptr)
      return {mqtt::Reason::quota_exceeded, objection};
  }
  return {};
}

}  // namespace

Overflow Overflows::policy_of(const Session& session) const {
  return session.acl.profile().limits.overflow.value_or(runtime_.limits.overflow);
}

bool Overflows::is_relieved(const Session& session) const {
  const std::size_t slack = std::min(runtime_.limits.max_backlog_bytes, queue_limit()) / 2;
  return (session.queue.has_spilled() || session.queued_bytes() <= queue_limit() / 2) &&
         (!session.persistent || backlogs_.has_room(session, slack));
}

bool Overflows::evicts_from(const Session& session) const {
  return policy_of(session) == Overflow::drop_oldest && !backlogs_.has_room(session, 0);
}

void Overflows::evict(Session& session) {
  while (session.queue.can_evict() && evicts_from(session)) {
    session.queue.drop_waiting();
    drop(session, DropCause::queue_evicted);
  }
}

// An empty queue takes one message of any size, so that its quota is not a packet limit too.
bool Overflows::is_at_quota(Session& session, std::size_t size) {
  if (!backlogs_.may_spill()) return session.queue.has_spilled() || !has_room(session, size);
  std::uint64_t held = Backlogs::all_bytes_of(session);
  if (PersistentState* const persistent = session.persistent.get())
    held -= persistent->inherited_bytes = std::min(persistent->inherited_bytes, held);
  return held != 0 && held + size > runtime_.limits.max_backlog_bytes;
}

// A run has one answer, so it is taken whole if there is room for a message of it.
mqtt::Fault Overflows::admit(Session& session, const Run& run, std::size_t disk_bytes,
                             bool is_shared, const AckToken& token) {
  const std::size_t size = run.packets.size() + run.count * Message::footprint_of(0);
  const bool may_refuse = token.can_be_refused();
  const bool has_disk = may_refuse
                            ? commits_.takes(token, disk_bytes)
                            : token.transaction != 0 || commits_.storage.has_room(disk_bytes);
  if (session.persistent && !has_disk)
    return refuse(session, run, kDiskFault, DropCause::storage_unavailable);
  if (may_refuse && session.persistent) {
    if (const mqtt::Fault fault = link_refusal(runtime_.fabric.tunnels.spool_gate, session, run))
      return refuse(session, run, fault, DropCause::refused);
  }
  if (!takes_whole_runs(session)) return {};

  // What a group takes back only moves between its members.
  const bool is_exempt = is_shared && !may_refuse;
  if (session.cutoff == Session::Cutoff::none && !is_exempt &&
      is_at_quota(session, size / run.count))
    cutoffs_.begin(session);
  if (session.cutoff != Session::Cutoff::none) {
    // Its group picks it until it has left, and may have no other member.
    if (!is_shared) return kNoRecipient;
    cutoffs_.hold(token.publisher);
  }
  if (!backlogs_.may_spill() || !backlogs_.must_spill(session, size)) return {};
  if (!has_disk) return refuse(session, run, kDiskFault, DropCause::storage_unavailable);
  if (may_refuse && !backlogs_.has_total_room(disk_bytes))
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
  const std::size_t most_at_most_once =
      std::min(runtime_.limits.max_backlog_bytes / 2,
               session.persistent ? SIZE_MAX : runtime_.limits.max_queue_bytes);
  const bool is_full = policy == Overflow::end_session && session.backlog &&
                       session.backlog->at_most_once_bytes + size > most_at_most_once;
  const bool must_take =
      receipts_.is_repeated(token) ||
      (policy == Overflow::refuse && qos != mqtt::Qos::at_most_once && !token.can_be_refused());
  if (must_take || (!is_full && backlogs_.has_room(session, size))) return Room::made;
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
        if (is_kept ? backlogs_.has_room(session, size) : has_room(session, size))
          return Room::made;
      }
      if (session.queue.has_waiting()) break;
      if (session.queue.has_spilled() && !backlogs_.has_room(session, size, kMostOverdraft)) break;
      // What is on the wire cannot be evicted, so one message may always wait behind it.
      if (size <= runtime_.pool.room()) return Room::made;
      break;
    case Overflow::disconnect:
      if (Connection* const connection = session.open_connection()) {
        connections_.close(*connection, CloseCause::queue_overflow,
                           "the client did not keep up, and its queue is full");
      }
      break;
    case Overflow::hold_publishers:
      // What is already on its way is taken, past the limit, while there is memory.
      if (hold_publisher(session, token) && size <= runtime_.pool.room()) return Room::made;
      break;
    case Overflow::refuse:
      // The links' session is no reason to disconnect a publisher at QoS 0.
      if (!token.awaits_results() && access::is_own_user(session.acl.user())) break;
      drop(session, DropCause::refused);
      return Room::refused;
  }
  drop(session, DropCause::queue_full);
  runtime_.acks.report_drop(token, "a subscriber's queue is full");
  return Room::dropped;
}

bool Overflows::hold_publisher(Session& session, const AckToken& token) {
  if (!session.holding) {
    session.holding = std::make_unique<Session::Holding>();
    runtime_.set_timer(session.holding->deadline, TimerKind::hold, Sessions::id_of(session).index,
                       runtime_.now + runtime_.limits.hold_timeout);
  }
  if (!session.holding->deadline.is_set()) return false;
  runtime_.backpressure.hold(session.holding->publishers, token.publisher);
  return true;
}

void Overflows::give_up_holding(Session& session) {
  runtime_.backpressure.release(session.holding->publishers);
  if (Connection* const connection = session.open_connection()) {
    connections_.close(*connection, CloseCause::hold_timeout,
                       "the client's full queue held its publishers for too long");
  }
}

void Overflows::stop_holding(Session& session) {
  if (session.holding) runtime_.backpressure.release(session.holding->publishers);
  session.holding.reset();
}

void Overflows::discard(Session& session) {
  stop_holding(session);
  if (!session.has_moved)
    runtime_.stats[DropCause::session_ended].add(session.queue.count_undelivered());
  session.queue.clear();
  backlogs_.discard(session);
}

void Overflows::drop(Session& session, DropCause cause, std::size_t count) {
  runtime_.stats[cause].add(count);
  session.dropped += count;
  if (cause != DropCause::offline && !std::exchange(session.drops_logged, true)) {
    runtime_.notices.post([&] {
      return fmt::format("began to drop messages for client {}: {}",
                         quoted(session.client_id.bytes()), name_of(cause));
    });
  }
}

}  // namespace switchyard
