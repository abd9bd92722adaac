// The part of `ClientPublishes` for messages that need an answer of their own: those at QoS 2,
// those that are retained at QoS 1, and those that the policy refuses.
#include "dataplane/protocols/mqtt/client_publishes.h"

#include "dataplane/connections/connections.h"
#include "dataplane/delivery/session_log.h"
#include "dataplane/delivery/transactional_outbox.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/protocols/mqtt/publish_acks.h"
#include "dataplane/routing/router.h"
#include "dataplane/validation/quarantine.h"

namespace switchyard {

using mqtt::Qos;

// MQTT-4.3.3-10: until its PUBREL, the same id is the same message. It was taken before, perhaps
// under other rules, and only its PUBREC was lost. False for a new message.
bool ClientPublishes::answer_repeat(Session& session, const Run& run) {
  if (run.qos() != Qos::exactly_once) return false;
  const PendingAck ack{.packet_id = fields_of(run.packets, run.version).packet_id,
                       .qos = run.qos()};
  if (session.unreleased.find(ack.packet_id) == nullptr) return false;
  if (!session.persistent) {
    publish_acks_.send(session, ack);
    return true;
  }
  // Its first copy may not be on disk yet, or may yet be refused.
  const mqtt::Fault fault =
      session.persistent->transactions_in_doubt != 0 ? kInDoubt : mqtt::Fault{};
  commits_of(session).report_after(publish_acks_.open(session, ack), fault, kInDoubt);
  return true;
}

AckToken ClientPublishes::token_for(Session& session, PendingAck ack) {
  if (ack.qos != Qos::at_most_once) return publish_acks_.open(session, ack);
  return {address_of(session, runtime_.index), 0, AckToken::Report::refusal};
}

void ClientPublishes::route_alone(Connection& connection, const Run& run, Routes routes,
                                  const Publisher& publisher) {
  Session& session = *connection.session;
  const PendingAck ack{.packet_id = fields_of(run.packets, run.version).packet_id,
                       .qos = run.qos()};
  const bool exactly_once = ack.qos == Qos::exactly_once;
  if (exactly_once && connection.is_v5() &&
      session.unreleased.size() >= connection.granted_receives)
    return connections_.close(connection, CloseCause::receive_maximum_exceeded);
  if (session.staged != 0 || (session.persistent && exactly_once)) return stage(session, run, ack);
  if (exactly_once) session.unreleased.insert(ack.packet_id, 0);
  const AckToken token = token_for(session, ack);
  router_.route(run, routes, publisher, token);
  runtime_.acks.report(token, kNoRecipient);
}

void ClientPublishes::stage_each(Connection& connection, const Run& run) {
  for (Bytes packets = run.packets; !packets.empty() && connection.is_open();) {
    const Run one{mqtt::take_frame(packets).packet, 1, run.version};
    stage(*connection.session, one,
          {.packet_id = fields_of(one.packets, one.version).packet_id, .qos = one.qos()});
  }
}

// A persistent client's QoS 2 message waits for the disk, and what follows it stays behind it.
void ClientPublishes::stage(Session& session, const Run& run, PendingAck ack) {
  const AckToken token = token_for(session, ack);
  if (runtime_.fabric.storage_health() != log::Health::well ||
      !commits_.storage.has_room(run.packets.size()))
    return commits_.refuse(token, 1, DropCause::storage_unavailable, kDiskFault);
  if (ack.qos == Qos::exactly_once) session.unreleased.insert(ack.packet_id, 0);
  transactions_.stage(session, run, token);
}

void ClientPublishes::refuse(Connection& connection, const mqtt::Publish& message,
                             const PublishDecision& decision) {
  Session& session = *connection.session;
  const char* const detail = decision.fault.detail;
  PendingAck ack{.detail = detail,
                 .packet_id = message.packet_id,
                 .qos = message.qos,
                 .reason = decision.fault.reason};
  if (decision.refusal == PublishRefusal::rejected) {
    if (message.qos == Qos::at_most_once) return;
    // A link cannot tell the publisher either. A retained value stays at its own site.
    if (!connection.is_v5() || (connection.arrival.is_own && !message.retain))
      return quarantine_for(session, message, decision);
    return publish_acks_.send_complaint(session, ack);
  }
  // MQTT 3.1.1 allows this acknowledgement (MQTT-3.3.5-2). The only other answer is to close the
  // connection, and the client would then repeat what its rules forbid, for ever.
  if (!connection.is_v5() && decision.refusal != PublishRefusal::reference_topic)
    ack.reason = mqtt::Reason::success;
  runtime_.stats[DropCause::not_authorized].add();
  recent_.note_denial(runtime_.now, "publish", detail, session, message.topic);
  runtime_.notices.hint([&] {
    return "dropped a message of client " + quoted(session.client_id.bytes()) + " to " +
           quoted(message.topic) + ": " + detail;
  });
  if (message.qos != Qos::at_most_once) publish_acks_.send(session, ack);
}

// For a publisher that cannot be told of a rejection. Its acknowledgement waits for the disk. If
// the message cannot be kept, the client is disconnected instead.
void ClientPublishes::quarantine_for(Session& publisher, const mqtt::Publish& message,
                                     const PublishDecision& decision) {
  // An earlier message of its run has been refused, so it will send this one again too.
  if (publisher.open_connection() == nullptr) return;
  const AckToken token =
      publish_acks_.open(publisher, {.packet_id = message.packet_id, .qos = message.qos});
  if (const mqtt::Fault fault = quarantine_.append(*decision.event, decision.fault, message,
                                                   publisher.client_id.bytes(), token))
    return runtime_.acks.report(token, fault);
  if (message.qos != mqtt::Qos::exactly_once) return commits_.report_after(token, {});
  // MQTT-4.3.3-2: until its PUBREL, a repeat of the message must not be kept again.
  publisher.unreleased.insert(message.packet_id, 0);
  if (publisher.persistent)
    log_of(publisher).write(
        durable::record::HoldId{publisher.persistent->serial, message.packet_id});
  if (partition_of(publisher) != kNoPartition) {
    runtime_.acks.expect(token);
    commits_of(publisher).report_after(token, {}, kInDoubt);
  }
  commits_.report_after(token, {}, kInDoubt);
}

}  // namespace switchyard
