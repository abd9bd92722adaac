// The leader's end of the connections that other nodes relay to it. Each is an ordinary connection
// of this shard, whose bytes travel on a peer connection. One shard's thread only.
#pragma once

#include "dataplane/peers/peer_rpc.h"
#include "dataplane/protocols/mqtt/module.h"

namespace switchyard::cluster {

// What either end of a relay may have sent, and not yet been given credit for.
inline constexpr std::size_t kRelayWindow = 256 * kKiB;

// A client's topic aliases, for another node.
std::string encode_aliases(const Connection& connection);
void restore_aliases(Pool& pool, Connection& connection, Bytes aliases);

class RelayHost final : public RelayedSockets, public PeerObserver {
 public:
  RelayHost(Runtime& runtime, Connections& connections, Sender& sender, Ingress& ingress,
            PeerRpc& peers)
      : runtime_(runtime), connections_(connections), sender_(sender), ingress_(ingress),
        peers_(peers) {}

  NodeId node_of(const Connection& connection);
  // During its CONNECT: the other node is to try again.
  void turn_back(Connection& connection);
  // Whether it is known that the session's connection, if it has one, has not died with its node.
  // If not, that is being found out. A client that has connected to `node` is asking.
  bool may_take_over(const Session& session, NodeId node);

  // The steps of a move. The first asks the other node to send no more, and is true once it has.
  bool pause(Connection& connection);
  // `bytes` are a CONNECT, and the input that has not been taken.
  void move_out(Connection& connection, Bytes bytes);

  void send(Connection& connection, io::Send& send) override;
  void note_reading(Connection& connection) override;
  void close(Connection& connection) override;
  std::string peer_of(const Connection& connection) override {
    return hosted_of(connection).address;
  }
  std::string certified_name(const Connection& connection) override {
    return hosted_of(connection).certified_name;
  }

  void receive(const Caller& caller, const frame::RelayOpen& open, Bytes tail);
  void receive(const Caller& caller, const frame::RelayInput& input, Bytes bytes);
  void receive(const Caller& caller, const frame::RelayNote& note);
  void note_gone(const Caller& caller) override;
  void note_metadata(const ClusterMetadata& before) override;

  // Whether the partition with that number is on this shard, and admits clients.
  std::function<bool(std::uint64_t partition)> admits_clients;
  // Closes a session's connection once nothing on it is unacknowledged.
  std::function<void(Session&, CloseCause)> close_at_rest;

 private:
  struct Hosted {
    frame::RelayId id;
    Caller caller;
    std::int64_t lease;
    std::string address;
    std::string certified_name;
    std::size_t output_out = 0;  // Without credit.
    std::size_t input_in = 0;    // Not yet credited.
    Instant alive_until;
    bool is_pausing = false;
    bool is_paused = false;
    bool is_over = false;  // The other node has forgotten it.
  };

  Hosted& hosted_of(const Connection& connection) { return hosted_.at(id_of(connection).index); }
  Connection* find(const frame::RelayId& id);
  void order(const Hosted& hosted, std::uint32_t what, std::size_t amount = 0);
  void lose(Connection& connection, CloseCause cause);

  Runtime& runtime_;
  Connections& connections_;
  Sender& sender_;
  Ingress& ingress_;
  PeerRpc& peers_;
  // The other nodes' limits on connections bound them.
  std::unordered_map<std::uint32_t, Hosted> hosted_;  // By the connection's index.
  std::unordered_map<std::uint64_t, Connection*> by_ticket_;
};

}  // namespace switchyard::cluster
