// Makes a client id unique in the cluster. A CONNECT waits while every other node gives up the id,
// and says whether it has a session for it. One shard's thread only.
#pragma once

#include "dataplane/ownership/session_imports.h"
#include "dataplane/protocols/mqtt/module.h"

namespace switchyard::cluster {

class Takeovers final : public SessionOwnership, public PeerObserver {
 public:
  Takeovers(Commits& commits, Connections& connections, SessionLog& session_log, Sessions& sessions,
            Ingress& ingress, Admission& admission, PeerRpc& peers, SessionExports& exports,
            SessionImports& imports)
      : commits_(commits), connections_(connections), session_log_(session_log),
        sessions_(sessions), ingress_(ingress), admission_(admission), peers_(peers),
        exports_(exports), imports_(imports) {}

  bool is_draining() const override { return peers_.is_draining(); }
  bool claim(Connection& connection, const mqtt::Connect& connect, const access::AclContext& acl,
             Bytes received) override;
  bool diverts(Session& session, RunForms& forms, const Offer& offer) override;
  bool contains(Bytes client_id) const { return pending_.contains(client_id); }
  // The session that was being fetched has come, or will not.
  void note_move_over(Bytes client_id, bool has_come);

  void receive(const Caller& caller, const frame::Takeover& takeover, Bytes tail);
  void receive(NodeId node, const frame::TakeoverResult& result);
  void note_connected(NodeId node) override;
  // Goes on with the takeovers that were put off, or that wait for a node in vain.
  void tick() override;

 private:
  // The limit on connections bounds them.
  struct PendingTakeover {
    enum class Stage : std::uint8_t { resting, asking, moving };

    ConnectionId connection;
    std::shared_ptr<const access::User> user;
    bool clean_start = false;
    Stage stage = Stage::resting;
    std::uint32_t token = 0;
    NodeSet waiting;
    NodeSet holders;
    NodeId newest = kNoNode;
    std::int64_t newest_left_at = INT64_MIN;
    bool is_busy = false;
    bool is_bound = false;
  };
  using Entry = std::map<std::string, PendingTakeover, std::less<>>::iterator;

  Connection* connection_of(const PendingTakeover& takeover) const;
  void ask(Entry entry);
  void send(NodeId node, Entry entry);
  void review(Entry entry);
  void fetch_session(Entry entry);
  void admit(Entry entry);
  void refuse(const PendingTakeover& takeover, const char* detail);
  void erase(Entry entry);
  void give_up_id(const Caller& caller, const frame::Takeover& takeover, Bytes client_id,
                  std::optional<Bytes> username);

  Commits& commits_;
  Connections& connections_;
  SessionLog& session_log_;
  Sessions& sessions_;
  Ingress& ingress_;
  Admission& admission_;
  PeerRpc& peers_;
  SessionExports& exports_;
  SessionImports& imports_;
  std::map<std::string, PendingTakeover, std::less<>> pending_;
  std::unordered_map<std::uint32_t, Entry> by_token_;
  std::uint32_t last_token_ = 0;
};

}  // namespace switchyard::cluster
