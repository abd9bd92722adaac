// Applies the latest ACL snapshot to every session. One shard's thread only.
#pragma once

#include "dataplane/access/acl_snapshot.h"
#include "dataplane/delivery/fwd.h"
#include "dataplane/delivery/stream_consumers.h"
#include "dataplane/runtime/runtime.h"
#include "dataplane/session/route_table.h"
#include "dataplane/session/wire_filter.h"

namespace switchyard {

class Authorizer {
 public:
  Authorizer(Runtime& runtime, Connections& connections, StreamConsumers* const& stream_consumers,
             RouteTable& routes, TransactionalOutbox& transactions, Throttles& throttles,
             Sessions& sessions, Groups& groups, Overflows& overflows, Outbound& outbound);

  const access::AclSnapshot& acl_snapshot() const { return *runtime_.acl_snapshot; }
  bool admits_anonymous(const Connection& connection) const;
  // What the profile's `connect` has against a client, or null.
  const char* objection_to(const Connection& connection, const access::AclContext& acl,
                           Bytes client_id);
  // Whether some subscriber has the policy `refuse`, which answers for each message by itself.
  bool may_refuse() const { return may_refuse_; }
  void note_limits();

  // New sessions follow it at once. Call `advance` until the others do.
  void install(std::shared_ptr<const access::AclSnapshot> acl_snapshot, bool has_refusing_profile);
  Progress advance();

  // Call once every shard has finished, and at the start. Until then, what was taken from the
  // members of shared groups waits, here or in the transactions, so that it is not given to one who
  // is about to lose the right to it too.
  void return_withdrawn();

  // Gives a session other rules, and takes from it what those forbid.
  void grant(Session& session, access::AclContext acl);
  void withdraw_forbidden(Session& session);

 private:
  void review(Session& session);

  Runtime& runtime_;
  Connections& connections_;
  StreamConsumers* const& stream_consumers_;
  RouteTable& routes_;
  TransactionalOutbox& transactions_;
  Throttles& throttles_;
  Sessions& sessions_;
  Groups& groups_;
  Overflows& overflows_;
  Outbound& outbound_;
  bool has_refusing_profile_ = false;
  bool may_refuse_ = false;
  std::uint32_t next_session_ = 0;
  std::size_t effort_ = 0;  // In this turn.
  WireFilter parsed_;
  std::vector<Message> withdrawn_;
};

}  // namespace switchyard
