// The life of a session: takeover, resumption, its will and its expiry. One shard's thread only.
#pragma once

#include "dataplane/delivery/fwd.h"
#include "dataplane/delivery/session_log.h"
#include "dataplane/routing/publisher.h"
#include "dataplane/session/recent.h"

#include "dataplane/delivery/session_ownership.h"

namespace switchyard {

inline Publisher publisher_of(const Session& session, PublishSource source) {
  return {source, &session.acl, session.client_id.bytes(), session.keeps_to_one_partition};
}

// Whether a connection that ended so may have a healthy client, which is about to come back.
inline bool is_cut_off_by_cluster(const Session& session) {
  return session.last_close == CloseCause::shutting_down ||
         session.last_close == CloseCause::node_draining ||
         session.last_close == CloseCause::session_unavailable;
}

class Sessions {
 public:
  // How long the will of such a client waits in a cluster.
  static constexpr Duration kGrace = std::chrono::seconds(3);

  struct Claimed {
    Session* session;  // Null when there is no room for a new one.
    bool present;
    bool ended_a_kept_one = false;
  };

  Sessions(Runtime& runtime, Quarantine& quarantine, PublishPolicy& policy, Router& router,
           Connections& connections, StreamConsumers* const& stream_consumers,
           SessionOwnership* const& ownership, Recent& recent, TransactionalOutbox& transactions,
           Authorizer& authorizer, Subscriptions& subscriptions, Groups& groups,
           Overflows& overflows, Outbound& outbound)
      : runtime_(runtime), quarantine_(quarantine), policy_(policy), router_(router),
        connections_(connections), stream_consumers_(stream_consumers), ownership_(ownership),
        recent_(recent), transactions_(transactions), authorizer_(authorizer),
        subscriptions_(subscriptions), groups_(groups), overflows_(overflows), outbound_(outbound) {
  }

  static SessionId id_of(const Session& session) { return Slab<Session>::id_of(session); }
  Session* find(SessionId id) { return slab_.find(id); }
  // Null for a publisher of another kind too.
  Session* find(PublisherAddress publisher) {
    return publisher.kind == PublisherKind::mqtt ? find(id_cast<Session>(publisher.id)) : nullptr;
  }
  Session& at(std::uint32_t index) { return slab_.at(index); }
  Session* find(Bytes client_id);

  // Visits those that have not ended, as `Slab::visit_some` does.
  template <typename Visit>
  bool visit_some(std::uint32_t& next, Visit visit) {
    return slab_.visit_some(next,
                            [&](Session& session) { return session.ended || visit(session); });
  }

  // Takes a client id from any connection that has it, and gives its session or a new one. Another
  // user's session is never given.
  Claimed claim(Bytes client_id, bool clean_start, access::AclContext acl);
  // Its client has come back. So a will that only the cluster has caused is taken back.
  void spare_will(Session& session) const {
    if (session.persistent && session.connection == nullptr &&
        runtime_.now < session.persistent->grace_until)
      session.will.clear();
  }
  // Closes its connection, if it has one, for a newer one. Null if the session has ended with that.
  Session* take_over(Session& session);
  // One with a client id that no session has, whatever the limits.
  Session& create(Bytes client_id, access::AclContext acl);
  // Ends a session now, and closes its connection.
  void expel(Session& session, CloseCause cause, const char* detail);
  // Where a persistent session with an id of this shard is stored in a cluster. Else null.
  SessionStore* partition_store_of(Bytes client_id) {
    return ownership_ != nullptr ? &ownership_->store_of(client_id) : nullptr;
  }
  // Its client id no longer finds it.
  void hide(const Session& session);
  // Ends this copy of a session that lives on elsewhere, without its will.
  void unload(Session& session, CloseCause cause, const char* detail);
  // Whether the will of a client may be published. If not, it is counted, or kept in quarantine.
  bool admits_will(const Publisher& publisher, Bytes will);
  // Call after CONNACK.
  void attach(Session& session, Connection& connection);
  // Parts a session from its closed connection.
  void detach(Session& session);
  // Does what has fallen due for a session without a connection, and sets its timer for the rest.
  void settle(Session& session);
  // Adds one hold on its publishes, or takes one away.
  void set_held(SessionId id, bool on);
  // Forgets the id of a QoS 2 message from the client. False if it was not known.
  bool free_id(Session& session, std::uint16_t packet_id);
  // What it asked for, within the limit.
  std::uint32_t granted_expiry(std::uint32_t seconds) const;
  // Frees an ended session, once its last subscription has gone.
  void erase(Session& session) { slab_.erase(session); }

 private:
  std::uint32_t key_of(Bytes client_id) const;
  void publish_will(Session& session);
  void end(Session& session);

  Runtime& runtime_;
  Quarantine& quarantine_;
  PublishPolicy& policy_;
  Router& router_;
  Connections& connections_;
  StreamConsumers* const& stream_consumers_;
  SessionOwnership* const& ownership_;
  Recent& recent_;
  TransactionalOutbox& transactions_;
  Authorizer& authorizer_;
  Subscriptions& subscriptions_;
  Groups& groups_;
  Overflows& overflows_;
  Outbound& outbound_;
  Slab<Session> slab_;
  IndexTable by_client_id_;
};

}  // namespace switchyard
