// The interface by which the router reaches the subscribers of other nodes. It is null in a broker
// that stands alone. One shard's thread only.
#pragma once

#include "dataplane/cluster/metadata.h"
#include "dataplane/message/retained_stamp.h"
#include "dataplane/message/run.h"
#include "dataplane/routing/publisher.h"
#include "dataplane/runtime/ack_token.h"

namespace switchyard {

class FilterSummary;

// Where a shared group's message has been, and found no member that may read it.
struct Tried {
  cluster::NodeSet nodes;
  cluster::PartitionSet partitions = 0;
};

// Tells the nodes what this shard's clean sessions, or one partition's, have subscribed to.
class Announcer {
 public:
  // A route of subscribers has opened or closed, or the members of a group have
  // changed. All so far is in force on every node once the ticket has been announced.
  virtual void announce(const Route& route, bool is_open) = 0;
  virtual std::uint64_t ticket() const = 0;
  virtual bool has_announced(std::uint64_t ticket) const = 0;

 protected:
  ~Announcer() = default;
};

class Forwarding {
 public:
  // Whether this is the first of the live nodes. It does what every node could, and only one
  // should.
  virtual bool is_first() const = 0;

  // The filters that other nodes have announced to this shard, as keys.
  virtual void summarise_filters(FilterSummary& summary) const = 0;

  // On the publisher's shard, for the session partitions. False if their routes may be incomplete.
  // It then keeps the run until they are known, and sees to the shared groups as well.
  virtual bool forward_to_sessions(const Run& run, Routes routes, const AckToken& token) = 0;
  // For the clean sessions of other nodes. A retained message goes by the second alone, to every
  // node.
  virtual void forward(const Run& run, Routes routes, const Publisher& publisher,
                       const AckToken& token) = 0;
  virtual void forward_retained(const Run& run, Stamp stamp, Routes routes,
                                const Publisher& publisher, const AckToken& token) = 0;
  // To a group's members on another node. `token` is owed a result.
  virtual void forward_to_group(cluster::NodeId node, const Route& group, const Run& run,
                                const AckToken& token, cluster::NodeSet tried) = 0;
  // The same, to its members in a session partition.
  virtual void forward_to_partition(std::uint8_t partition, std::uint64_t group, const Run& run,
                                    const AckToken& token, Tried tried) = 0;

  // Of a partition on this shard, or with `kNoPartition` of the shard itself.
  virtual Announcer& announcer(std::uint8_t partition) = 0;

 protected:
  ~Forwarding() = default;
};

}  // namespace switchyard
