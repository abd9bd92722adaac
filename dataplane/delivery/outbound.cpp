#include "dataplane/delivery/outbound.h"

#include "dataplane/delivery/backlogs.h"
#include "dataplane/delivery/cutoffs.h"
#include "dataplane/delivery/groups.h"
#include "dataplane/delivery/retained_walks.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/delivery/subscribe_jobs.h"
#include "dataplane/mqtt/plain.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/receipts.h"

namespace switchyard {
namespace {

using mqtt::PropertyId;
using mqtt::Qos;
using Room = Overflows::Room;

constexpr std::size_t kAliasSize = 3;
constexpr std::size_t kMostIdSize = 5;
constexpr mqtt::Fault kQueueFull{mqtt::Reason::quota_exceeded, "a subscriber's queue is full"};

bool needs_reserved_id(const Delivery& delivery) {
  return delivery.custody == Custody::stored && delivery.terms.qos == Qos::exactly_once;
}

// Appends the connection's alias for the topic, which replaces the topic once it is known.
void apply_alias(Connection& connection, mqtt::Publish& fields, char* extra) {
  const std::size_t used = fields.extra_properties.size();
  mqtt::Publish aliased = fields;
  aliased.extra_properties = {extra, used + kAliasSize};
  std::uint16_t alias = connection.outbound_aliases->find(fields.topic);
  if (alias != 0) aliased.topic = {};
  if (mqtt::encoded_size(aliased, connection.version) > connection.max_packet_size) return;
  if (alias == 0) alias = connection.outbound_aliases->assign(fields.topic);
  if (alias == 0) return;
  extra[used] = static_cast<char>(PropertyId::topic_alias);
  mqtt::put_u16(extra + used + 1, alias);
  fields = aliased;
}

// See `Cutoffs::begin`.
void turn_away(const Session& session, Outbound::Outcome& outcome) {
  outcome.has_gone = true;
  if (session.persistent && !session.ended) outcome.note(Outbound::Storing::synced);
}

}  // namespace

void Outbound::offer_slowly(Session& session, RunForms& forms, const Offer& offer,
                            const AckToken& token, Outcome& outcome) {
  if (session.ended || (session.cutoff != Session::Cutoff::none && !offer.is_shared))
    return turn_away(session, outcome);
  if (offer.terms.qos == Qos::at_most_once) {
    outcome.is_taken = true;
    if (session.open_connection() == nullptr) {
      runtime_.acks.report_drop(token, "a subscriber is away, and QoS 0 is not queued for it");
      return overflows_.drop(session, DropCause::offline, forms.run().count);
    }
    offer_each(session, forms, offer, token, outcome);
    return;
  }
  // A session that ends with its connection never sends a message twice, so it keeps no copy.
  if (!session.persistent && send_whole(session, forms, offer, offer.group != 0)) {
    outcome.is_taken = true;
    return;
  }
  // The receipt of a group's member is the group's.
  const bool has_receipt = session.persistent && !offer.is_shared;
  if (has_receipt && !receipts_.is_due(token, session.persistent->serial)) {
    outcome.is_taken = true;
    return;
  }
  if (!admit(session, forms, offer, token, outcome)) return;
  outcome.is_taken = true;
  if (session.persistent) outcome.note(Storing::synced);
  const bool is_whole = (session.persistent && offer.terms.qos == Qos::at_least_once &&
                         send_whole(session, forms, offer, true)) ||
                        offer_each(session, forms, offer, token, outcome);
  if (is_whole && has_receipt) receipts_.write(token, session.persistent->serial);
}

// For a run at QoS 1 or 2. False when the session is to get none of it.
bool Outbound::admit(Session& session, RunForms& forms, const Offer& offer, const AckToken& token,
                     Outcome& outcome) {
  const Run& run = forms.run();
  // What another session has put on disk costs only a reference.
  const RunForms::Item& first = forms.items()[0];
  const bool is_written =
      first.written_as != 0 || first.spills[Backlogs::is_stored_here(session)].payload.log != 0;
  const mqtt::Fault fault =
      overflows_.admit(session, run, is_written ? 0 : run.packets.size(), offer.is_shared, token);
  if (fault.reason == kNoRecipient.reason) {
    turn_away(session, outcome);
  } else if (fault) {
    outcome.refusal = fault;
  }
  return !fault;
}

// False when the policy `refuse` has refused some of the run.
bool Outbound::offer_each(Session& session, RunForms& forms, const Offer& offer,
                          const AckToken& token, Outcome& outcome) {
  const Run& run = forms.run();
  const bool at_most_once = offer.terms.qos == Qos::at_most_once;
  const bool is_stored = !at_most_once && session.persistent;
  const bool keeps_copy = is_stored || (!at_most_once && offer.group != 0);
  const bool is_admitted = !at_most_once && overflows_.takes_whole_runs(session);
  const bool may_spill = is_admitted ? backlogs_.may_spill() : is_stored;
  const bool may_skip_queue = offer.more_ids.empty() && !run.is_large() &&
                              !(is_stored && offer.terms.qos == Qos::exactly_once);
  // Each session would need a copy of its own, so they take turns at reading it from the disk.
  const bool is_copied_for_many = run.is_large() && !offer.more_ids.empty() && offer.audience != 0;

  bool is_whole = true;
  for (RunForms::Item& item : forms.items()) {
    const std::size_t size = Message::footprint_of(item.packet.size());
    const bool is_kept = may_spill || session.queue.has_spilled();
    if (const Room room =
            is_admitted ? Room::made
                        : overflows_.make_room(session, size, is_kept, offer.terms.qos, token);
        room != Room::made) {
      is_whole &= room != Room::refused;
      continue;
    }
    if (!session.jobs.empty() && offer.group == 0 && defers(session, run, item, is_kept)) {
      session.queue.defer(delivery_of(session, forms, item, offer));
      continue;
    }
    const Connection* const connection = session.open_connection();
    if (is_kept && (backlogs_.must_spill(session, size) ||
                    (is_copied_for_many && is_admitted && commits_.is_well()))) {
      if (at_most_once && !commits_.takes(token, size)) {
        overflows_.drop(session, DropCause::storage_unavailable);
        continue;
      }
      backlogs_.spill(session, run, item, offer);
      outcome.note(Storing::unsynced);
    } else if (may_skip_queue && connection != nullptr && session.queue.is_caught_up() &&
               connection->output.size() < runtime_.output_limit &&
               (at_most_once || session.queue.can_launch(connection->window))) {
      send(session, item.fields,
           keeps_copy ? delivery_of(session, forms, item, offer) : Delivery{{}, offer.terms});
    } else {
      session.queue.add_waiting(delivery_of(session, forms, item, offer));
    }
  }
  if (!is_whole) outcome.refusal = kQueueFull;
  pump(session);
  return is_whole;
}

// Until the SUBACK, messages are kept back, so that retained ones can go in front. One that is
// itself retained replaces its topic's value, and any other is noted when it is released. They wait
// in memory, so a full queue releases them early.
bool Outbound::defers(Session& session, const Run& run, const RunForms::Item& item,
                      bool may_spill) {
  bool waits = session.awaits_suback();
  if (waits && may_spill && session.queue.bytes() + item.packet.size() > overflows_.queue_limit()) {
    jobs_.release_deferred(session);
    waits = false;
  }
  if (!waits || run.retain()) walks_.note_live(session, item.fields.topic);
  return waits;
}

// A run that differs from the publisher's only in its packet ids is copied once, and they are
// patched. False when it needs more than that, or does not fit.
bool Outbound::send_whole(Session& session, RunForms& forms, const Offer& offer, bool keeps_copy) {
  const Run& run = forms.run();
  Connection* const connection = session.open_connection();
  const std::size_t size =
      run.packets.size() +
      (keeps_copy ? run.packets.size() + run.count * Message::footprint_of(0) : 0);
  if (connection == nullptr ||
      run.first_byte() != mqtt::publish_first_byte(offer.terms.qos, offer.terms.retain, false) ||
      !run.suits(connection->version) || offer.terms.subscription_id != 0 ||
      !session.queue.can_launch(connection->window, run.count) ||
      (session.persistent && !backlogs_.has_room(session, size)) ||
      !takes_at_once(session, run, run.packets.size(), size)) {
    return false;
  }
  char* const copy = connection->output.extend(run.packets.size());
  put(copy, run.packets);

  std::uint16_t packet_id = session.queue.next_packet_id();
  for (Bytes packets = run.packets; !packets.empty();
       packet_id = DeliveryQueue::id_after(packet_id)) {
    mqtt::put_u16(copy + (mqtt::packet_id_in(mqtt::take_frame(packets)) - run.packets.data()),
                  packet_id);
  }
  if (!keeps_copy) {
    session.queue.launch_without_copies(offer.terms, run.count);
  } else if (!session.persistent || !launch_stored(session, forms, offer)) {
    for (RunForms::Item& item : forms.items())
      session.queue.launch(delivery_of(session, forms, item, offer));
  }
  note_sent(*connection, run.count);
  return true;
}

// With one record for all of them. False unless their messages lie in a row in the log.
bool Outbound::launch_stored(Session& session, RunForms& forms, const Offer& offer) {
  const std::span<RunForms::Item> items = forms.items();
  for (RunForms::Item& item : items) {
    if (item.written_as == 0)
      item.written_as = log_of(session).write_message_once(
          item.keep(runtime_.pool, forms.run().version, runtime_.now));
    if (item.written_as - items[0].written_as != static_cast<std::size_t>(&item - items.data()))
      return false;
  }
  for (RunForms::Item& item : items) {
    Delivery delivery{keep(forms.run(), item, offer), offer.terms};
    delivery.custody = Custody::stored;
    delivery.number = ++session.persistent->last_number;
    if (&item == items.data())
      SessionLog::write_run(session, delivery, item.written_as, forms.run().count);
    session.queue.launch_unobserved(std::move(delivery));
  }
  return true;
}

Delivery Outbound::delivery_of(Session& session, RunForms& forms, RunForms::Item& item,
                               const Offer& offer) {
  Delivery delivery{keep(forms.run(), item, offer), offer.terms};
  if (session.persistent && offer.terms.qos != Qos::at_most_once) {
    StateLog::Written own = 0;
    SessionLog::enqueue(session, delivery, offer.more_ids.empty() ? item.written_as : own);
  }
  return delivery;
}

// The shard's one copy serves, unless this delivery has something of its own to carry.
Message Outbound::keep(const Run& run, RunForms::Item& item, const Offer& offer) {
  Message message = item.keep(runtime_.pool, run.version, runtime_.now);
  if (!offer.more_ids.empty()) return message.with_properties(offer.more_ids, runtime_.now);
  message.set_group(offer.group);
  return message;
}

void Outbound::catch_up(Session& session) {
  if (Connection* const connection = session.open_connection()) {
    while (connection->output.size() < runtime_.output_limit && send_next(session, *connection)) {
    }
    if (!session.queue.has_waiting() && !session.queue.has_spilled())
      groups_.set_readiness(session, Session::Readiness::ready);
  }
  if (session.queue.has_spilled()) backlogs_.tend(session);
  overflows_.relieve(session);
  if (session.cutoff != Session::Cutoff::none) cutoffs_.review(session);
  if (!session.jobs.empty()) walks_.note_room(session);
}

// MQTT-4.4.0-1: what an earlier connection left unacknowledged goes first, with the same ids.
bool Outbound::send_next(Session& session, Connection& connection) {
  DeliveryQueue& queue = session.queue;
  if (queue.has_unsent_in_flight()) {
    if (!queue.has_window(connection.window)) return false;
    if (session.persistent && !commits_of(session).has_passed(session.persistent->launched))
      return false;
    std::uint16_t packet_id = 0;
    Delivery* const again = queue.resend(packet_id);
    if (again == nullptr) return true;
    if (again->stage == Delivery::Stage::released) {
      constexpr mqtt::Reason kSuccess = mqtt::Reason::success;
      char* const place =
          sender_.reserve_replies(connection, mqtt::ack_size(connection.version, kSuccess), 1);
      mqtt::put_ack(place, mqtt::PacketType::pubrel, packet_id, connection.version, kSuccess);
    } else if (!send(session, again->message.fields_at(runtime_.now), *again, packet_id)) {
      queue.abandon(packet_id);
    } else {
      again->is_unsent = false;
    }
    return true;
  }

  if (!queue.has_waiting()) return false;
  if (queue.next_waiting().message.has_expired(runtime_.now)) {
    queue.drop_waiting();
    overflows_.drop(session, DropCause::expired);
    return true;
  }
  if (queue.next_waiting().terms.qos != Qos::at_most_once && !queue.can_launch(connection.window))
    return false;
  if (needs_reserved_id(queue.next_waiting())) {
    reserve_ids(session, connection.window);
    return true;
  }
  Delivery delivery = queue.take_waiting();
  const mqtt::Publish fields = delivery.message.fields_at(runtime_.now);
  send(session, fields, std::move(delivery));
  return true;
}

// A client knows a QoS 2 message by its packet id, so that must be on disk before it is sent.
void Outbound::reserve_ids(Session& session, std::size_t window) {
  DeliveryQueue& queue = session.queue;
  while (queue.has_waiting() && needs_reserved_id(queue.next_waiting()) &&
         queue.can_reserve(window) && !queue.next_waiting().message.has_expired(runtime_.now)) {
    queue.reserve();
  }
  resume_after_commit(session);
}

void Outbound::resume_after_commit(Session& session) {
  CommitQueue& commits = commits_of(session);
  const log::Ticket ticket = commits.request();
  if (std::exchange(session.persistent->launched, ticket) == ticket || commits.has_passed(ticket))
    return;
  commits.after([this, id = Sessions::id_of(session)] {
    if (Session* const found = sessions_.find(id)) pump(*found);
  });
}

// False when the client cannot take it. A large payload must lie in `delivery.message`.
bool Outbound::send(Session& session, mqtt::Publish fields, Delivery delivery,
                    std::uint16_t repeated_id) {
  Connection& connection = *session.connection;
  fields.qos = delivery.terms.qos;
  fields.retain = delivery.terms.retain;
  fields.duplicate = repeated_id != 0 && !delivery.is_unsent;
  fields.packet_id = repeated_id;
  char extra[kMostIdSize + kAliasSize];
  if (delivery.terms.subscription_id != 0) {
    extra[0] = static_cast<char>(PropertyId::subscription_identifier);
    fields.extra_properties = {extra, mqtt::put_varint(extra + 1, delivery.terms.subscription_id)};
  }
  if (connection.outbound_aliases) apply_alias(connection, fields, extra);
  const std::size_t size = mqtt::encoded_size(fields, connection.version);
  // MQTT-3.1.2-25: it is then treated as delivered.
  if (size > connection.max_packet_size) {
    overflows_.drop(session, DropCause::too_large);
    if (repeated_id == 0) session.queue.dismiss(delivery, Fate::dropped);
    return false;
  }

  if (fields.qos != Qos::at_most_once && repeated_id == 0)
    fields.packet_id = session.queue.next_packet_id();
  if (fields.payload.size() >= kLargePacket) {
    mqtt::put_publish_head(connection.output.extend(size - fields.payload.size()), fields,
                           connection.version);
    connection.output.lend(delivery.message, fields.payload, fields.qos != Qos::at_most_once);
  } else {
    mqtt::put_publish(connection.output.extend(size), fields, connection.version);
  }
  if (fields.qos == Qos::at_most_once) {
    session.queue.dismiss(delivery, Fate::acknowledged);
  } else if (repeated_id == 0) {
    session.queue.launch(std::move(delivery));
  }
  note_sent(connection, 1);
  return true;
}

}  // namespace switchyard
