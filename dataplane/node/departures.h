// The old node's part in the move of a persistent session. It goes on storing the session's
// messages until the new node has all of it on disk. One shard's thread only.
#pragma once

#include "dataplane/node/switchboard.h"
#include "dataplane/node/watermarks.h"

namespace switchyard::node {

class Departures {
 public:
  Departures(Agent& agent, Shard& shard) : agent_(agent), shard_(shard) {}

  // Whether all that its last connection began has been seen to.
  static bool can_leave(const Session& session);
  bool contains(Bytes client_id) const { return departures_.contains(client_id); }
  // The session stays here.
  void cancel(Bytes client_id);
  void note_offered(const Session& session, const Run& run, const Offer& offer);

  void receive(const Caller& caller, const frame::Take& take, Bytes client_id);
  void receive(const Caller& caller, const frame::Flush& flush);
  void receive(const Caller& caller, const frame::Flushed& flushed);
  void note_gone(const Caller& caller);
  void tick();

 private:
  struct Share {
    std::string name;
    std::uint32_t subscription_id;
    mqtt::SubscriptionOptions options;
  };

  // The other nodes' limits on connections and adoptions bound them.
  struct Departure {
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
  using Entry = std::map<std::string, Departure, std::less<>>::iterator;

  Session* session_of(const Departure& departure) const;
  void begin(const Caller& caller, std::uint32_t token, Bytes client_id);
  std::string describe(Session& session);
  void begin_flush(Departure& departure, Session& session);
  void send_more(Entry entry);
  void send_backlog(Entry entry, Session& session, std::uint64_t end);
  void answer(Departure& departure, std::uint32_t holds, Bytes tail);
  void discard(Bytes client_id, bool has_moved);
  void fail(Entry entry);

  Agent& agent_;
  Shard& shard_;
  std::map<std::string, Departure, std::less<>> departures_;
  std::uint32_t last_flush_ = 0;
};

}  // namespace switchyard::node
