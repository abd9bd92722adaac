// Makes a client id unique in the cluster. A CONNECT waits while every other node gives up the id,
// and says whether it has a session for it. One shard's thread only.
#pragma once

#include "dataplane/node/switchboard.h"

namespace switchyard::node {

class Claims {
 public:
  Claims(Agent& agent, Shard& shard) : agent_(agent), shard_(shard) {}

  // As `Peers::claim`.
  bool claim(Connection& connection, const mqtt::Connect& connect, const access::AclContext& acl,
             Bytes received);
  bool contains(Bytes client_id) const { return claims_.contains(client_id); }
  // The session that was being fetched has come, or will not.
  void note_move_over(Bytes client_id, bool has_come);

  void receive(const Caller& caller, const frame::Claim& claim, Bytes tail);
  void receive(NodeId node, const frame::Claimed& claimed);
  void note_connected(NodeId node);
  // Goes on with those that have rested, or that wait for a node in vain.
  void tick();

 private:
  // The limit on connections bounds them.
  struct Claim {
    enum class Stage : std::uint8_t { resting, asking, moving };

    ConnectionId connection;
    std::shared_ptr<const access::User> user;
    bool clean_start = false;
    Stage stage = Stage::resting;
    std::uint32_t token = 0;
    NodeSet waiting;
    NodeSet holders;
    NodeId newest = cluster::kNoNode;
    std::int64_t newest_left_at = INT64_MIN;
    bool is_busy = false;
    bool is_bound = false;
  };
  using Entry = std::map<std::string, Claim, std::less<>>::iterator;

  Connection* connection_of(const Claim& claim) const;
  void ask(Entry entry);
  void send(NodeId node, Entry entry);
  void review(Entry entry);
  void fetch_session(Entry entry);
  void admit(Entry entry);
  void refuse(const Claim& claim, const char* detail);
  void erase(Entry entry);
  void give_up_id(const Caller& caller, const frame::Claim& claim, Bytes client_id,
                  std::optional<Bytes> username);

  Agent& agent_;
  Shard& shard_;
  std::map<std::string, Claim, std::less<>> claims_;
  std::unordered_map<std::uint32_t, Entry> by_token_;
  std::uint32_t last_token_ = 0;
};

}  // namespace switchyard::node
