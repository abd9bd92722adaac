// Finds the time before which removals and expiries of retained messages may be forgotten: every
// node of the cluster, live or not, has them on disk, and no older value is still on its way. It
// works that out from the marks that shards exchange. One shard's thread only.
#pragma once

#include "dataplane/peers/peer_rpc.h"
#include "dataplane/retained/retained.h"

namespace switchyard::cluster {

class RemovalHorizon {
 public:
  RemovalHorizon(Runtime& runtime, Commits& commits, Retained& retained, PeerRpc& peers)
      : runtime_(runtime), commits_(commits), retained_(retained), peers_(peers),
        progress_(peers.node_state.retained) {}

  // What this shard may tell a node that it has sent all of its values.
  frame::RetainedMark mark(std::uint64_t served) const;
  void receive(const Caller& caller, const frame::RetainedMark& mark);
  // The time of the stamps that this node now gives.
  std::uint64_t now() const { return retained_.portable(retained_.present()).nanoseconds; }
  std::uint64_t time() const { return horizon_; }
  // Once a second.
  void step();

 private:
  using OfShard = RetainedProgress::OfShard;

  // What the shards had been told when a barrier began. It holds once that has passed, and a commit
  // after it.
  struct Round {
    std::uint64_t served;
    std::uint64_t received;
    std::uint64_t everywhere;
    std::uint64_t barrier;
    std::optional<log::Ticket> commit{};
  };

  std::uint64_t least(RetainedProgress::Time OfShard::*field) const;
  void share_marks();
  void ask_for_what_was_refused();
  void finish(const Round& round);

  Runtime& runtime_;
  Commits& commits_;
  Retained& retained_;
  PeerRpc& peers_;
  RetainedProgress& progress_;
  std::unordered_map<std::uint32_t, frame::RetainedMark> marks_;  // The last of each source.
  std::optional<Round> round_;
  bool lacks_a_change_ = false;  // It has refused one, and not yet asked for it again.
  std::uint64_t asked_ = 0;
  std::uint64_t candidate_ = 0;
  std::uint64_t candidate_since_ = 0;
  std::uint64_t horizon_ = 0;
};

}  // namespace switchyard::cluster
