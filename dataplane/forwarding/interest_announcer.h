// Tells every other node which filters this shard's clients have, and how many members its groups
// have. One shard's thread only.
#pragma once

#include "dataplane/delivery/module.h"
#include "dataplane/peers/peer_rpc.h"

namespace switchyard::cluster {

class InterestAnnouncer final : public Announcer, public PeerObserver {
 public:
  InterestAnnouncer(Recovery& recovery, RouteTable& routes, PeerRpc& peers)
      : recovery_(recovery), routes_(routes), peers_(peers) {}

  void announce(const Route& route, bool is_open) override;
  std::uint64_t ticket() const override { return ticket_; }
  // If a node has not confirmed the ticket, this also has it asked to.
  bool has_announced(std::uint64_t ticket) const override;
  // Whether the node has had all of this shard's filters since the peer connection came up.
  bool is_known_to(NodeId node) const { return audiences_[node].synced != 0; }

  void note_connected(NodeId node) override;
  void receive(NodeId node, const frame::Synced& synced);
  std::size_t advance();

 private:
  struct Audience {
    std::optional<std::uint32_t> recount;  // The first route that it has not been told of.
    std::uint64_t asked = 0;
    std::uint64_t synced = 0;
  };

  static void tell(PeerConnection& peer, const Route& route, bool is_open);

  Recovery& recovery_;
  RouteTable& routes_;
  PeerRpc& peers_;
  std::array<Audience, kLastNode + 1> audiences_;
  std::uint64_t ticket_ = 1;
  mutable std::uint64_t wanted_ = 0;
  mutable bool has_work_ = false;
};

}  // namespace switchyard::cluster
