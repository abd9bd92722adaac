// Tells the nodes which filters this shard's clean sessions have, or one session partition's, and
// how many members their groups have. One shard's thread only.
#pragma once

#include "dataplane/delivery/module.h"
#include "dataplane/forwarding/gaps.h"

namespace switchyard::cluster {

class InterestAnnouncer final : public Announcer {
 public:
  InterestAnnouncer(Runtime& runtime, Recovery& recovery, RouteTable& routes, PeerRpc& peers,
                    Gaps& gaps, std::uint8_t partition, bool& has_work)
      : runtime_(runtime), recovery_(recovery), routes_(routes), peers_(peers),
        gaps_(gaps), origin_{partition, 0}, has_work_(has_work) {}

  // A partition's speaks only in between. The nodes keep its filters until a leader replaces them.
  void begin(std::uint32_t epoch);
  void end() { origin_.epoch = 0; }
  // While it is held, it finishes no recount, so no starting node serves.
  void set_held(bool on) {
    is_held_ = on;
    has_work_ = true;
  }

  void announce(const Route& route, bool is_open) override;
  std::uint64_t ticket() const override { return ticket_; }
  // If a node has not confirmed the ticket, this also has it asked to.
  bool has_announced(std::uint64_t ticket) const override;
  // Whether the node has had all of the filters since the peer connection came up.
  bool is_known_to(NodeId node) const { return audiences_[node].synced != 0; }

  void note_connected(NodeId node);

  void receive(NodeId node, const frame::Synced& synced);
  std::size_t step();

 private:
  struct Audience {
    std::optional<std::uint32_t> recount;  // The first route that it has not been told of.
    std::uint64_t asked = 0;
    std::uint64_t synced = 0;
    std::int64_t lease = 0;  // That the last `Sync` named.
  };

  bool is_own() const { return origin_.partition == kNoPartition; }
  NodeSet audience() const;
  void tell(NodeId node, const Route& route, bool is_open);
  void sync(NodeId node, bool ends_recount);
  bool recount_some(NodeId node);

  Runtime& runtime_;
  Recovery& recovery_;
  RouteTable& routes_;
  PeerRpc& peers_;
  Gaps& gaps_;
  frame::Origin origin_;
  std::array<Audience, kLastNode + 1> audiences_;
  std::uint64_t ticket_ = 1;
  bool is_held_ = false;
  mutable std::uint64_t wanted_ = 0;
  bool& has_work_;  // Shared by the announcers of the shard.
};

// The shard's own announcer, and one for each of its partitions.
class Announcers final : public PeerObserver {
 public:
  Announcers(Runtime& runtime, Recovery& recovery, RouteTable& routes, PeerRpc& peers, Gaps& gaps);

  InterestAnnouncer& of(std::uint8_t partition) { return all_.at(partition); }

  void note_connected(NodeId node) override;
  void note_metadata(const ClusterMetadata& /*before*/) override { has_work_ = true; }
  void receive(NodeId node, const frame::Synced& synced);
  std::size_t advance();

 private:
  bool has_work_ = false;
  std::map<std::uint32_t, InterestAnnouncer> all_;
};

}  // namespace switchyard::cluster
