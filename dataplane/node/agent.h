// A shard's dealings with the other nodes: its duties, and what passes to which of them. That
// shard's thread only.
#pragma once

#include "dataplane/node/adoptions.h"
#include "dataplane/node/announcements.h"
#include "dataplane/node/arrivals.h"
#include "dataplane/node/claims.h"
#include "dataplane/node/crossings.h"
#include "dataplane/node/departures.h"
#include "dataplane/node/fetches.h"
#include "dataplane/node/figures.h"
#include "dataplane/node/interests.h"
#include "dataplane/node/producers.h"
#include "dataplane/node/repairs.h"
#include "dataplane/node/replicas.h"
#include "dataplane/node/scrubber.h"
#include "dataplane/node/seats.h"
#include "dataplane/node/shedding.h"

namespace switchyard::node {

// The members are public for the duties, which work together through them.
class Agent final : public Peers,
                    public Protocol,
                    public Forwarding,
                    public Replication,
                    public SessionOwnership {
 public:
  Agent(Shard& shard, Commons& shared, std::shared_ptr<const Chart> chart);

  const Chart& chart() const { return *chart_; }
  void install(std::shared_ptr<const Chart> chart);
  // The live ones.
  NodeSet others() const { return chart_->live - NodeSet::of(self); }
  std::string name_of(NodeId node) const;
  // Whether no other node can have been made leader of what this one leads.
  bool may_lead() const;

  // For the switchboard. An answer may have a fault, which closes its trunk.
  void take_request(const Caller& caller, Bytes request);
  const char* take_answer(NodeId node, Bytes answer);
  void note_connected(NodeId node);
  void note_disconnected(NodeId node);
  void note_gone(const Caller& caller);

  void receive(Connection& trunk, Bytes bytes) override { switchboard.receive(trunk, bytes); }
  void receive_end(Connection& trunk) override { switchboard.receive_end(trunk); }
  void receive(Bytes record);
  void on_timer();
  std::size_t advance() override;
  std::size_t flush() override { return replicas.advance(); }
  bool is_ready() const { return commons.ready_shards.load() == shard_.runtime.fabric.shards(); }
  bool is_idle() const { return crossings.is_idle() && producers.is_idle(); }
  bool is_first() const override { return (chart_->live | NodeSet::of(self)).first() == self; }
  bool is_draining() const override { return chart_->draining.contains(self); }
  bool misses_a_node() const override {
    return !(chart_->known - switchboard.connected() - NodeSet::of(self)).empty();
  }

  void announce(const Route& route, bool is_open) override {
    announcements.announce(route, is_open);
  }
  std::uint64_t ticket() const override { return announcements.ticket(); }
  bool has_announced(std::uint64_t ticket) const override {
    return announcements.has_announced(ticket);
  }

  void summarise_filters(FilterSummary& summary) const override { interests.summarise(summary); }
  void forward(const Run& run, Routes routes, const Publisher& publisher,
               const AckToken& token) override {
    crossings.cross(run, routes, publisher, token);
  }
  void forward_retained(const Run& run, Stamp stamp, Routes routes, const Publisher& publisher,
                        const AckToken& token) override {
    crossings.spread(run, stamp, routes, publisher, token);
  }
  void forward_to_group(NodeId node, const Route& group, const Run& run, const AckToken& token,
                        NodeSet tried) override {
    crossings.cross_to_group(node, group, run, token, tried);
  }

  bool claim(Connection& connection, const mqtt::Connect& connect, const access::AclContext& acl,
             Bytes received) override {
    return claims.claim(connection, connect, acl, received);
  }
  bool diverts(Session& session, RunForms& forms, const Offer& offer) override;

  void note_directory() override;
  void note_grown(std::span<const log::Name> logs);
  void append(const record::Append& append, Bytes key, Bytes packets) override {
    producers.append(append, key, packets);
  }
  bool serves(const log::Name& name) const override;

  void send(const record::Fetch& fetch) override { fetches.send(fetch); }
  void send(const record::Fetched& fetched, Bytes tail) override { fetches.send(fetched, tail); }
  void send(const record::Join& join) override { seats.send(join); }
  void send(const record::Leave& leave) override { seats.send(leave); }
  void send(const record::Settle& settle) override { seats.send(settle); }
  void send(const record::ConsumerStatus& standing) override { seats.send(standing); }
  void send(const record::Lease& lease, Bytes packet) override { seats.send(lease, packet); }
  void note_stopped(stream::SubscriptionId id) override;
  void store_cursor(stream::SubscriptionId id, std::string place) override;
  std::uint64_t last_cursor(stream::SubscriptionId id) const override;
  std::optional<bool> has_stored_cursor(stream::SubscriptionId id,
                                        std::uint64_t edition) const override;

  Commons& commons;
  const NodeId self;
  Switchboard switchboard;
  Announcements announcements;
  Interests interests;
  Crossings crossings;
  Arrivals arrivals;
  Repairs repairs;
  Claims claims;
  Departures departures;
  Adoptions adoptions;
  Shedding shedding;
  Producers producers;
  Replicas replicas;
  Scrubber scrubber;
  Fetches fetches;
  Seats seats;
  Figures figures;

 private:
  std::size_t start();
  bool has_heard_from_all() const;

  Shard& shard_;
  std::shared_ptr<const Chart> chart_;
  Timer timer_;
  std::optional<Instant> started_at_;  // When the shard had restored what was stored.
  bool is_counted_ready_ = false;
};

}  // namespace switchyard::node
