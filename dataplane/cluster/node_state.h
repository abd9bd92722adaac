// What a node's shards share with the threads that talk to etcd and dial other nodes. Any thread.
#pragma once

#include <atomic>
#include <variant>

#include "dataplane/base/doorbell.h"
#include "dataplane/base/mailbox.h"
#include "dataplane/cluster/frames.h"
#include "dataplane/cluster/retained_progress.h"

namespace switchyard::cluster {

// Asks for a peer connection. The shard gets one, or is told of the failure, before it asks again.
struct DialRequest {
  NodeId node;
  std::uint16_t shard;
};

// Asks to replace the assignment that has this `version`. The shard learns the outcome from the
// metadata, and repeats the proposal at most twice a second.
struct Proposal {
  ReplicaGroup group;
  Assignment assignment;
};

using ShardRequest = std::variant<DialRequest, Proposal>;

// The far end of a connection that has authenticated.
struct PeerIdentity {
  NodeId node = 0;
  std::uint16_t shard = 0;  // The shard that dialled.
  std::uint64_t incarnation = 0;
  bool was_dialled_here = false;
};

struct NodeState {
  NodeState(NodeId id, std::uint64_t its_incarnation) : self(id), incarnation(its_incarnation) {}

  void post(ShardRequest request) {
    requests.post(request);
    doorbell.ring();
  }

  Doorbell doorbell;
  const NodeId self;
  const std::uint64_t incarnation;
  Mailbox<ShardRequest> requests;
  // Relaxed: each stands by itself, and is looked at again ten times a second.
  std::atomic<Instant> lease_until{Instant()};
  std::atomic<bool> reaches_etcd{true};
  // For each session partition, the lease under which this node's trie has all of its filters.
  // Released once they are in the trie, and acquired before it is read.
  std::array<std::atomic<std::int64_t>, kSessionPartitions> routes_known_under{};
  // Seq_cst, as the shards' doorbells need.
  std::atomic<std::size_t> ready_shards{0};
  RetainedProgress retained;
};

}  // namespace switchyard::cluster
