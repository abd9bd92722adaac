// Carries a named subscription's traffic between nodes: the owner's fetches to each log's leader,
// and what passes between the owner and its remote consumers. One shard's thread only.
#pragma once

#include "dataplane/peers/peer_rpc.h"
#include "dataplane/streaming/named_consumers.h"
#include "dataplane/streaming/named_fetches.h"
#include "dataplane/streaming/named_subscriptions.h"

namespace switchyard::cluster {

class Replicas;

class SubscriptionRpc final : public SubscriptionTransport, public PeerObserver {
 public:
  SubscriptionRpc(Runtime& runtime, NamedFetches& named_fetches, NamedSubscriptions& named,
                  NamedConsumers& consumers, PeerRpc& peers, Replicas& replicas,
                  log::FrameCheck check_frame)
      : runtime_(runtime), named_fetches_(named_fetches), named_(named), consumers_(consumers),
        peers_(peers), replicas_(replicas), check_frame_(check_frame) {}

  // On the owner's shard.
  void send(const record::Fetch& asked) override;
  // Returns what is wrong with the answer, or null.
  const char* receive(NodeId node, const frame::Fetched& fetched, Bytes tail);
  // On the log's shard.
  void receive(const Caller& caller, const frame::Fetch& fetch);
  void send(const record::Fetched& fetched, Bytes tail) override;

  // On the consumer's shard.
  void send(const record::Join& join) override;
  void send(const record::Leave& leave) override;
  void send(const record::Settle& settle) override;
  void receive(NodeId node, const frame::JoinResult& result);
  void receive(NodeId node, const frame::Lease& lease, Bytes packet);
  void note_metadata(const ClusterMetadata& before) override;
  void note_disconnected(NodeId node) override;
  void tick() override;
  // On the owner's shard.
  void receive(const Caller& caller, const frame::Join& join);
  void receive(const Caller& caller, const frame::Leave& request);
  void receive(const Caller& caller, const frame::Settle& settle);
  void send(const record::ConsumerStatus& status) override;
  void send(const record::Lease& lease, Bytes packet) override;
  void note_stopped(stream::SubscriptionId id) override;
  void note_gone(const Caller& caller) override;

 private:
  struct PendingFetch {
    record::Fetch fetch;
    NodeId leader;
    Instant deadline;
  };

  // A remote consumer, with the leases to hand back if its connection ends. Both ends know it by
  // its key in `proxies_`. The subscriptions' limits on consumers bound them.
  struct Proxy {
    Caller caller;
    frame::ConsumerKey address;
    stream::SubscriptionId subscription;
    PooledTree<std::uint64_t, std::uint32_t> tickets;  // With their bytes.
    stream::ConsumerId consumer = 0;
    bool has_left = false;
  };
  using Entry = std::unordered_map<std::uint32_t, Proxy>::iterator;

  NodeId owner_of(stream::SubscriptionId id) const;
  Entry find(const Caller& caller, stream::SubscriptionId id, std::uint32_t number);
  void tell(const Caller& caller, frame::JoinResult result, record::ConsumerStatus::Is is);
  void leave(Proxy& proxy);
  // Gives up on the fetches whose leader has changed, is out of reach, or takes too long.
  void review_fetches();

  Runtime& runtime_;
  NamedFetches& named_fetches_;
  NamedSubscriptions& named_;
  NamedConsumers& consumers_;
  PeerRpc& peers_;
  Replicas& replicas_;
  const log::FrameCheck check_frame_;
  std::unordered_map<std::uint32_t, Proxy> proxies_;
  std::uint32_t last_number_ = static_cast<std::uint32_t>(
      hash_of(bytes_of(runtime_.number_in_cluster()), peers_.node_state.incarnation));
  std::map<std::uint64_t, PendingFetch> asked_;  // A few for each partition of each subscription.
  std::uint64_t last_token_ = 0;
  std::vector<log::Frame> frames_;
};

}  // namespace switchyard::cluster
