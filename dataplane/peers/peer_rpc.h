// A shard's peer connections, and its copy of the cluster metadata. It dials each other node once,
// and accepts connections from some of their shards. It brings each request to the shard that it
// concerns, and the response back. It calls other modules only through what they register. One
// shard's thread only.
#pragma once

#include <unordered_map>

#include "dataplane/peers/peer_connection.h"
#include "dataplane/persistence/recovery.h"
#include "dataplane/streaming/records.h"

// Another node's shard, on the peer connection that it has dialled.
struct switchyard::InboundPeer : cluster::PeerConnection {
  using PeerConnection::PeerConnection;
};

namespace switchyard::cluster {

// Names a shard of another node, as routes do.
inline std::uint32_t source_of(const PeerIdentity& peer) {
  return RouteAddress::of_node(RouteKind::node, peer.node, peer.shard).number();
}

// Goes on a lane, followed by a frame. With `gone` there is none: the caller's connection ended.
struct PeerRecord {
  static constexpr record::Kind kKind = record::Kind::peers;
  enum class Is : std::uint8_t { request, answer, gone };
  Is is;
  Caller caller;
};

class PeerObserver {
 public:
  // Ten times a second, once the shard has restored what was stored.
  virtual void tick() {}
  virtual void note_metadata(const ClusterMetadata& /*before*/) {}
  // For the connections that this shard dials.
  virtual void note_connected(NodeId /*node*/) {}
  virtual void note_disconnected(NodeId /*node*/) {}
  // For those that other nodes dial. Every shard hears that one has gone.
  virtual void note_accepted(const Caller& /*caller*/) {}
  virtual void note_gone(const Caller& /*caller*/) {}

 protected:
  ~PeerObserver() = default;
};

class PeerRpc final : public Protocol {
 public:
  // A number for a request. Modulo the number of shards, it is the shard that handles it.
  using Slot = std::function<std::uint32_t(Bytes request)>;
  static constexpr std::uint32_t kAnySlot = UINT32_MAX;

  // How long a live node is waited for once its peer connection is down. That outlasts a lease.
  static constexpr Duration kPatience = std::chrono::seconds(6);

  PeerRpc(Runtime& runtime, Recovery& recovery, Connections& connections, Sender& sender);

  // Observers are called in the order in which they were added.
  void add_observers(std::initializer_list<PeerObserver*> more) {
    observers_.insert(observers_.end(), more);
  }
  // Gives these frames to `receiver.receive`: the caller of a request or the node of an answer, the
  // struct, and the tail if it takes one. It may return a fault, which closes the connection.
  // Without a `slot`, a request is handled by the shard that reads it.
  template <typename... Bodies, typename Receiver>
  void set_receiver(Receiver& receiver, const Slot& slot = {}) {
    ((handler_of(Bodies::kType) = {std::bind_front(pass<Bodies, Receiver>, &receiver), slot}), ...);
  }

  const ClusterMetadata& metadata() const { return *metadata_; }
  void install(std::shared_ptr<const ClusterMetadata> metadata);
  // The live nodes, but for this one.
  NodeSet others() const { return metadata_->live - NodeSet::of(self); }
  bool is_draining() const { return metadata_->draining.contains(self); }
  // Whether no other node can have been made leader of what this one leads.
  bool may_lead() const;
  // Whether it may not, for a fault that the other nodes do not seem to share.
  bool is_cut_off() const;
  std::int64_t lease() const { return metadata_->leases[self]; }

  NodeSet connected() const { return connected_; }
  // Those, and the live nodes whose connection has been down for less than `patience`.
  NodeSet awaited(Duration patience = kPatience) const;
  bool reaches(NodeId node) const { return connected_.contains(node) || node == self; }
  bool hosts(std::uint32_t source) const { return by_source_.contains(source); }
  // The caller's connection must be open, and on this shard.
  const PeerIdentity& identity_of(const Caller& caller) {
    return inbound_.find(caller.connection)->far_end;
  }
  // The node must be connected.
  PeerConnection& to(NodeId node) { return *outbound_[node].connection; }

