// What a shard's duties need from the other nodes of a cluster. A broker that stands alone has
// none. One shard's thread only.
#pragma once

#include "dataplane/cluster/chart.h"
#include "dataplane/mqtt/decode.h"
#include "dataplane/session/run.h"
#include "dataplane/shard/named_records.h"

namespace switchyard {

class FilterSummary;
struct Offer;

class Peers {
 public:
  using Routes = std::span<const matcher::Value>;

  virtual ~Peers() = default;

  // The turn. `advance` comes before the commit, and `flush` after it.
  virtual void receive(Connection& trunk, Bytes bytes) = 0;
  virtual void receive_end(Connection& trunk) = 0;
  virtual void receive(Bytes record) = 0;
  virtual void on_timer() = 0;
  virtual std::size_t advance() = 0;
  virtual std::size_t flush() = 0;
  virtual std::size_t trunks() const = 0;
  // Whether this node knows enough of the others to take clients.
  virtual bool is_ready() const = 0;
  // Whether nothing that it has taken waits for another node.
  virtual bool is_idle() const = 0;
  // Of the live nodes. It does what every node could, and only one should.
  virtual bool is_first() const = 0;
  virtual bool is_draining() const = 0;
  // Whether some node that has not been removed has no trunk from this shard.
  virtual bool misses_a_node() const = 0;

  // A route of subscribers has opened or closed, or the members of a group that this shard owns
  // have changed. All so far is in force on every node once the ticket has been announced.
  virtual void announce(const Route& route, bool is_open) = 0;
  virtual std::uint64_t ticket() const = 0;
  virtual bool has_announced(std::uint64_t ticket) const = 0;
  // Those that other nodes have announced to this shard, as keys.
  virtual void summarise_filters(FilterSummary& summary) const = 0;

  // On the publisher's shard. A retained message goes by `spread` alone, to every node.
  virtual void cross(const Run& run, Routes routes, const AckToken& token) = 0;
  virtual void spread(const Run& run, Stamp stamp, std::optional<Routes> routes,
                      const AckToken& token) = 0;
  // To a group's members on another node. `token` is owed a result.
  virtual void cross_to_group(cluster::NodeId node, const Route& group, const Run& run,
                              const AckToken& token, cluster::NodeSet tried) = 0;

  // False when the connection has been refused, or waits. It is then taken anew from `received`.
  virtual bool claim(Connection& connection, const mqtt::Connect& connect,
                     const access::AclContext& acl, Bytes received) = 0;
  // For a session that `is_moving`. True if it is not to be queued as usual.
  virtual bool diverts(Session& session, RunForms& forms, const Offer& offer) = 0;

  // The shard has a new directory of streams.
  virtual void note_directory() = 0;
  virtual void note_grown(std::span<const log::Name> logs) = 0;
  // On the publisher's shard. The token is owed a result.
  virtual void append(const record::Append& append, Bytes key, Bytes packets) = 0;
  // Whether this shard leads the log's unit, and knows how much of it has been acknowledged.
  virtual bool serves(const log::Name& name) const = 0;

  // What would go on a lane, between a named subscription's owner, its logs and its consumers.
  virtual void send(const record::Fetch& fetch) = 0;
  virtual void send(const record::Fetched& fetched, Bytes tail) = 0;
  virtual void send(const record::Join& join) = 0;
  virtual void send(const record::Leave& leave) = 0;
  virtual void send(const record::Settle& settle) = 0;
  virtual void send(const record::Standing& standing) = 0;
  virtual void send(const record::Lease& lease, Bytes packet) = 0;
  // Its owner has stopped on this shard.
  virtual void note_stopped(stream::SubscriptionId id) = 0;
  // Each place has an edition, and is stored once every in-sync replica has it or a later one.
  virtual void store_place(stream::SubscriptionId id, std::string place) = 0;
  virtual std::uint64_t last_place(stream::SubscriptionId id) const = 0;
  // Nothing once the subscription has gone to another leader.
  virtual std::optional<bool> has_stored_place(stream::SubscriptionId id,
                                               std::uint64_t edition) const = 0;
};

}  // namespace switchyard
