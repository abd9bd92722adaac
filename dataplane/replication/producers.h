// Brings this shard's messages to the leaders of their partitions, in numbered batches. It keeps
// them until every in-sync replica has them, and sends them again to a new leader. One shard's
// thread only.
#pragma once

#include "dataplane/delivery/sessions.h"
#include "dataplane/peers/peer_rpc.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/streaming/named_subscriptions.h"
#include "dataplane/streaming/partitions.h"

namespace switchyard::cluster {

class Producers final : public Appender, public PeerObserver {
 public:
  // Past this much for one partition, its publishers are held.
  static constexpr std::size_t kWindowBytes = 4 * kMiB;
  // How long messages wait for a partition that takes none.
  static constexpr Duration kLongestWait = std::chrono::seconds(15);

  // The result of a waiter, for each `frame::Refusal::Cause`.
  static constexpr std::array<mqtt::Fault, frame::Refusal::kCauses> kRefusals{{
      {mqtt::Reason::quota_exceeded, "a persistent session could not take this message"},

      {mqtt::Reason::not_authorized, "the client id is bound to another user"},
      {mqtt::Reason::use_another_server, "the client has a stored session"},
  }};

  struct Place {
    char* bytes;
    std::uint32_t waiter;  // Names the token in a `frame::Refusal`.
  };

  Producers(Runtime& runtime, Commits& commits, Connections& connections, Sessions& sessions,
            Partitions& partitions, NamedSubscriptions& named, PeerRpc& peers)
      : runtime_(runtime), commits_(commits), connections_(connections), sessions_(sessions),
        partitions_(partitions), named_(named), peers_(peers) {}

  void append(const record::Append& append, Bytes key, Bytes packets) override;
  // Room for an entry of `count` messages, which the caller fills at once. The token is owed a
  // result if it awaits any. An entry that `is_promised` waits for a leader however long it takes.
  Place extend(ReplicaGroup group, std::size_t size, std::uint32_t count, const AckToken& token,
               bool is_promised);
  void receive(NodeId node, const frame::Appended& appended, Bytes refusals);
  bool reaches_leader(ReplicaGroup group) { return peers_.reaches(producer_of(group).leader); }
  void note_directory();
  void note_metadata(const ClusterMetadata& /*before*/) override { note_connected(kNoNode); }
  // Starts over for each partition that the node leads, or whose leader has changed.
  void note_connected(NodeId node) override;
  void tick() override;
  void advance();
  bool is_idle(std::optional<stream::StreamId> stream = {}) const;

 private:
  struct Batch {
    std::uint32_t size = 0;
    std::uint32_t count = 0;
    std::uint32_t waiters = 0;
  };

  struct Producer {
    Producer(Pool& pool, ReplicaGroup its_group)
        : group(its_group), entries(pool), batches(pool), waiters(pool) {}

    ReplicaGroup group;
    Buffer entries;
    Ring<Batch> batches;
    Batch open;  // It lies behind them, and still grows.
    Ring<AckToken> waiters;
    std::uint64_t oldest = 1;    // The number of the first batch.
    std::uint64_t promised = 0;  // The last that must not be given up.
    std::uint64_t doubtful = 0;  // The last that a leader was sent, and did not answer.
                                 // What the present attempt has sent, and to whom.
    std::uint16_t attempt = 0;
    std::uint32_t epoch = 0;
    NodeId leader = kNoNode;
    std::size_t sent = 0;
    std::size_t sent_bytes = 0;
    Instant rests_until;
    Instant waits_since;
    HeldPublishers held;
    bool is_listed = false;
  };

  Producer& producer_of(ReplicaGroup group);
  void list(Producer& producer);
  void start_over(Producer& producer);
  static void seal(Producer& producer);
  void send(Producer& producer);
  void settle_oldest(Producer& producer, mqtt::Fault fault, Bytes refusals = {});
  void settle_all(Producer& producer, mqtt::Fault fault, std::optional<DropCause> cause);
  void give_up(Producer& producer);

  Runtime& runtime_;
  Commits& commits_;
  Connections& connections_;
  Sessions& sessions_;
  Partitions& partitions_;
  NamedSubscriptions& named_;
  PeerRpc& peers_;
  // The low 16 bits name the shard.
  const std::uint64_t id_ = peers_.node_state.incarnation << 16 | runtime_.number_in_cluster();
  std::map<ReplicaGroup, Producer> producers_;
  Producer* last_ = nullptr;
  std::vector<Producer*> listed_;
  Timer timer_;  // Set while a producer rests.
};

}  // namespace switchyard::cluster
