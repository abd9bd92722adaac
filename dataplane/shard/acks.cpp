#include "dataplane/shard/acks.h"

#include "dataplane/mqtt/encode.h"
#include "dataplane/mqtt/plain.h"
#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

[[gnu::always_inline]] inline std::uint16_t take_packet_id(Bytes& packets) {
  return mqtt::load_u16(mqtt::packet_id_in(mqtt::take_frame(packets)));
}

}  // namespace

template <typename NextId>
void Acks::write_many(Connection& connection, std::size_t count, mqtt::Reason reason,
                      NextId next_id) {
  const mqtt::Version version = connection.version;
  char* to =
      shard_.sender.reserve_replies(connection, count * mqtt::ack_size(version, reason), count);
  for (; count > 0; --count)
    to = mqtt::put_ack(to, mqtt::PacketType::puback, next_id(), version, reason);
}

void Acks::send(Session& session, PendingAck ack) {
  if (session.pending_acks.empty()) return write(session, ack);
  session.pending_acks.push(ack);
}

void Acks::send_complaint(Session& session, PendingAck ack) {
  if (!session.pending_acks.empty()) {
    const Bytes text(ack.detail, std::strlen(ack.detail) + 1);
    ack.detail = "the catalog rejects this message";
    if (!session.complaints) session.complaints = std::make_unique<Buffer>(shard_.pool);
    if (shard_.pool.can_spare(2 * session.complaints->size() + text.size())) {
      session.complaints->append(text);
      ack.detail = nullptr;
    }
  }
  send(session, ack);
}

AckToken Acks::open(Session& session, PendingAck ack) {
  const auto number =
      static_cast<std::uint32_t>(session.first_pending_ack + session.pending_acks.size());
  ack.results_due = 1;
  ack.taken = 0;
  session.pending_acks.push(ack);
  return {shard_.address_of(session), number, AckToken::Report::result};
}

AckToken Acks::open_all(Session& session, const Run& run) {
  Bytes packets = run.packets;

  AckToken token = open(session, {.packet_id = take_packet_id(packets)});
  Ring<PendingAck>& pending = session.pending_acks;
  PendingAck* last = &pending[pending.size() - 1];
  last->results_due = token.weight = run.count;
  while (!packets.empty()) {
    if (const std::uint16_t packet_id = take_packet_id(packets);
        packet_id == last->packet_id + last->count) {
      ++last->count;
    } else {
      last = &pending.push({.packet_id = packet_id, .follows = true});
    }
  }
  return token;
}

void Acks::add_result_due(const AckToken& token) {
  if (token.is_aggregated()) return shard_.aggregators.expect(token);
  if (token.transaction != 0) return shard_.transactions.expect(token);
  Session& session = *shard_.sessions.find(token.publisher.id);
  session.pending_acks[token.ack - session.first_pending_ack].results_due += token.weight;
}

void Acks::route_result(const record::AckResult& result) {
  const ShardIndex home = result.token.judge();
  if (home == shard_.index) return receive(result);
  shard_.outbox.send(home, result);
}

void Acks::receive(const record::AckResult& result) {
  if (result.token.is_aggregated()) {
    const bool is_abstention = result.fault.reason == kNoRecipient.reason;
    return shard_.aggregators.receive({result.token, is_abstention ? mqtt::Fault{} : result.fault});
  }
  if (result.token.transaction != 0) return shard_.transactions.receive(result);
  Session* const session = shard_.sessions.find(result.token.publisher.id);
  if (session == nullptr) return;
  if (result.token.report == AckToken::Report::refusal) {
    if (Connection* const connection = session->open_connection()) {
      shard_.connections.close(*connection, CloseCause::publish_refused, result.fault.detail);
    }
    return;
  }

  Ring<PendingAck>& pending = session->pending_acks;
  PendingAck& ack = pending[result.token.ack - session->first_pending_ack];
  ack.results_due -= result.token.weight;
  if (mqtt::is_failure(result.fault.reason)) {
    ack.reason = result.fault.reason;
    ack.detail = result.fault.detail;
  } else if (!result.fault) {
    ack.taken = static_cast<std::uint16_t>(
        std::min<std::size_t>(ack.taken + result.token.weight, Run::kMaxCount));
  }
  if (pending.front().results_due == 0) write_settled(*session);
}

// Only a shared group takes part of a run, and then it is the last messages that found it gone.
void Acks::write_settled(Session& session) {
  Ring<PendingAck>& pending = session.pending_acks;
  for (PendingAck run; !pending.empty() && pending.front().results_due == 0; pending.pop()) {
    PendingAck& next = pending.front();
    if (!next.follows) run = next;
    next.reason = run.reason;
    next.detail = run.detail != nullptr ? run.detail : session.complaints->bytes().data();
    const std::uint16_t count = next.count;
    if (run.reason == mqtt::Reason::success) next.count = std::min(count, run.taken);
    if (next.count != 0) write(session, next);
    if (next.count != count) {
      write(session, {.packet_id = static_cast<std::uint16_t>(next.packet_id + next.count),
                      .qos = next.qos,
                      .reason = kNoRecipient.reason,
                      .count = static_cast<std::uint16_t>(count - next.count)});
    }
    run.taken -= std::min(run.taken, count);
    if (run.detail == nullptr) session.complaints->consume(std::strlen(next.detail) + 1);
    ++session.first_pending_ack;
  }
  if (pending.empty()) session.acks_are_stale = false;
  shard_.ingress.resume(session);
}

void Acks::write(Session& session, const PendingAck& ack) {
  Connection* const connection = session.open_connection();
  if (ack.count == 1 || mqtt::is_failure(ack.reason) || connection == nullptr ||
      session.acks_are_stale) {
    PendingAck each = ack;
    for (int left = ack.count; left > 0; --left, ++each.packet_id) write_one(session, each);
    return;
  }
  write_many(*connection, ack.count, ack.reason, [id = ack.packet_id]() mutable { return id++; });
}

void Acks::write_one(Session& session, const PendingAck& ack) {
  const bool exactly_once = ack.qos == mqtt::Qos::exactly_once;
  const bool refused = mqtt::is_failure(ack.reason);
  const bool is_in_doubt = ack.reason == kInDoubt.reason;
  if (refused && exactly_once && !is_in_doubt && !session.persistent) {
    // MQTT-4.3.3-9: after a refusal the same id starts a new message. A transaction sees to its
    // own.
    shard_.sessions.free_id(session, ack.packet_id);
  }
  Connection* const connection = session.open_connection();
  if (connection == nullptr || session.acks_are_stale) return;
  if (is_in_doubt)
    return shard_.connections.close(*connection, CloseCause::storage_unavailable, ack.detail);
  const mqtt::PacketType type = exactly_once ? mqtt::PacketType::pubrec : mqtt::PacketType::puback;
  if (refused && connection->is_v5()) {
    return shard_.sender.reply_with_reason(*connection, ack.detail, [&](Bytes properties) {
      return mqtt::encode_ack(type, ack.packet_id, ack.reason, properties);
    });
  }
  // Before MQTT 5 an acknowledgement cannot refuse, so there must be none.
  if (refused)
    return shard_.connections.close(*connection, CloseCause::publish_refused, ack.detail);
  shard_.sender.reply_ack(*connection, type, ack.packet_id, ack.reason);
}

}  // namespace switchyard
