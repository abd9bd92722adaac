// The new node's part in the move of a persistent session. One shard's thread only.
//
// It copies the session, subscribes, and copies what the old node has got meanwhile. Until then the
// copy would end with a restart, and its own messages are set aside, since the old node has them.
#pragma once

#include "dataplane/node/switchboard.h"
#include "dataplane/node/watermarks.h"

namespace switchyard::node {

class Adoptions {
 public:
  Adoptions(Agent& agent, Shard& shard) : agent_(agent), shard_(shard) {}

  bool contains(Bytes client_id) const { return moves_.contains(client_id); }
  bool remembers(const Session& session) const {
    return arrived_.contains(Sessions::id_of(session));
  }
  // Ends this node's session for the id, unless it is newer than one that was left at that time.
  bool makes_way(Bytes client_id, std::int64_t left_at);
  void begin(NodeId from, Bytes client_id);
  // As `Peers::diverts`.
  bool diverts(Session& session, RunForms& forms, const Offer& offer);

  void receive(const Caller& caller, const frame::Adopt& adopt, Bytes client_id);
  void receive(NodeId node, const frame::Taken& taken, Bytes tail);
  void note_disconnected(NodeId node);
  void tick();
  std::size_t advance();

 private:
  static constexpr std::size_t kMostUnasked = 64;

  struct Move {
    enum class Stage : std::uint8_t { beginning, copying, subscribing, sealing, committing };

    NodeId from = 0;
    std::uint32_t token = 0;
    Instant deadline;
    Stage stage = Stage::beginning;
    bool owes_request = false;
    SessionId session;
    durable::StoredSession stored;
    Outbox::Ticket route_ticket = 0;
    std::uint64_t node_ticket = 0;
    log::Ticket commit = 0;
    std::vector<std::pair<std::uint64_t, Delivery>> aside;  // With their serials.
    std::size_t aside_bytes = 0;
  };
  using Entry = std::map<std::string, Move, std::less<>>::iterator;

  // A copy of what the old node has had may still be on its way here.
  struct Arrived {
    Watermarks marks;
    Instant until;
  };

  Session* session_of(const Move& move) const;
  void request(Entry entry, std::uint32_t step);
  bool take_head(Entry entry, Bytes records);
  void load_queue(Session& session, const durable::StoredSession& stored);
  bool take_messages(Session& session, Bytes items);
  void subscribe(Move& move, Session& session);
  void complete(Move& move, Session& session, Watermarks marks);
  bool is_subscribed(const Move& move, const Session& session) const;
  bool go_on(Entry entry);
  void end(Entry entry, bool has_come);

  Agent& agent_;
  Shard& shard_;
  std::map<std::string, Move, std::less<>> moves_;
  std::map<SessionId, Arrived> arrived_;
  std::uint32_t last_token_ = 0;
};

}  // namespace switchyard::node
