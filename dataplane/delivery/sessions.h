// The life of a session: takeover, resumption, its will and its expiry. One shard's thread only.
#pragma once

#include "dataplane/delivery/fwd.h"
#include "dataplane/delivery/session_log.h"
#include "dataplane/routing/publisher.h"
#include "dataplane/session/recent.h"

namespace switchyard {

inline Publisher publisher_of(const Session& session, PublishSource source) {
  return {source, &session.acl, session.client_id.bytes(), session.keeps_to_one_partition};
}

class Sessions {
 public:
  struct Claimed {
    Session* session;  // Null when there is no room for a new one.
    bool present;
    bool ended_a_kept_one = false;
  };

  Sessions(Runtime& runtime, Commits& commits, StateLog& state_log, Quarantine& quarantine,
           PublishPolicy& policy, Router& router, Connections& connections,
           StreamConsumers* const& stream_consumers, Recent& recent, SessionLog& session_log,
           TransactionalOutbox& transactions, Authorizer& authorizer, Subscriptions& subscriptions,
           Groups& groups, Overflows& overflows, Outbound& outbound)
      : runtime_(runtime), commits_(commits), state_log_(state_log), quarantine_(quarantine),
        policy_(policy), router_(router), connections_(connections),
        stream_consumers_(stream_consumers), recent_(recent), session_log_(session_log),
        transactions_(transactions), authorizer_(authorizer), subscriptions_(subscriptions),
        groups_(groups), overflows_(overflows), outbound_(outbound) {}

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
  // Closes its connection, if it has one, for a newer one. Null if the session has ended with that.
  Session* take_over(Session& session);
  // One with a client id that no session has, whatever the limits.
  Session& create(Bytes client_id, access::AclContext acl);
  // Ends a session now, and closes its connection.
  void expel(Session& session, CloseCause cause, const char* detail);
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
  Commits& commits_;
  StateLog& state_log_;
  Quarantine& quarantine_;
  PublishPolicy& policy_;
  Router& router_;
  Connections& connections_;
  StreamConsumers* const& stream_consumers_;
  Recent& recent_;
  SessionLog& session_log_;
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
