#include "dataplane/ownership/session_exporter.h"

#include "dataplane/cluster/session_entries.h"

namespace switchyard::cluster {

namespace {

using durable::record::append_record;

constexpr std::size_t kExportPiece = 256 * kKiB;

void append_delivery(std::string& records, const StateLog& log, Instant now, const Message& message,
                     durable::record::Enqueue terms) {
  if (message) append_record(records, log.describe(message), message.packet_at(now));
  terms.message = message ? 1 : 0;
  append_record(records, terms);
}

// The links once had a session on each node.
Bytes exported_id_of(const Session& session) {
  return access::is_own_user(session.acl.user()) ? kLinksClientId : session.client_id.bytes();
}

}  // namespace

// An id is free for the copy that a partition on this very shard will make.
void SessionExporter::begin() {
  std::uint32_t next = 0;
  sessions_.visit_some(next, [&](Session& session) {
    unsent_.push_back(Sessions::id_of(session));
    return true;
  });
  for (const SessionId id : unsent_) sessions_.hide(*sessions_.find(id));
  unfinished_ = unsent_.size();
  if (is_over()) return;
  publisher_ = runtime_.backpressure.open();
  announcer_.set_held(true);
}

std::size_t SessionExporter::step() {
  if (!recovery_.has_restored() || is_reading_ || runtime_.backpressure.is_held(publisher_))
    return 0;
  const SessionId id = unsent_.back();
  Session* const session = sessions_.find(id);
  const bool exists = session != nullptr && !session->ended;
  if (!token_) {
    token_ =
        runtime_.aggregators.open_for({.publisher = publisher_}, [this, id](mqtt::Fault fault) {
          // A partition refuses only when it cannot tell what became of a batch.
          if (!fault) return finish(id);
          unsent_.insert(unsent_.begin(), id);
        });
    if (exists) send(*session, entry::Import{}, {}, describe(*session));
    next_ = exists && session->backlog ? session->backlog->cursor : log::Point();
  }
  if (exists && session->backlog && next_.position < session->backlog->log->end().position) {
    is_reading_ = true;
    backlog_reader_.read(*session->backlog, {next_, kExportPiece},
                         [this, id](BacklogReader::Batch& batch) {
                           // Damage has been reported. The node does not serve until it has been
                           // repaired.
                           is_reading_ = batch.is_damaged;
                           if (Session* const still = sessions_.find(id);
                               still != nullptr && !still->ended && batch.is_whole())
                             send_backlog(*still, batch);
                         });
    return 1;
  }
  runtime_.acks.report(*std::exchange(token_, {}), {});
  unsent_.pop_back();
  return 1;
}

std::string SessionExporter::describe(Session& session) {
  namespace stored = durable::record;
  std::string records;
  stored::Session head = SessionLog::describe(session);
  const Bytes client_id = exported_id_of(session);
  head.client_id_size = static_cast<std::uint16_t>(client_id.size());
  const durable::Serial serial = head.session;
  append_record(records, head, client_id,
                session.username().value_or(Bytes()).substr(0, head.username_size),
                session.will.bytes());

  session.subscriptions.for_each([&](IndexTable::Entry entry) {
    Route& route = routes_.at(entry.key);
    const Subscriber& subscriber = route.subscribers()[entry.value];
    const auto options = static_cast<std::uint8_t>(
        subscriber.options.bits |
        (SubscribeJobs::walks(session, route) ? stored::Subscribe::kWalking : 0));
    append_record(records, stored::Subscribe{serial, subscriber.subscription_id, options},
                  route.name());
  });
  if (session.cutoff != Session::Cutoff::none) append_record(records, stored::Cutoff{serial, 1});
  session.unreleased.for_each([&](IndexTable::Entry entry) {
    append_record(records, stored::HoldId{serial, static_cast<std::uint16_t>(entry.key)});
  });
  session.queue.for_each([&](Delivery& delivery, std::uint16_t packet_id) {
    if (delivery.custody != Custody::stored) return;
    append_delivery(records, log_of(session), runtime_.now, delivery.message,
                    SessionLog::describe(session, delivery));
    if (packet_id != 0) append_record(records, stored::Launch{serial, delivery.number, packet_id});
  });
  return records;
}

template <typename Entry>
void SessionExporter::send(const Session& session, const Entry& entry, Bytes name, Bytes records) {
  const ReplicaGroup to =
      ReplicaGroup::of_sessions(peers_.metadata().partition_of(exported_id_of(session)));
  runtime_.acks.expect(*token_);
  durable::record::put_record(
      producers_.extend(to, durable::record::size_of(entry, name, records), 1, *token_, true).bytes,
      entry, name, records);
}

void SessionExporter::send_backlog(Session& session, BacklogReader::Batch& batch) {
  std::string items;
  for (const BacklogReader::Item& item : batch.items) {
    if (item.message)
      append_delivery(items, log_of(session), runtime_.now, item.message, item.terms);
  }
  const Bytes client_id = exported_id_of(session);
  send(session,
       entry::ImportQueue{SessionLog::describe(session).disconnected_at,
                          static_cast<std::uint16_t>(client_id.size())},
       client_id, items);
  next_ = batch.next;
}

// Nothing is served before its end is on disk, or a crash would import it again over what it has
// become.
void SessionExporter::finish(SessionId id) {
  if (Session* const session = sessions_.find(id); session != nullptr && !session->ended)
    sessions_.unload(*session, CloseCause::taken_over, "");
  commits_.after([this] {
    if (--unfinished_ == 0) announcer_.set_held(false);
  });
}

}  // namespace switchyard::cluster