  // False if there is no peer connection. A request to this node goes by a lane.
  template <typename Body, typename... Tails>
  bool call(NodeId node, const Body& body, Tails... tails) {
    if (!reaches(node)) return false;
    if (connected_.contains(node)) {
      to(node).send(body, tails...);
    } else {
      const frame::Head head(body, (Bytes(tails).size() + ... + 0));
      runtime_.outbox.send(home_of(head.bytes()),
                           PeerRecord{PeerRecord::Is::request, {{}, runtime_.index, node}},
                           head.bytes(), Bytes(tails)...);
    }
    return true;
  }
  // It is lost if the caller's peer connection has ended.
  template <typename Body, typename... Tails>
  void answer(const Caller& caller, const Body& body, Tails... tails) {
    if (!caller.connection || caller.shard != runtime_.index) {
      const frame::Head head(body, (Bytes(tails).size() + ... + 0));
      runtime_.outbox.send(caller.shard, PeerRecord{PeerRecord::Is::answer, caller}, head.bytes(),
                           Bytes(tails)...);
    } else if (InboundPeer* const inbound = inbound_.find(caller.connection)) {
      inbound->send(body, tails...);
    }
  }
  void receive(const PeerRecord& passed, Bytes whole);

  void admit(io::Handle handle, const PeerIdentity& identity);
  void note_failed_dial(NodeId node);
  void receive(Connection& connection, Bytes bytes) override;
  void receive_end(Connection& connection) override;
  void tick();
  // Begins to dial once the shard has restored what was stored.
  void advance();
  std::optional<Instant> started_at() const { return started_at_; }

  NodeState& node_state;
  const NodeId self = node_state.self;
  // Forwarded messages are routed in batches. The first gets each of their frames. The second is
  // called before those frames move, and before any other request takes effect.
  std::function<void(const PeerIdentity&, Bytes frame)> take_forwarded;
  std::function<void()> route_forwarded;

 private:
  struct Handler {
    std::function<const char*(const Caller&, Bytes frame)> take;
    Slot slot;
  };

  struct OutboundPeer {
    std::optional<PeerConnection> connection;
    Instant down_since;
    Instant next_dial;
    bool reaches_etcd = true;
  };

  template <typename Body, typename Receiver>
  static const char* pass(Receiver* receiver, const Caller& caller, Bytes whole) {
    const auto from = std::get<(Body::kType >= frame::Type::synced)>(std::tie(caller, caller.node));
    const auto body = frame::body_of<Body>(whole);
    if constexpr (!requires { receiver->receive(from, body, whole); }) {
      receiver->receive(from, body);
    } else if constexpr (std::is_void_v<decltype(receiver->receive(from, body, whole))>) {
      receiver->receive(from, body, frame::tail_of<Body>(whole));
    } else {
      return receiver->receive(from, body, frame::tail_of<Body>(whole));
    }
    return nullptr;
  }

  Handler& handler_of(frame::Type type) { return handlers_[static_cast<std::size_t>(type)]; }
  std::string name_of(NodeId node) const;
  ShardIndex home_of(Bytes request);
  Caller caller_of(const InboundPeer& inbound) const;
  void take_request(InboundPeer& inbound, Bytes request);
  void take_answer(NodeId node, Bytes answer);
  void close(PeerConnection& peer, const char* cause);
  void dial(NodeSet newly_live = {});

  Runtime& runtime_;
  Recovery& recovery_;
  Connections& connections_;
  Sender& sender_;
  std::shared_ptr<const ClusterMetadata> metadata_;
  std::array<Handler, static_cast<std::size_t>(frame::Type::gauges) + 1> handlers_;
  std::vector<PeerObserver*> observers_;
  std::array<OutboundPeer, kLastNode + 1> outbound_;
  NodeSet connected_;
  Slab<InboundPeer> inbound_;
  std::unordered_map<std::uint32_t, InboundPeer*> by_source_;
  std::map<ConnectionId, PeerConnection*> by_connection_;
  Timer timer_;
  std::optional<Instant> started_at_;
  Instant next_beat_;
};

}  // namespace switchyard::cluster
