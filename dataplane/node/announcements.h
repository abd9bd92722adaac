// Tells every other node which filters this shard's clients have, and how many members its groups
// have. One shard's thread only.
#pragma once

#include "dataplane/node/switchboard.h"

namespace switchyard::node {

class Announcements {
 public:
  Announcements(Agent& agent, Shard& shard) : agent_(agent), shard_(shard) {}

  void announce(const Route& route, bool is_open);
  std::uint64_t ticket() const { return ticket_; }
  // Asking has the nodes asked.
  bool has_announced(std::uint64_t ticket) const;
  // Whether the node has all of this shard's, since the trunk came up.
  bool is_known_to(NodeId node) const { return audiences_[node].synced != 0; }

  void note_connected(NodeId node);
  void receive(NodeId node, const frame::Synced& synced);
  std::size_t advance();

 private:
  struct Audience {
    std::optional<std::uint32_t> recount;  // The first route that it has not been told of.
    std::uint64_t asked = 0;
    std::uint64_t synced = 0;
  };

  static void tell(Trunk& trunk, const Route& route, bool is_open);

  Agent& agent_;
  Shard& shard_;
  std::array<Audience, cluster::kLastNode + 1> audiences_;
  std::uint64_t ticket_ = 1;
  mutable std::uint64_t wanted_ = 0;
  mutable bool has_work_ = false;
};

}  // namespace switchyard::node
