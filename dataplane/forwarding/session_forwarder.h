// Sends messages to the session partitions whose persistent sessions want them. Each is kept until
// the partition's in-sync replicas have it, whichever node leads. One shard's thread only.
#pragma once

#include "dataplane/delivery/module.h"
#include "dataplane/replication/producers.h"

#include "dataplane/routing/router.h"

namespace switchyard::cluster {

class SessionForwarder {
 public:
  SessionForwarder(Runtime& runtime, Router& router, Sessions& sessions,
                   TransactionalOutbox& transactions, PeerRpc& peers, Producers& producers)
      : runtime_(runtime), router_(router), sessions_(sessions), transactions_(transactions),
        peers_(peers), producers_(producers) {}

  // As `Forwarding::forward_to_sessions`.
  bool forward(const Run& run, Routes routes, const AckToken& token);
  // For the partition's members of a shared group, or with 0 for its subscribers. The token is owed
  // a result.
  void send(std::uint8_t partition, durable::Recipient group, const Run& run, const AckToken& token,
            Tried tried);
  // Call at the start of a turn, before anything is matched.
  void begin_turn();
  // Whether the trie is sure to have every filter that a partition has acknowledged.
  bool knows_routes() const { return has_lease_ && unknown_ == 0; }
  bool is_idle() const { return postponed_.empty(); }
  std::size_t advance() { return is_idle() ? 0 : step(); }

 private:
  struct Postponed {
    Buffer packets;
    mqtt::Version version;
    AckToken token;
    Instant since;
  };

  void forward_now(const Run& run, Routes routes, const AckToken& token);
  void postpone(const Run& run, const AckToken& token);
  void resume(const Postponed& postponed);
  std::size_t step();
  PartitionSet all() const {
    return ~PartitionSet{0} >> (64 - peers_.metadata().session_partitions);
  }

  Runtime& runtime_;
  Router& router_;
  Sessions& sessions_;
  TransactionalOutbox& transactions_;
  PeerRpc& peers_;
  Producers& producers_;
  // Those whose filters may be missing from the trie, under the lease `checked_under_`.
  PartitionSet unknown_ = all();
  std::int64_t checked_under_ = 0;
  bool has_lease_ = false;
  std::deque<Postponed> postponed_;  // Their publishers are held.
  HeldPublishers held_;
  std::vector<matcher::Value> routes_;
};

}  // namespace switchyard::cluster
