// What a node's shards share with the threads that talk to etcd and dial other nodes. Any thread.
#pragma once

#include <atomic>
#include <variant>

#include "dataplane/base/doorbell.h"
#include "dataplane/base/mailbox.h"
#include "dataplane/cluster/frames.h"

namespace switchyard::node {

using cluster::Assignment;
using cluster::Chart;
using cluster::NodeId;
using cluster::NodeSet;
using cluster::Unit;
namespace frame = cluster::frame;

// The shard is owed either a trunk or word of the failure. It has one such wish for each node.
struct DialWish {
  NodeId node;
  std::uint16_t shard;
};

// It is to replace the assignment of its `version`. The shard learns the outcome from the chart,
// and repeats it at most twice a second.
struct Proposal {
  Unit unit;
  Assignment assignment;
};

// The far end of a connection that has proved itself.
struct Greeting {
  NodeId node = 0;
  std::uint16_t shard = 0;  // That dialled it.
  std::uint64_t incarnation = 0;
  bool was_dialled_here = false;
};

struct Commons {
  Commons(NodeId id, std::uint64_t its_incarnation) : self(id), incarnation(its_incarnation) {}

  void wish(std::variant<DialWish, Proposal> what) {
    wishes.post(what);
    doorbell.ring();
  }

  Doorbell doorbell;
  const NodeId self;
  const std::uint64_t incarnation;
  Mailbox<std::variant<DialWish, Proposal>> wishes;
  // Relaxed: each stands by itself, and is looked at again ten times a second.
  std::atomic<Instant> lease_until{Instant()};
  std::atomic<bool> reaches_etcd{true};
  // Seq_cst, as the shards' doorbells need.
  std::atomic<std::size_t> ready_shards{0};
};

}  // namespace switchyard::node
