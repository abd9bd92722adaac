// Keeps the gauges of the partitions and subscriptions that other nodes lead, by asking those once
// a second. One shard's thread only.
#pragma once

#include "dataplane/peers/peer_rpc.h"
#include "dataplane/streaming/named_subscriptions.h"
#include "dataplane/streaming/partitions.h"

namespace switchyard::cluster {

class RemoteGauges final : public PeerObserver {
 public:
  RemoteGauges(Runtime& runtime, Partitions& partitions, NamedSubscriptions& named, PeerRpc& peers)
      : runtime_(runtime), partitions_(partitions), named_(named), peers_(peers) {}

  // Asks now. The token says when every connected node has answered.
  std::uint32_t poll();
  bool has_answers(std::uint32_t token) const;
  void tick() override;

  void receive(const Caller& caller, const frame::GaugePoll& poll);
  void receive(NodeId node, const frame::Gauges& gauges, Bytes tail);

 private:
  Runtime& runtime_;
  Partitions& partitions_;
  NamedSubscriptions& named_;
  PeerRpc& peers_;
  std::uint32_t last_token_ = 0;
  std::array<std::uint32_t, kLastNode + 1> answered_{};
  Instant next_poll_;
};

}  // namespace switchyard::cluster
