// The policy `end_session`: ends the subscriptions of a session that has reached its quota, and
// tells its client. The session keeps all that it holds. One shard's thread only.
//
// A connected client is disconnected behind its last message. One that connects later is told by
// Session Present 0, as often as it takes, since a CONNACK may be lost.
#pragma once

#include <list>
#include <map>
#include <vector>

#include "dataplane/delivery/fwd.h"
#include "dataplane/log/journal.h"
#include "dataplane/session/route_table.h"

namespace switchyard {

inline constexpr mqtt::Fault kCutOff{
    mqtt::Reason::quota_exceeded,
    "the session's queue reached its quota, so its subscriptions have ended"};

class Cutoffs {
 public:
  Cutoffs(Runtime& runtime, Commits& commits, Connections& connections, RouteTable& routes,
          Sessions& sessions, Subscriptions& subscriptions)
      : runtime_(runtime), commits_(commits), connections_(connections), routes_(routes),
        sessions_(sessions), subscriptions_(subscriptions) {}

  // May be called during a fan-out, since the subscriptions are removed later.
  void begin(Session& session, const char* why = "its queue has reached its quota");
  // For a publisher whose message a member of a group takes while it is being unsubscribed.
  void hold(PublisherAddress publisher);
  // For a session that was cut off in an earlier run, or on another node.
  static void restore(Session& session) { session.cutoff = Session::Cutoff::unsubscribed; }
  static void write(const Session& session);

  // For a resumed session, before its CONNACK. True if that must say Session Present 0.
  bool greet(Session& session);
  // Call when a client has subscribed or acknowledged, which it does after its CONNACK.
  void note_heard(Session& session) {
    if (session.was_told_of_cutoff) [[unlikely]]
      forget(session);
  }
  // Call when the queue of a session that is cut off has shrunk.
  void review(Session& session);
  // Each second.
  void disconnect_silent();

  std::size_t advance() { return unsubscribing_.empty() ? 0 : step(); }

 private:
  struct Unsubscribing {
    SessionId session;
    log::Ticket ticket = 0;
    std::vector<std::uint32_t> routes;
  };
  struct Silence {
    std::size_t unacknowledged = 0;
    Instant since;
  };

  std::size_t step();
  bool unsubscribe(Session& session, Unsubscribing& entry, std::size_t& removals);
  void forget(Session& session);
  void disconnect(Session& session);

  Runtime& runtime_;
  Commits& commits_;
  Connections& connections_;
  RouteTable& routes_;
  Sessions& sessions_;
  Subscriptions& subscriptions_;
  std::list<Unsubscribing> unsubscribing_;
  HeldPublishers held_;
  std::map<SessionId, Silence> silent_;  // They have been sent all, and have yet to acknowledge it.
};

}  // namespace switchyard
