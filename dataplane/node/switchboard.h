// A shard's trunks. It dials each other node once, and is host to some of their shards. It brings
// each request to the shard that it concerns, and the answer back. One shard's thread only.
#pragma once

#include <unordered_map>

#include "dataplane/node/records.h"
#include "dataplane/node/trunk.h"

// Another node's shard, on the trunk that it has dialled.
struct switchyard::Guest : node::Trunk {
  using Trunk::Trunk;
};

namespace switchyard::node {

class Agent;

// Names a shard of another node, as routes do.
inline std::uint32_t source_of(const Greeting& guest) {
  return RouteAddress::of_node(RouteKind::node, guest.node, guest.shard).number();
}

class Switchboard {
 public:
  // How long a live node is waited for once its trunk is down. That outlasts a lease.
  static constexpr Duration kPatience = std::chrono::seconds(6);

  Switchboard(Agent& agent, Shard& shard) : agent_(agent), shard_(shard) {}

  NodeSet connected() const { return connected_; }
  // With the live ones whose trunk has been down for less than that.
  NodeSet awaited(Duration patience = kPatience) const;
  bool reaches(NodeId node) const;
  bool may_reach_etcd(NodeId node) const {
    return !connected_.contains(node) || peers_[node].reaches_etcd;
  }
  bool hosts(std::uint32_t source) const { return by_source_.contains(source); }
  std::size_t size() const { return connected_.size() + guests_.size(); }
  // The node must be connected.
  Trunk& to(NodeId node) { return *peers_[node].trunk; }

  // False if there is no trunk. A request to this node goes by a lane.
  template <typename Body, typename... Tails>
  bool call(NodeId node, const Body& body, Tails... tails) {
    if (!reaches(node)) return false;
    if (connected_.contains(node)) {
      to(node).send(body, tails...);
    } else {
      const frame::Head head(body, (Bytes(tails).size() + ... + 0));
      shard_.runtime.outbox.send(home_of(head.bytes()),
                                 Passed{Purpose::request, {{}, shard_.runtime.index, node}},
                                 head.bytes(), Bytes(tails)...);
    }
    return true;
  }
  // It is lost if the caller's trunk has ended.
  template <typename Body, typename... Tails>
  void answer(const Caller& caller, const Body& body, Tails... tails) {
    if (!caller.guest || caller.shard != shard_.runtime.index) {
      const frame::Head head(body, (Bytes(tails).size() + ... + 0));
      shard_.runtime.outbox.send(caller.shard, Passed{Purpose::answer, caller}, head.bytes(),
                                 Bytes(tails)...);
    } else if (Guest* const guest = guests_.find(caller.guest)) {
      guest->send(body, tails...);
    }
  }
  void receive(const Passed& passed, Bytes frame);

  void admit(io::Handle handle, const Greeting& greeting);
  void note_failed_dial(NodeId node);
  void receive(Connection& connection, Bytes bytes);
  void receive_end(Connection& connection);
  // `newly_live` have been given no time yet.
  void note_chart(NodeSet newly_live);
  void tick();

 private:
  struct Peer {
    std::optional<Trunk> trunk;
    Instant down_since;
    Instant next_dial;
    bool reaches_etcd = true;
  };

  ShardIndex home_of(Bytes request) const;
  Caller caller_of(const Guest& guest) const;
  void take_request(Guest& guest, Bytes request);
  void take_answer(NodeId node, Bytes answer);
  void close(Trunk& trunk, const char* cause);
  void dial();

  Agent& agent_;
  Shard& shard_;
  std::array<Peer, cluster::kLastNode + 1> peers_;
  NodeSet connected_;
  Slab<Guest> guests_;
  std::unordered_map<std::uint32_t, Guest*> by_source_;
  std::map<ConnectionId, Trunk*> trunks_;
  Instant next_beat_;
};

}  // namespace switchyard::node
