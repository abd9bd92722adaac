// The cluster metadata from etcd: the nodes, and which of them keep and lead each replica group.
// One immutable snapshot. Any thread.
#pragma once

#include <array>
#include <bit>
#include <map>
#include <string>

#include "dataplane/log/format.h"

#include "dataplane/base/hash.h"

namespace switchyard::cluster {

// From 1. A number is given again once its node has been removed.
using NodeId = std::uint8_t;
inline constexpr NodeId kNoNode = 0;
inline constexpr NodeId kLastNode = 63;

class NodeSet {
 public:
  struct Iterator {
    NodeId operator*() const { return static_cast<NodeId>(std::countr_zero(bits)); }
    void operator++() { bits &= bits - 1; }
    bool operator==(const Iterator&) const = default;

    std::uint64_t bits;
  };

  constexpr NodeSet() = default;
  explicit constexpr NodeSet(std::uint64_t bits) : bits_(bits & ~std::uint64_t{1}) {}
  static constexpr NodeSet of(NodeId node) { return NodeSet(std::uint64_t{1} << node); }

  std::uint64_t bits() const { return bits_; }
  bool empty() const { return bits_ == 0; }
  std::uint32_t size() const { return std::popcount(bits_); }
  bool contains(NodeId node) const { return (bits_ >> node & 1) != 0; }
  NodeId first() const { return empty() ? kNoNode : *begin(); }
  Iterator begin() const { return {bits_}; }
  Iterator end() const { return {0}; }

  void add(NodeId node) { bits_ |= of(node).bits_; }
  void remove(NodeId node) { bits_ &= ~of(node).bits_; }
  NodeSet operator|(NodeSet other) const { return NodeSet(bits_ | other.bits_); }
  NodeSet operator&(NodeSet other) const { return NodeSet(bits_ & other.bits_); }
  NodeSet operator-(NodeSet other) const { return NodeSet(bits_ & ~other.bits_); }
  bool operator==(const NodeSet&) const = default;

 private:
  std::uint64_t bits_ = 0;
};

struct Member {
  std::string name;
  std::string address;
  std::uint64_t incarnation = 0;  // Differs for each run of its process.
  std::uint32_t shards = 1;
  bool is_outdated = false;  // It last ran a release whose sessions were not replicated.

  bool operator==(const Member&) const = default;
};

// A set of session partitions, a bit for each.
using PartitionSet = std::uint64_t;
inline constexpr std::uint32_t kSessionPartitions = 64;

// The client id of the links' own session.
inline constexpr Bytes kLinksClientId = "$mesh";

// What is replicated as one: a stream's partition, a named subscription's cursor and dead letters,
// a session partition, or the links' log. The last two have the id 0, which no stream has.
struct ReplicaGroup {
  static constexpr std::uint32_t kSubscription = 0xFFFF;
  static constexpr std::uint32_t kLinks = 0xFFFE;

  static ReplicaGroup of_subscription(std::uint32_t id) { return {id, kSubscription}; }
  static ReplicaGroup of_sessions(std::uint32_t partition) { return {0, partition}; }
  static ReplicaGroup of_links() { return {0, kLinks}; }
  static ReplicaGroup of(const log::Name& name) {
    if (name.kind == log::Kind::links) return of_links();
    return {static_cast<std::uint32_t>(name.id),
            name.kind == log::Kind::dead ? kSubscription : name.part};
  }

  bool is_subscription() const { return part == kSubscription; }
  bool is_internal() const { return id == 0; }
  bool is_for_sessions() const { return is_internal() && part != kLinks; }
  log::Name log() const {
    if (is_subscription()) return {id, 0, log::Kind::dead};
    if (!is_internal()) return {id, part, log::Kind::partition};
    return is_for_sessions() ? log::Name{0, part, log::Kind::sessions}
                             : log::Name{0, 0, log::Kind::links};
  }
  // Modulo a node's number of shards, this is the shard that has it there.
  std::uint32_t slot() const { return is_subscription() ? id : id + part; }
  auto operator<=>(const ReplicaGroup&) const = default;

  std::uint32_t id = 0;
  std::uint32_t part = 0;
};

// It only ever changes by a comparison of `version`.
struct Assignment {
  // Hands it to another leader, or makes the same one shake hands with every replica anew.
  void begin_epoch(NodeId node, std::uint64_t its_incarnation) {
    ++epoch;
    leader = node;
    incarnation = its_incarnation;
    successor = kNoNode;
  }
  bool operator==(const Assignment&) const = default;

  std::int64_t version = 0;
  std::uint32_t epoch = 0;
  NodeId leader = kNoNode;
  std::uint64_t incarnation = 0;  // A leader that has restarted needs a new epoch.
  NodeSet replicas;
  NodeSet in_sync;  // Each has all that was ever acknowledged.
  std::uint32_t min_in_sync = 1;
  // The leader of a session partition hands it to this node, once it has brought its clients to
  // rest.
  NodeId successor = kNoNode;
};

struct ClusterMetadata {
  const Assignment* find(ReplicaGroup group) const {
    const auto found = assignments.find(group);
    return found == assignments.end() ? nullptr : &found->second;
  }
  // None while the one that is named has been removed, or has restarted.
  NodeId leader_of(const Assignment& assignment) const {
    const NodeId leader = assignment.leader;
    return known.contains(leader) && members[leader].incarnation == assignment.incarnation
               ? leader
               : kNoNode;
  }
  NodeId leader_of(ReplicaGroup group) const {
    const Assignment* const assignment = find(group);
    return assignment != nullptr ? leader_of(*assignment) : kNoNode;
  }
  std::uint32_t partition_of(Bytes client_id) const {
    return static_cast<std::uint32_t>(hash_of(client_id, 0) % session_partitions);
  }
  // Whether the node has been live ever since it took that lease.
  bool holds(NodeId node, std::int64_t lease) const {
    return live.contains(node) && leases[node] == lease;
  }
  // The nodes that are live both here and in `before`, and have not restarted in between.
  NodeSet live_since(const ClusterMetadata& before) const {
    NodeSet nodes;
    for (const NodeId node : live& before.live) {
      if (members[node].incarnation == before.members[node].incarnation) nodes.add(node);
    }
    return nodes;
  }

  std::array<Member, kLastNode + 1> members;
  NodeSet known;
  NodeSet live;  // They hold a lease.
  NodeSet draining;
  NodeSet force_drained;  // Of those. They give up replicas that no other node can take.
  NodeSet leaving;        // They have been told to stop, and are handing over what they lead.
  std::array<std::int64_t, kLastNode + 1> leases{};  // The id of each live node's.
  std::uint32_t session_partitions = kSessionPartitions;
  std::map<ReplicaGroup, Assignment> assignments;
};

}  // namespace switchyard::cluster
