// Answers publishers: in order, and only when all who could refuse a message have had their say.
// One shard's thread only.
#pragma once

#include "dataplane/session/run.h"
#include "dataplane/shard/records.h"

namespace switchyard {

class Shard;

class Acks {
 public:
  // A client with this many waiting is held.
  static constexpr std::size_t kMostPending = 4096;

  explicit Acks(Shard& shard) : shard_(shard) {}

  // An acknowledgement that waits for nothing but those before it.
  void send(Session& session, PendingAck ack);

  // The same for a refusal whose detail lasts only for this call.
  void send_complaint(Session& session, PendingAck ack);

  // An acknowledgement that waits for results. The caller owes the first.
  AckToken open(Session& session, PendingAck ack);
  // The same for each message of a run at QoS 1. They share their results.
  AckToken open_all(Session& session, const Run& run);
  // On the token's own shard: one more recipient will report.
  void expect(const AckToken& token) {
    if (token.awaits_results()) add_result_due(token);
  }
  // On any shard: a recipient has taken the message or refused it, or says `kNoRecipient`.
  void report(const AckToken& token, mqtt::Fault fault) {
    if (token.awaits_results() ||
        (mqtt::is_failure(fault.reason) && token.report == AckToken::Report::refusal)) {
      route_result({token, fault});
    }
  }

  void receive(const record::AckResult& result);

 private:
  void add_result_due(const AckToken& token);
  void route_result(const record::AckResult& result);
  template <typename NextId>
  void write_many(Connection& connection, std::size_t count, mqtt::Reason reason, NextId next_id);
  void write_settled(Session& session);
  void write(Session& session, const PendingAck& ack);
  void write_one(Session& session, const PendingAck& ack);

  Shard& shard_;
};

}  // namespace switchyard
