// The new node's part in the move of a persistent session. One shard's thread only.
//
// It copies the session, subscribes, and copies what the old node has got meanwhile. Until then the
// copy would end with a restart, and its own messages are set aside, since the old node has them.
#pragma once

#include "dataplane/forwarding/interest_announcer.h"
#include "dataplane/ownership/session_exports.h"

namespace switchyard::cluster {

class Takeovers;

class SessionImports final : public PeerObserver {
 public:
  SessionImports(Runtime& runtime, Commits& commits, StateLog& state_log, Recovery& recovery,
                 RouteTable& routes, SessionLog& session_log, Backlogs& backlogs,
                 Sessions& sessions, Cutoffs& cutoffs, Outbound& outbound,
                 SessionRecovery& session_recovery, PeerRpc& peers, InterestAnnouncer& announcer,
                 Takeovers& takeovers, SessionExports& exports)
      : runtime_(runtime), commits_(commits), state_log_(state_log), recovery_(recovery),
        routes_(routes), session_log_(session_log), backlogs_(backlogs), sessions_(sessions),
        cutoffs_(cutoffs), outbound_(outbound), session_recovery_(session_recovery), peers_(peers),
        announcer_(announcer), takeovers_(takeovers), exports_(exports) {}

  bool contains(Bytes client_id) const { return moves_.contains(client_id); }
  bool remembers(const Session& session) const {
    return arrived_.contains(Sessions::id_of(session));
  }
  // Ends this node's session for the id, unless it is newer than one that was left at that time.
  bool makes_way(Bytes client_id, std::int64_t left_at);
  void begin(NodeId from, Bytes client_id);
  // As `SessionOwnership::diverts`.
  bool diverts(Session& session, RunForms& forms, const Offer& offer);

  void receive(const Caller& caller, const frame::MoveOffer& offer, Bytes client_id);
  void receive(NodeId node, const frame::MoveData& data, Bytes tail);
  void note_disconnected(NodeId node) override;
  void tick() override;
  std::size_t advance();

 private:
  static constexpr std::size_t kMostUnasked = 64;

  struct Import {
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
  using Entry = std::map<std::string, Import, std::less<>>::iterator;

  // A copy of what the old node has had may still be on its way here.
  struct Arrived {
    Watermarks marks;
    Instant until;
  };

  void request(Entry entry, std::uint32_t step);
  bool take_head(Entry entry, Bytes records);
  void load_queue(Session& session, const durable::StoredSession& stored);
  bool take_messages(Session& session, Bytes items);
  void subscribe(Import& move, Session& session);
  void complete(Import& move, Session& session, Watermarks marks);
  bool is_subscribed(const Import& move, const Session& session) const;
  bool go_on(Entry entry);
  void end(Entry entry, bool has_come);

  Runtime& runtime_;
  Commits& commits_;
  StateLog& state_log_;
  Recovery& recovery_;
  RouteTable& routes_;
  SessionLog& session_log_;
  Backlogs& backlogs_;
  Sessions& sessions_;
  Cutoffs& cutoffs_;
  Outbound& outbound_;
  SessionRecovery& session_recovery_;
  PeerRpc& peers_;
  InterestAnnouncer& announcer_;
  Takeovers& takeovers_;
  SessionExports& exports_;
  std::map<std::string, Import, std::less<>> moves_;
  std::map<SessionId, Arrived> arrived_;
  std::uint32_t last_token_ = 0;
};

}  // namespace switchyard::cluster
