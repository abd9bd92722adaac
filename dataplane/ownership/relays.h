// The connections of this node's clients whose persistent sessions another node leads, or none does
// yet. It finds each its leader, and then passes its bytes both ways unread. One shard's thread
// only.
#pragma once

#include "dataplane/ownership/relay_host.h"

namespace switchyard::cluster {

class Relays final : public Protocol, public PeerObserver {
 public:
  Relays(Runtime& runtime, Connections& connections, Sender& sender, Ingress& ingress,
         PeerRpc& peers, RelayHost& host)
      : runtime_(runtime), connections_(connections), sender_(sender), ingress_(ingress),
        peers_(peers), host_(host), last_ticket_(std::uint64_t{runtime.number_in_cluster()} << 48 |
                                                 peers.node_state.incarnation << 17 >> 17) {}

  // Takes a connection without a session. `bytes` start with its CONNECT, and `proof` is the hash
  // that its password has fitted. It goes back to MQTT if this shard comes to lead the partition.
  void begin(Connection& connection, std::uint8_t partition, Bytes bytes, Bytes proof);
  // Has the leader close it, once nothing on it is unacknowledged.
  void leave(Connection& connection, CloseCause cause);
  void leave_all(CloseCause cause);
  bool is_idle() const { return relays_.empty(); }

  void receive(Connection& connection, Bytes bytes) override;
  void receive_end(Connection& connection) override;
  void note_sent(Connection& connection) override;
  void note_closing(Connection& connection, bool was_open, CloseCause cause,
                    const char* detail) override;
  void note_closed(Connection& connection) override;

  void receive(NodeId node, const frame::RelayOutput& output, Bytes bytes);
  void receive(NodeId node, const frame::RelayOrder& order, Bytes tail);
  void note_disconnected(NodeId /*node*/) override { review(); }
  void note_metadata(const ClusterMetadata& /*before*/) override { review(); }
  void tick() override;
  void retry();

 private:
  enum class Stage : std::uint8_t { waiting, opening, open, paused };

  struct Relay {
    Connection& connection;  // Until a leader accepts it, `held` has all that the client has sent.
    frame::RelayId id;
    std::string proof;
    Stage stage = Stage::waiting;
    NodeId leader = kNoNode;
    Instant next_try;
    std::size_t opened_with = 0;  // How much of `held` went with the `RelayOpen`.
    std::size_t input_out = 0;    // Without credit.
    std::size_t output_in = 0;    // Not yet credited.
    bool has_output = false;
    bool is_between_packets = true;
    std::optional<CloseCause> leaves_for;
  };

  Relay* find(NodeId node, const frame::RelayId& id);
  Relay& relay_of(const Connection& connection) { return relays_.at(id_of(connection).index); }
  NodeId leader_of(const Relay& relay) const;
  void note(const Relay& relay, std::uint32_t what, std::size_t amount = 0);
  void await_leader(Connection& connection);
  void wait(Relay& relay);
  bool closes_abandoned(Connection& connection);

  void open(Relay& relay);
  void give_back(Relay& relay);
  void accept(Relay& relay);
  void take_moved(Relay& relay, Bytes aliases, Bytes bytes);
  void pass(Relay& relay, Bytes bytes);
  void update_reading(Relay& relay);
  void review();

  Runtime& runtime_;
  Connections& connections_;
  Sender& sender_;
  Ingress& ingress_;
  PeerRpc& peers_;
  RelayHost& host_;
  std::uint64_t last_ticket_;
  std::unordered_map<std::uint32_t, Relay> relays_;  // By the connection's index.
  std::unordered_map<std::uint64_t, Relay*> by_ticket_;
  std::vector<ConnectionId> waiting_;
  std::vector<ConnectionId> backed_up_;  // They are not read while their peer connection is full.
  std::array<NodeId, kSessionPartitions> leaders_{};  // That could be reached at the last review.
  Timer timer_;
};

}  // namespace switchyard::cluster
