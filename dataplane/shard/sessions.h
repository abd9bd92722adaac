// The life of a session: takeover, resumption, its will and its expiry. One shard's thread only.
#pragma once

#include "dataplane/session/session.h"

namespace switchyard {

class Shard;

class Sessions {
 public:
  struct Claim {
    Session* session;  // Null when there is no room for a new one.
    bool present;
    bool ended_a_kept_one = false;
  };

  explicit Sessions(Shard& shard) : shard_(shard) {}

  static SessionId id_of(const Session& session) { return Slab<Session>::id_of(session); }
  Session* find(SessionId id) { return slab_.find(id); }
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
  Claim claim(Bytes client_id, bool clean_start, access::AclContext acl);
  // Closes its connection, if it has one, for a newer one. Null if the session has ended with that.
  Session* take_over(Session& session);
  // One with a client id that no session has, whatever the limits.
  Session& create(Bytes client_id, access::AclContext acl);
  // A publisher for the broker's own messages. It counts as ended. The caller erases it.
  Session& open_own();
  // Ends a session now, and closes its connection.
  void expel(Session& session, CloseCause cause, const char* detail);
  // Call after CONNACK.
  void attach(Session& session, Connection& connection);
  // Parts a session from its closed connection.
  void detach(Session& session);
  // Does what has fallen due for a session without a connection, and sets its timer for the rest.
  void settle(Session& session);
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

  Shard& shard_;
  Slab<Session> slab_;
  IndexTable by_client_id_;
};

}  // namespace switchyard
