// What a client is answered for a run that it published, and when.
#include "dataplane/shard/shard.h"

namespace switchyard {

using mqtt::Qos;

// Any recipient may refuse a message at QoS 1 or 2, so its acknowledgement waits for them all.
void Publisher::route_together(Session& session, const Run& run, Routes routes) {
  if (run.qos() == Qos::at_most_once)
    return route(run, routes, {shard_.address_of(session), 0, AckToken::Report::refusal});
  const AckToken token = shard_.acks.open_all(session, run);
  route(run, routes, token);
  shard_.acks.report(token, kNoRecipient);
}

void Publisher::route_each(Connection& connection, const Run& run) {
  for (Bytes packets = run.packets; !packets.empty() && connection.is_open();) {
    const Run one{mqtt::take_frame(packets).packet, 1, run.version};
    stage(*connection.session, one,
          {.packet_id = fields_of(one.packets, one.version).packet_id, .qos = one.qos()});
  }
}

// A persistent client's QoS 2 message waits for the disk, and what follows it stays behind it.
void Publisher::stage(Session& session, const Run& run, PendingAck ack) {
  const bool answered = ack.qos != Qos::at_most_once;
  const AckToken token = answered
                             ? shard_.acks.open(session, ack)
                             : AckToken{shard_.address_of(session), 0, AckToken::Report::refusal};
  if (shard_.fabric.storage_health() != log::Health::well ||
      !shard_.commits.storage.has_room(run.packets.size()))
    return shard_.commits.refuse(token, 1, DropCause::storage_unavailable, kDiskFault);
  if (ack.qos == Qos::exactly_once) session.unreleased.insert(ack.packet_id, 0);
  shard_.transactions.stage(session, run, token);
}

// Its first copy may not be on disk yet, or may yet be refused.
void Publisher::answer_repeat(Session& session, PendingAck ack) {
  if (!session.persistent) return shard_.acks.send(session, ack);
  const mqtt::Fault fault =
      session.persistent->transactions_in_doubt != 0 ? kInDoubt : mqtt::Fault{};
  shard_.commits.report_after(shard_.acks.open(session, ack), fault, kInDoubt);
}

void Publisher::forbid(Session& session, const Run& run, mqtt::Fault answer) {
  const char* const detail = answer.detail;
  for (Bytes packets = run.packets; !packets.empty();) {
    const mqtt::Publish fields = fields_of(mqtt::take_frame(packets).packet, run.version);
    PendingAck ack{.packet_id = fields.packet_id, .qos = run.qos()};
    // It was taken while it was still permitted, and only its PUBREC was lost.
    if (ack.qos == Qos::exactly_once && session.unreleased.find(ack.packet_id) != nullptr)
      return answer_repeat(session, ack);
    ack.reason = answer.reason;
    ack.detail = detail;
    shard_.stats[DropCause::not_authorized].add();
    shard_.recent.note_denial(shard_.now, "publish", detail, session, fields.topic);
    shard_.notices.hint([&] {
      return "dropped a message of client " + quoted(session.client_id.bytes()) + " to " +
             quoted(fields.topic) + ": " + detail;
    });
    if (ack.qos != Qos::at_most_once) shard_.acks.send(session, ack);
  }
}

void Publisher::route_alone(Connection& connection, const Run& run, Bytes topic, Routes routes) {
  Session& session = *connection.session;
  PendingAck ack{.packet_id = fields_of(run.packets, run.version).packet_id, .qos = run.qos()};
  if (ack.qos == Qos::exactly_once) {
    // MQTT-4.3.3-10: until its PUBREL, the same id is the same message.
    if (session.unreleased.find(ack.packet_id) != nullptr) return answer_repeat(session, ack);
    if (connection.is_v5() && session.unreleased.size() >= connection.granted_receives) {
      return shard_.connections.close(connection, CloseCause::receive_maximum_exceeded);
    }
  }
  if (session.staged != 0 || (session.persistent && ack.qos == Qos::exactly_once))
    return stage(session, run, ack);
  if (ack.qos == Qos::exactly_once) session.unreleased.insert(ack.packet_id, 0);

  const bool answered = ack.qos != Qos::at_most_once;
  const AckToken token = answered
                             ? shard_.acks.open(session, ack)
                             : AckToken{shard_.address_of(session), 0, AckToken::Report::refusal};
  route(run, routes, token);
  if (run.retain()) retain(run, topic, routes, token);
  if (answered) shard_.acks.report(token, kNoRecipient);
}

}  // namespace switchyard
