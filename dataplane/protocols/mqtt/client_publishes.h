// Gathers clients' publishes into a batch, passes it through the policy to the router, and opens
// the acknowledgement of each run. One shard's thread only.
#pragma once

#include "dataplane/protocols/mqtt/fwd.h"
#include "dataplane/routing/publish_batch.h"
#include "dataplane/session/recent.h"
#include "dataplane/session/route_table.h"

namespace switchyard {

class ClientPublishes {
 public:
  ClientPublishes(Runtime& runtime, Commits& commits, Quarantine& quarantine, PublishPolicy& policy,
                  Router& router, Connections& connections, RouteTable& routes, Recent& recent,
                  TransactionalOutbox& transactions, Authorizer& authorizer,
                  PublishAcks& publish_acks)
      : runtime_(runtime), commits_(commits), quarantine_(quarantine), policy_(policy),
        router_(router), connections_(connections), routes_(routes), recent_(recent),
        transactions_(transactions), authorizer_(authorizer), publish_acks_(publish_acks),
        batch_(runtime.pool) {}

  // Takes the whole, plain publishes at the front of `bytes`, up to a full batch. False for none.
  bool take_plain(Connection& connection, Bytes& bytes);
  void add(Connection& connection, Bytes packet, Bytes topic);
  void add_rewritten(Connection& connection, const mqtt::Publish& fields);

  bool is_empty() const { return batch_.empty(); }
  // Call before the packets move, and before anything else that their clients sent takes effect.
  // `checked` is for a batch of one message.
  void route_pending(const CheckedPayload* checked = nullptr) {
    if (!is_empty()) route_batch(checked);
  }
  // Closes a connection for what it has just sent. Its earlier publishes still count.
  void close_behind(Connection& connection, CloseCause cause, const char* detail);

 private:
  bool needs_own_answer(std::uint8_t first_byte) const;
  void route_batch(const CheckedPayload* checked);
  void route_together(Session& session, const Run& run, Routes routes, const Publisher& publisher);

  // client_answers.cpp
  bool answer_repeat(Session& session, const Run& run);
  void route_alone(Connection& connection, const Run& run, Routes routes,
                   const Publisher& publisher);
  void stage_each(Connection& connection, const Run& run);
  void stage(Session& session, const Run& run, PendingAck ack);
  AckToken token_for(Session& session, PendingAck ack);
  void refuse(Connection& connection, const mqtt::Publish& message,
              const PublishDecision& decision);
  void quarantine_for(Session& publisher, const mqtt::Publish& message,
                      const PublishDecision& decision);

  Runtime& runtime_;
  Commits& commits_;
  Quarantine& quarantine_;
  PublishPolicy& policy_;
  Router& router_;
  Connections& connections_;
  RouteTable& routes_;
  Recent& recent_;
  TransactionalOutbox& transactions_;
  Authorizer& authorizer_;
  PublishAcks& publish_acks_;
  PublishBatch batch_;
};

}  // namespace switchyard
