#include "dataplane/node/switchboard.h"

#include <fmt/core.h>

#include "dataplane/node/agent.h"

namespace switchyard::node {
namespace {

constexpr Duration kBeatPeriod = std::chrono::milliseconds(500);
constexpr Duration kLongestSilence = std::chrono::seconds(3);
constexpr Duration kBetweenDials = std::chrono::milliseconds(250);

}  // namespace

bool Switchboard::reaches(NodeId node) const {
  return connected_.contains(node) || node == agent_.self;
}

NodeSet Switchboard::awaited(Duration patience) const {
  NodeSet nodes = connected_;
  for (const NodeId node : agent_.others() - connected_) {
    if (shard_.now - peers_[node].down_since < patience) nodes.add(node);
  }
  return nodes;
}

ShardIndex Switchboard::home_of(Bytes request) const {
  using namespace frame;
  const auto slot = [&](std::uint32_t number) {
    return static_cast<ShardIndex>(number % shard_.fabric.shards());
  };
  switch (type_of(request)) {
    case Type::claim:
      return shard_.fabric.owner_of(
          tail_of<Claim>(request).substr(0, body_of<Claim>(request).id_size));
    case Type::take: return shard_.fabric.owner_of(tail_of<Take>(request));
    case Type::adopt: return shard_.fabric.owner_of(tail_of<Adopt>(request));
    case Type::flushed: return slot(body_of<Flushed>(request).shard);
    // Each of these starts with its unit.
    case Type::append:
    case Type::lead:
    case Type::copy:
    case Type::place:
    case Type::fetch: return slot(body_of<Unit>(request).slot());
    // And these with their subscription.
    case Type::join:
    case Type::leave:
    case Type::settle: return slot(body_of<std::uint32_t>(request));
    default: return shard_.index;
  }
}

Caller Switchboard::caller_of(const Guest& guest) const {
  return {Slab<Guest>::id_of(guest), shard_.index, guest.far_end.node};
}

void Switchboard::admit(io::Handle handle, const Greeting& greeting) {
  const NodeId node = greeting.node;
  if (greeting.was_dialled_here) {
    if (connected_.contains(node)) close(to(node), "it has been dialled again");
    Peer& peer = peers_[node];
    Trunk& trunk = peer.trunk.emplace(shard_, handle, greeting);
    trunks_[id_of(trunk.connection())] = &trunk;
    peer.reaches_etcd = true;
    connected_.add(node);
    if (shard_.index == 0) shard_.notices.insist("connected to node " + agent_.name_of(node));
    return agent_.note_connected(node);
  }
  if (const auto old = by_source_.find(source_of(greeting)); old != by_source_.end())
    close(*old->second, "it has dialled again");
  Guest& guest = guests_.emplace(shard_, handle, greeting);
  trunks_[id_of(guest.connection())] = by_source_[source_of(greeting)] = &guest;
  agent_.arrivals.welcome(greeting, caller_of(guest));
}

void Switchboard::note_failed_dial(NodeId node) {
  peers_[node].next_dial = shard_.now + kBetweenDials;
}

void Switchboard::receive(Connection& connection, Bytes bytes) {
  Trunk& trunk = *trunks_.at(id_of(connection));
  shard_.publisher.flush();
  trunk.receive(
      bytes,
      [&](Bytes each) {
        trunk.far_end.was_dialled_here ? take_answer(trunk.far_end.node, each)
                                       : take_request(static_cast<Guest&>(trunk), each);
      },
      [&] { shard_.publisher.flush_foreign(); });
  if (trunk.fault != nullptr) close(trunk, trunk.fault);
}

void Switchboard::receive_end(Connection& connection) {
  close(*trunks_.at(id_of(connection)), "the other end has closed it");
}

void Switchboard::take_request(Guest& guest, Bytes request) {
  if (frame::type_of(request) == frame::Type::cross)
    return agent_.arrivals.receive(guest.far_end, request);
  shard_.publisher.flush_foreign();
  const Caller caller = caller_of(guest);
  if (const ShardIndex home = home_of(request); home != shard_.index)
    return shard_.outbox.send(home, Passed{Purpose::request, caller}, request);
  if (frame::type_of(request) > frame::Type::ready) return agent_.take_request(caller, request);
  guest.fault = agent_.interests.receive(guest.far_end, caller, request);
}

void Switchboard::take_answer(NodeId node, Bytes answer) {
  if (frame::type_of(answer) == frame::Type::beat) {
    peers_[node].reaches_etcd = frame::body_of<frame::Beat>(answer).reaches_etcd != 0;
  } else if (const char* const fault = agent_.take_answer(node, answer)) {
    to(node).fault = fault;
  }
}

void Switchboard::receive(const Passed& passed, Bytes frame) {
  if (passed.purpose == Purpose::gone) return agent_.note_gone(passed.caller);
  if (passed.purpose == Purpose::request) return agent_.take_request(passed.caller, frame);
  if (!passed.caller.guest) {
    agent_.take_answer(agent_.self, frame);
  } else if (Guest* const guest = guests_.find(passed.caller.guest)) {
    guest->send_frames(frame);
  }
}

void Switchboard::close(Trunk& trunk, const char* cause) {
  const Greeting far_end = trunk.far_end;
  shard_.stats[Stat::trunks_lost].add();
  if (trunk.fault != nullptr || (shard_.index == 0 && far_end.was_dialled_here))
    shard_.notices.post([&] {
      return fmt::format("lost a connection with node {}: {}", agent_.name_of(far_end.node), cause);
    });
  trunks_.erase(id_of(trunk.connection()));
  shard_.connections.close_trunk(trunk.connection());
  if (far_end.was_dialled_here) {
    Peer& peer = peers_[far_end.node];
    peer.trunk.reset();
    peer.down_since = peer.next_dial = shard_.now;
    connected_.remove(far_end.node);
    return agent_.note_disconnected(far_end.node);
  }
  auto& guest = static_cast<Guest&>(trunk);
  for (ShardIndex shard = 0; shard < shard_.fabric.shards(); ++shard)
    shard_.outbox.send(shard, Passed{Purpose::gone, caller_of(guest)});
  by_source_.erase(source_of(far_end));
  guests_.erase(guest);
}

void Switchboard::note_chart(NodeSet newly_live) {
  for (const NodeId node : newly_live) peers_[node].down_since = shard_.now;
  dial();
}

void Switchboard::dial() {
  if (!shard_.recovery.has_restored() || shard_.shutdown.has_closed_connections()) return;
  for (const NodeId node : agent_.others() - connected_) {
    if (shard_.now < peers_[node].next_dial) continue;
    peers_[node].next_dial = Instant::max();
    agent_.commons.wish(DialWish{node, shard_.index});
  }
}

void Switchboard::tick() {
  const bool beats = shard_.now >= next_beat_;
  if (beats) next_beat_ = shard_.now + kBeatPeriod;
  for (auto next = trunks_.begin(); next != trunks_.end();) {
    Trunk& trunk = *next++->second;
    if (trunk.connection().send_failed) {
      close(trunk, "a send has failed");
    } else if (shard_.now - trunk.last_heard > kLongestSilence) {
      close(trunk, "it has been silent for 3 seconds");
    } else if (trunk.far_end.was_dialled_here &&
               !agent_.chart().known.contains(trunk.far_end.node)) {
      close(trunk, "the node has been removed");
    } else if (beats) {
      trunk.send(frame::Beat{agent_.commons.reaches_etcd.load(std::memory_order_relaxed)});
    }
  }
  dial();
}

}  // namespace switchyard::node
