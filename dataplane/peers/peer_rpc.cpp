#include "dataplane/peers/peer_rpc.h"

#include <fmt/core.h>

namespace switchyard::cluster {
namespace {

constexpr Duration kTickPeriod = std::chrono::milliseconds(100);
constexpr Duration kBeatPeriod = std::chrono::milliseconds(500);
constexpr Duration kLongestSilence = std::chrono::seconds(3);
constexpr Duration kBetweenDials = std::chrono::milliseconds(250);

}  // namespace

PeerRpc::PeerRpc(Runtime& runtime, Recovery& recovery, Connections& connections, Sender& sender)
    : node_state(*runtime.fabric.settings.node->state), runtime_(runtime), recovery_(recovery),
      connections_(connections), sender_(sender),
      metadata_(runtime.fabric.settings.node->metadata) {
  runtime_.set_timer(timer_, TimerKind::peers, 0, runtime_.now + kTickPeriod);
}

std::string PeerRpc::name_of(NodeId node) const {
  return metadata_->known.contains(node) ? quoted(metadata_->members[node].name)
                                         : std::to_string(node);
}

// Without its lease, that holds only while every live node says that it cannot reach etcd either.
bool PeerRpc::may_lead() const {
  if (runtime_.clock.now() < node_state.lease_until.load(std::memory_order_relaxed)) return true;
  for (const NodeId node : others()) {
    if (!connected_.contains(node) || outbound_[node].reaches_etcd) return false;
  }
  return !node_state.reaches_etcd.load(std::memory_order_relaxed);
}

bool PeerRpc::is_cut_off() const {
  if (may_lead()) return false;
  bool is_alone = connected_.empty();
  for (const NodeId node : connected_) is_alone |= outbound_[node].reaches_etcd;
  return is_alone;
}

void PeerRpc::install(std::shared_ptr<const ClusterMetadata> metadata) {
  const std::shared_ptr<const ClusterMetadata> before =
      std::exchange(metadata_, std::move(metadata));
  dial(metadata_->live - metadata_->live_since(*before));
  for (PeerObserver* const each : observers_) each->note_metadata(*before);
}

NodeSet PeerRpc::awaited(Duration patience) const {
  NodeSet nodes = connected_;
  for (const NodeId node : others() - connected_) {
    if (runtime_.now - outbound_[node].down_since < patience) nodes.add(node);
  }
  return nodes;
}

ShardIndex PeerRpc::home_of(Bytes request) {
  const Slot& slot = handler_of(frame::type_of(request)).slot;
  const std::uint32_t number = slot ? slot(request) : kAnySlot;
  return number != kAnySlot ? runtime_.fabric.owner_of_hash(number) : runtime_.index;
}

Caller PeerRpc::caller_of(const InboundPeer& inbound) const {
  return {Slab<InboundPeer>::id_of(inbound), runtime_.index, inbound.far_end.node};
}

void PeerRpc::admit(io::Handle handle, const PeerIdentity& identity) {
  const NodeId node = identity.node;
  if (identity.was_dialled_here) {
    if (connected_.contains(node)) close(to(node), "it has been dialled again");
    PeerConnection& peer = outbound_[node].connection.emplace(
        sender_, connections_.open_peer(handle), identity, runtime_.now);
    by_connection_[id_of(peer.connection())] = &peer;
    outbound_[node].reaches_etcd = true;
    connected_.add(node);
    if (runtime_.index == 0) runtime_.notices.insist("connected to node " + name_of(node));
    for (PeerObserver* const each : observers_) each->note_connected(node);
    return;
  }
  if (const auto old = by_source_.find(source_of(identity)); old != by_source_.end())
    close(*old->second, "it has dialled again");
  InboundPeer& inbound =
      inbound_.emplace(sender_, connections_.open_peer(handle), identity, runtime_.now);
  by_connection_[id_of(inbound.connection())] = by_source_[source_of(identity)] = &inbound;
  for (PeerObserver* const each : observers_) each->note_accepted(caller_of(inbound));
}

void PeerRpc::note_failed_dial(NodeId node) {
  outbound_[node].next_dial = runtime_.now + kBetweenDials;
}

void PeerRpc::receive(Connection& connection, Bytes bytes) {
  PeerConnection& peer = *by_connection_.at(id_of(connection));
  peer.last_heard = runtime_.now;
  peer.receive(
      bytes,
      [&](Bytes each) {
        peer.far_end.was_dialled_here ? take_answer(peer.far_end.node, each)
                                      : take_request(static_cast<InboundPeer&>(peer), each);
      },
      std::ref(route_forwarded));
  if (peer.fault != nullptr) close(peer, peer.fault);
}

void PeerRpc::receive_end(Connection& connection) {
  close(*by_connection_.at(id_of(connection)), "the other end has closed it");
}

void PeerRpc::take_request(InboundPeer& inbound, Bytes request) {
  if (frame::type_of(request) == frame::Type::forward)
    return take_forwarded(inbound.far_end, request);
  route_forwarded();
  if (frame::type_of(request) == frame::Type::heartbeat) return;
  const Caller caller = caller_of(inbound);
  if (const ShardIndex home = home_of(request); home != runtime_.index)
    return runtime_.outbox.send(home, PeerRecord{PeerRecord::Is::request, caller}, request);
  inbound.fault = handler_of(frame::type_of(request)).take(caller, request);
}

void PeerRpc::take_answer(NodeId node, Bytes answer) {
  if (frame::type_of(answer) == frame::Type::heartbeat) {
    outbound_[node].reaches_etcd = frame::body_of<frame::Heartbeat>(answer).reaches_etcd != 0;
  } else if (const char* const fault =
                 handler_of(frame::type_of(answer)).take({.node = node}, answer)) {
    to(node).fault = fault;
  }
}

void PeerRpc::receive(const PeerRecord& passed, Bytes whole) {
  if (passed.is == PeerRecord::Is::gone) {
    for (PeerObserver* const each : observers_) each->note_gone(passed.caller);
  } else if (passed.is == PeerRecord::Is::request || !passed.caller.connection) {
    handler_of(frame::type_of(whole)).take(passed.caller, whole);
  } else if (InboundPeer* const inbound = inbound_.find(passed.caller.connection)) {
    inbound->send_frames(whole);
  }
}

void PeerRpc::close(PeerConnection& peer, const char* cause) {
  const PeerIdentity far_end = peer.far_end;
  runtime_.stats[Stat::peer_connections_lost].add();
  if (peer.fault != nullptr || (runtime_.index == 0 && far_end.was_dialled_here))
    runtime_.notices.post([&] {
      return fmt::format("lost a connection with node {}: {}", name_of(far_end.node), cause);
    });
  by_connection_.erase(id_of(peer.connection()));
  connections_.close_peer(peer.connection());
  if (far_end.was_dialled_here) {
    OutboundPeer& outbound = outbound_[far_end.node];
    outbound.connection.reset();
    outbound.down_since = outbound.next_dial = runtime_.now;
    connected_.remove(far_end.node);
    for (PeerObserver* const each : observers_) each->note_disconnected(far_end.node);
    return;
  }
  auto& inbound = static_cast<InboundPeer&>(peer);
  for (ShardIndex shard = 0; shard < runtime_.fabric.shards(); ++shard)
    runtime_.outbox.send(shard, PeerRecord{PeerRecord::Is::gone, caller_of(inbound)});
  by_source_.erase(source_of(far_end));
  inbound_.erase(inbound);
}

void PeerRpc::advance() {
  if (started_at_ || !recovery_.has_restored()) return;
  started_at_ = runtime_.now;
  dial(others());
}

// The wait for those that are `newly_live` starts now.
void PeerRpc::dial(NodeSet newly_live) {
  for (const NodeId node : newly_live) outbound_[node].down_since = runtime_.now;
  if (!recovery_.has_restored() || runtime_.phase >= Runtime::Phase::closing) return;
  for (const NodeId node : others() - connected_) {
    if (runtime_.now < outbound_[node].next_dial) continue;
    outbound_[node].next_dial = Instant::max();
    node_state.post(DialRequest{node, runtime_.index});
  }
}

void PeerRpc::tick() {
  runtime_.set_timer(timer_, TimerKind::peers, 0, runtime_.now + kTickPeriod);
  if (!started_at_) return;
  const bool beats = runtime_.now >= next_beat_;
  if (beats) next_beat_ = runtime_.now + kBeatPeriod;
  for (auto next = by_connection_.begin(); next != by_connection_.end();) {
    PeerConnection& peer = *next++->second;
    if (peer.connection().send_failed) {
      close(peer, "a send has failed");
    } else if (runtime_.now - peer.last_heard > kLongestSilence) {
      close(peer, "it has been silent for 3 seconds");
    } else if (peer.far_end.was_dialled_here && !metadata().known.contains(peer.far_end.node)) {
      close(peer, "the node has been removed");
    } else if (beats) {
      peer.send(frame::Heartbeat{node_state.reaches_etcd.load(std::memory_order_relaxed)});
    }
  }
  dial();
  for (PeerObserver* const each : observers_) each->tick();
}

}  // namespace switchyard::cluster
