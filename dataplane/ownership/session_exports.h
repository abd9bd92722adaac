// The old node's part in the move of a persistent session. It goes on storing the session's
// messages until the new node has all of it on disk. One shard's thread only.
#pragma once

#include "dataplane/backlog/module.h"
#include "dataplane/delivery/module.h"
#include "dataplane/ownership/watermarks.h"
#include "dataplane/peers/peer_rpc.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/routing/router.h"

namespace switchyard::cluster {

class SessionImports;

class SessionExports final : public PeerObserver {
 public:
  SessionExports(Runtime& runtime, Commits& commits, StateLog& state_log, Router& router,
                 BacklogReader& backlog_reader, RouteTable& routes, SessionLog& session_log,
                 Sessions& sessions, Subscriptions& subscriptions, PeerRpc& peers,
                 SessionImports& imports)
      : runtime_(runtime), commits_(commits), state_log_(state_log), router_(router),
        backlog_reader_(backlog_reader), routes_(routes), session_log_(session_log),
        sessions_(sessions), subscriptions_(subscriptions), peers_(peers), imports_(imports) {}

  // Whether all that its last connection began has finished.
  static bool can_leave(const Session& session);
  bool contains(Bytes client_id) const { return moves_.contains(client_id); }
  // The session stays here.
  void cancel(Bytes client_id);

  // These three serve both ends of a move. The first gives null once the session has ended.
  Session* find(SessionId id) const;
  // Ends this node's copy of a session, without its will.
  void expel(Session& session, bool has_moved);
  void subscribe(Session& session, Bytes name, std::uint32_t id, mqtt::SubscriptionOptions options);

  void note_offered(const Session& session, const Run& run, const Offer& offer);

  void receive(const Caller& caller, const frame::MoveStep& take, Bytes client_id);
  void receive(const Caller& caller, const frame::Flush& flush);
  void receive(const Caller& caller, const frame::Flushed& flushed);
  void note_gone(const Caller& caller) override;
  void tick() override;

 private:
  struct Share {
    std::string name;
    std::uint32_t subscription_id;
    mqtt::SubscriptionOptions options;
  };

  // The other nodes' limits on connections and imports bound them.
  struct Export {
    SessionId session;
    Caller caller;
    std::uint32_t token = 0;  // The caller's.
    Instant deadline;
    // How far its queue has been sent, in memory and in its backlog.
    std::uint32_t number = 0;
    std::optional<log::Point> cursor;
    // While the nodes flush: how many shards of each have.
    std::uint32_t flush = 0;
    NodeSet unflushed;
    std::map<NodeId, std::size_t> flushed;
    Watermarks marks;
    std::vector<Share> shares;  // That it has left, and takes back if it stays.
    // Once they have: the end of what it will send.
    bool is_sealed = false;
    std::uint32_t last_number = 0;
    std::uint64_t last_position = 0;
    bool owes_answer = false;  // It waits for its backlog's commit.
  };
  using Entry = std::map<std::string, Export, std::less<>>::iterator;

  void begin(const Caller& caller, std::uint32_t token, Bytes client_id);
  std::string describe(Session& session);
  void begin_flush(Export& move, Session& session);
  void send_more(Entry entry);
  void send_backlog(Entry entry, Session& session, std::uint64_t end);
  void answer(Export& move, std::uint32_t holds, Bytes tail);
  void discard(Bytes client_id, bool has_moved);
  void fail(Entry entry);

  Runtime& runtime_;
  Commits& commits_;
  StateLog& state_log_;
  Router& router_;
  BacklogReader& backlog_reader_;
  RouteTable& routes_;
  SessionLog& session_log_;
  Sessions& sessions_;
  Subscriptions& subscriptions_;
  PeerRpc& peers_;
  SessionImports& imports_;
  std::map<std::string, Export, std::less<>> moves_;
  std::uint32_t last_flush_ = 0;
};

}  // namespace switchyard::cluster
