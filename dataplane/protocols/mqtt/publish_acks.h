// Writes PUBACKs and PUBRECs: in order, and only when every recipient that could refuse the message
// has reported. One shard's thread only.
#pragma once

#include "dataplane/message/run.h"
#include "dataplane/protocols/mqtt/fwd.h"
#include "dataplane/runtime/acks.h"
#include "dataplane/session/session.h"

namespace switchyard {

class PublishAcks final : public AckCollector {
 public:
  // A client with this many waiting is held.
  static constexpr std::size_t kMostPending = 4096;

  PublishAcks(Runtime& runtime, Connections& connections, Sender& sender, Sessions& sessions)
      : runtime_(runtime), connections_(connections), sender_(sender), sessions_(sessions) {}

  // An acknowledgement that waits for nothing but those before it.
  void send(Session& session, PendingAck ack);

  // The same for a refusal whose detail lasts only for this call.
  void send_complaint(Session& session, PendingAck ack);

  // An acknowledgement that waits for results. The caller owes the first.
  AckToken open(Session& session, PendingAck ack);
  // The same for each message of a run at QoS 1. They share their results.
  AckToken open_all(Session& session, const Run& run);

  void expect(const AckToken& token) override;
  void receive(const record::AckResult& result) override;

 private:
  template <typename NextId>
  void write_many(Connection& connection, std::size_t count, mqtt::Reason reason, NextId next_id);
  void write_settled(Session& session);
  void write(Session& session, const PendingAck& ack);
  void write_one(Session& session, const PendingAck& ack);

  Runtime& runtime_;
  Connections& connections_;
  Sender& sender_;
  Sessions& sessions_;
};

}  // namespace switchyard
