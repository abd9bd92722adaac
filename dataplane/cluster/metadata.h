// The cluster metadata from etcd: the nodes, and which of them keep and lead each replica group.
// One immutable snapshot. Any thread.
#pragma once

#include <array>
#include <bit>
#include <map>
#include <string>

#include "dataplane/log/format.h"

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

  bool operator==(const Member&) const = default;
};

// What is replicated as one: a partition, or a named subscription's cursor and dead letters.
struct ReplicaGroup {
  static constexpr std::uint32_t kSubscription = 0xFFFF;

  static ReplicaGroup of_subscription(std::uint32_t id) { return {id, kSubscription}; }
  static ReplicaGroup of(const log::Name& name) {
    return {static_cast<std::uint32_t>(name.id),
            name.kind == log::Kind::dead ? kSubscription : name.part};
  }

  bool is_subscription() const { return part == kSubscription; }
  log::Name log() const {
    return is_subscription() ? log::Name{id, 0, log::Kind::dead}
                             : log::Name{id, part, log::Kind::partition};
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
  }
  bool operator==(const Assignment&) const = default;

  std::int64_t version = 0;
  std::uint32_t epoch = 0;
  NodeId leader = kNoNode;
  std::uint64_t incarnation = 0;  // A leader that has restarted needs a new epoch.
  NodeSet replicas;
  NodeSet in_sync;  // Each has all that was ever acknowledged.
  std::uint32_t min_in_sync = 1;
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
  std::map<ReplicaGroup, Assignment> assignments;
};

}  // namespace switchyard::cluster
